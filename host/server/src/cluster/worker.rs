//! `weir worker`: offers slots to a server, and runs the processes that it is sent.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::routing::get;
use crossbeam_channel::{Receiver, bounded, unbounded};
use reqwest::Url;
use reqwest::blocking::{Client, RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use weir_types::{Error, ErrorKind, Result, root_cause};

use super::address_facing;
use super::agent::{Agent, Command, Event};
use super::routes::{Offer, Poll, VERSION, Welcome};
use crate::api;
use crate::blobs::Blobs;
use crate::jobs::Pin;
use crate::jobs::protocol::{Order, Request};

const JOIN_PATIENCE: Duration = Duration::from_secs(3);
const JOIN_PAUSE: Duration = Duration::from_millis(250);
const FETCH_PATIENCE: Duration = Duration::from_secs(120);
/// Kubernetes gives a pod 30 seconds.
const DRAIN_PATIENCE: Duration = Duration::from_secs(25);
const EVENTS_A_CALL: usize = 256;

pub struct WorkerOptions {
    /// Any of them leads to the leader.
    pub servers: Vec<Url>,
    pub token: Option<String>,
    pub slots: usize,
    pub name: Option<String>,
    /// Where other workers reach its jobs. By default it is the address that the server sees.
    pub address: Option<IpAddr>,
    /// For the plugins that it fetches.
    pub data_folder: PathBuf,
    pub health: Option<SocketAddr>,
}

pub struct Worker {
    options: WorkerOptions,
    http: Client,
    blobs: Blobs,
    draining_since: OnceLock<Instant>,
    has_joined: AtomicBool,
}

/// Where a worker calls, from its joining until a call fails.
struct Membership {
    worker: Arc<Worker>,
    leader: Url,
    welcome: Welcome,
    failure: OnceLock<Error>,
}

impl Worker {
    pub fn new(options: WorkerOptions) -> Result<Arc<Self>> {
        let folder = std::path::absolute(options.data_folder.join("plugins"))
            .and_then(|folder| std::fs::create_dir_all(&folder).map(|()| folder))
            .map_err(|error| {
                Error::invalid(format_args!("cannot use {}: {error}", options.data_folder.display()))
            })?;
        let http = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build();
        let (http, blobs) = (http.map_err(Error::external)?, Blobs::new(folder, 1, None));
        let worker = Arc::new(Self {
            options,
            http,
            blobs,
            draining_since: OnceLock::new(),
            has_joined: false.into(),
        });
        worker.options.health.map(|address| worker.serve_health(address)).transpose()?;
        Ok(worker)
    }

    /// Has the server move its jobs elsewhere, after which [`run`](Self::run) returns.
    pub fn drain(&self) {
        self.draining_since.get_or_init(Instant::now);
    }

    /// It fails only if a server refuses it for good.
    pub fn run(self: &Arc<Self>) -> Result<()> {
        let (mut last_id, mut said) = (None, BTreeSet::new());
        for server in self.options.servers.iter().cycle().take_while(|_| self.draining_since.get().is_none())
        {
            match self.join(server, last_id.clone()) {
                Ok(membership) => {
                    log::info!("joined {} with {} slots", membership.leader, self.options.slots);
                    (last_id, said) = (Some(membership.welcome.id.clone()), BTreeSet::new());
                    self.has_joined.store(true, Ordering::Relaxed);
                    let outcome = Arc::new(membership).serve();
                    self.has_joined.store(false, Ordering::Relaxed);
                    outcome.unwrap_or_else(|error| log::warn!("the jobs here end: {error}"));
                }
                Err(error) if error.kind() == ErrorKind::Invalid => return Err(error),
                Err(error) if said.insert(error.to_string()) => log::warn!("waiting to join: {error}"),
                Err(_) => {}
            }
            std::thread::sleep(JOIN_PAUSE);
        }
        Ok(())
    }

    fn join(self: &Arc<Self>, server: &Url, replaces: Option<String>) -> Result<Membership> {
        let facing_server = || {
            let first = server.socket_addrs(|| None)?.into_iter().min_by_key(SocketAddr::is_ipv6);
            address_facing(first.ok_or(std::io::ErrorKind::NotFound)?.ip())
        };
        let address = self.options.address.map_or_else(facing_server, Ok);
        let offer = Offer {
            version: VERSION.to_owned(),
            name: self
                .options
                .name
                .clone()
                .unwrap_or_else(|| sysinfo::System::host_name().unwrap_or_default()),
            address: address
                .map_err(|error| Error::external(format_args!("cannot reach {server}: {error}")))?,
            slots: self.options.slots,
            replaces,
        };
        let welcome: Welcome = self.post(server, "workers", &offer, JOIN_PATIENCE)?;
        let leader =
            welcome.leader.as_ref().and_then(|url| url.parse().ok()).unwrap_or_else(|| server.clone());
        self.blobs.collect(&BTreeSet::new());
        Ok(Membership { worker: self.clone(), leader, welcome, failure: OnceLock::new() })
    }

    fn post<T: DeserializeOwned>(
        &self,
        server: &Url,
        path: &str,
        body: &impl Serialize,
        time: Duration,
    ) -> Result<T> {
        let reply = self.call(server, self.http.post(route(server, path)).json(body).timeout(time))?;
        reply.json().map_err(|error| unreachable(server, &error))
    }

    fn call(&self, server: &Url, request: RequestBuilder) -> Result<Response> {
        let request = self.options.token.iter().fold(request, RequestBuilder::bearer_auth);
        let reply = request.send().map_err(|error| unreachable(server, &error))?;
        let status = reply.status();
        if status.is_success() {
            return Ok(reply);
        }
        let reason = reply.json::<api::Errors>().map_or(status.to_string(), |reply| reply.errors.join("; "));
        let message = format!("{server} refuses this worker: {reason}");
        Err(match status {
            StatusCode::UNAUTHORIZED => Error::invalid(message).with_help("WEIR_TOKEN or --token gives it"),
            StatusCode::FORBIDDEN | StatusCode::BAD_REQUEST => Error::invalid(message),
            _ => Error::external(message),
        })
    }

    fn serve_health(self: &Arc<Self>, address: SocketAddr) -> Result<()> {
        let failed = |error| Error::invalid(format_args!("cannot listen on {address}: {error}"));
        let socket = TcpListener::bind(address).map_err(failed)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let listener = runtime.block_on(async {
            socket.set_nonblocking(true).and_then(|()| tokio::net::TcpListener::from_std(socket))
        });
        let (listener, worker) = (listener.map_err(failed)?, self.clone());
        let ready = move || {
            std::future::ready(match worker.has_joined.load(Ordering::Relaxed) {
                true => (StatusCode::OK, "ok\n"),
                false => (StatusCode::SERVICE_UNAVAILABLE, "it has joined no server\n"),
            })
        };
        let router = axum::Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready));
        crate::spawn("health", move || _ = runtime.block_on(axum::serve(listener, router).into_future()))
    }
}

fn route(server: &Url, path: &str) -> String {
    format!("{}/cluster/{path}", server.as_str().trim_end_matches('/'))
}

fn unreachable(server: &Url, error: &reqwest::Error) -> Error {
    Error::external(format_args!("cannot reach {server}: {}", root_cause(error)))
}

impl Membership {
    /// Polls until the worker is drained. Other threads do the rest, so that no download makes it look dead.
    fn serve(self: Arc<Self>) -> Result<()> {
        let ((tell, events), (obey, commands)) = (bounded(EVENTS_A_CALL), unbounded());
        let tell = move |number, event| _ = tell.send((number, event));
        let agent = Arc::new(Agent::new(self.worker.blobs.folder.clone(), false, tell)?);
        let (reporter, obeyer, its_agent) = (self.clone(), self.clone(), agent.clone());
        crate::spawn("events", move || {
            _ = reporter.report(&events).map_err(|error| reporter.failure.set(error))
        })?;
        crate::spawn("commands", move || obeyer.obey(&its_agent, &commands))?;
        let outcome = loop {
            let draining_since = self.worker.draining_since.get();
            if draining_since.is_some_and(|since| since.elapsed() > DRAIN_PATIENCE) {
                break Err(Error::external(format_args!("they did not move within {DRAIN_PATIENCE:?}")));
            }
            let poll = || self.post("commands", &Poll { is_draining: draining_since.is_some() });
            match self.failure.get().cloned().map_or_else(poll, Err) {
                Ok(Some::<Vec<_>>(commands)) => {
                    commands.into_iter().for_each(|command| _ = obey.send(command))
                }
                last => break last.map(drop),
            }
        };
        let _ = self.failure.set(Error::external("the worker has left"));
        agent.kill_all();
        outcome
    }

    fn post<T: DeserializeOwned>(&self, action: &str, body: &impl Serialize) -> Result<T> {
        self.worker.post(
            &self.leader,
            &format!("workers/{}/{action}", self.welcome.id),
            body,
            self.welcome.silence,
        )
    }

    fn report(&self, events: &Receiver<(u64, Event)>) -> Result<()> {
        events.iter().try_for_each(|first| {
            self.post(
                "events",
                &Vec::from_iter([first].into_iter().chain(events.try_iter()).take(EVENTS_A_CALL)),
            )
        })
    }

    fn obey(&self, agent: &Agent, commands: &Receiver<(u64, Command)>) {
        for (number, command) in commands {
            match self.fetch_plugins(&command) {
                _ if self.failure.get().is_some() => return,
                Ok(()) => agent.obey(number, command),
                Err(error) => {
                    agent.obey(number, Command::Kill);
                    (agent.tell)(
                        number,
                        Event::Exited(format!("its worker could not fetch a plugin: {error}")),
                    );
                }
            }
        }
    }

    fn fetch_plugins(&self, command: &Command) -> Result<()> {
        let pins = match command {
            Command::Start { launch, .. } => &launch.setup.pins,
            Command::Order(Order::Request(_, Request::Swap(pins))) => pins,
            _ => return Ok(()),
        };
        let (worker, leader) = (&self.worker, &self.leader);
        Pin::hashes(pins).filter(|hash| worker.blobs.read(hash).is_err()).try_for_each(|hash| {
            let request = worker.http.get(route(leader, &format!("plugins/{hash}"))).timeout(FETCH_PATIENCE);
            let bytes = worker.call(leader, request)?.bytes().map_err(|error| unreachable(leader, &error))?;
            worker.blobs.put(&bytes).and_then(|_| worker.blobs.read(hash)).map(drop)
        })
    }
}
