//! A job's process. Its stdin is the socket to its agent, and it ends the moment that closes.

pub(crate) mod mesh;
mod progress;
mod results;

use std::io::BufReader;
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use log::{LevelFilter, Record};
use mesh::Mesh;
use parking_lot::Mutex;
use progress::Meter;
use results::{ResultSink, Window};
use weir_runtime::{Control, Ending, Links, Network, lines};
use weir_session::{Artifact, Plan, Predecessor, Swapper};
use weir_types::settings::Recovery;
use weir_types::{Error, Result};

use crate::blobs::Blobs;
use crate::jobs::Pins;
use crate::jobs::protocol::{Ended, Launch, Order, Report, Request, to_value};

/// The hidden subcommand of `weir` that calls [`run`].
pub const COMMAND: &str = "job-process";
const SAMPLE_TIME: Duration = Duration::from_secs(1);

static SERVER: OnceLock<Mutex<UnixStream>> = OnceLock::new();

/// Without its server, a job could be neither seen nor stopped. The next one resumes it.
fn report(report: &Report) {
    if SERVER.get().is_none_or(|server| lines::send(&mut *server.lock(), report).is_err()) {
        signal_hook::low_level::exit(1);
    }
}

fn end(last: &Report) -> ! {
    report(last);
    signal_hook::low_level::exit(0)
}

/// It returns only if no server has started this process.
pub fn run() -> Result<()> {
    let orphaned = |_| Error::invalid("only a server can start a job's process");
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned().map_err(orphaned)?);
    let mut orders = BufReader::new(socket.peer_addr().and_then(|_| socket.try_clone()).map_err(orphaned)?);
    let (blobs, launch) = lines::receive(&mut orders).map_err(orphaned)?;
    SERVER.get_or_init(|| Mutex::new(socket));
    weir_types::logging::install(LevelFilter::Info, send_log);
    end(&run_job(blobs, launch, orders).unwrap_or_else(|error| Report::Ended(Err(error))))
}

/// Returns its last report.
fn run_job(blobs: PathBuf, launch: Launch, mut orders: BufReader<UnixStream>) -> Result<Report> {
    let Launch { setup, step, peering, access, memory_cap, probation, is_query } = launch;
    access.into_iter().for_each(|access| access.confine());
    let blobs = Arc::new(Blobs::new(blobs, 1, None));
    let script = setup.compile(&blobs)?;
    let chosen = step.and_then(|step| script.steps.get(step)?.plan());
    let mut plan = Plan::clone(chosen.map_or_else(|| script.only_job(), Ok)?);
    if is_query {
        plan.settings.recovery = Recovery::default();
    }
    report(&Report::Planned(plan.settings.recovery.restart.clone()));
    let (plan, window) = (Arc::new(plan), Arc::new(Window::default()));
    let (mut job, swapper) = script.job(&plan, false, &|_| Arc::new(ResultSink(window.clone())))?;
    let (peers, told) = unbounded();
    job.probation = probation;
    job.network = peering.map(Mesh::new).transpose()?.map(|mesh| Box::new(Introduced { mesh, told }) as _);

    let mut plugins = Plugins { swapper, blobs, pins: setup.pins.clone() };
    // The head of `weir run` is offered no version, so its members must not be.
    if step.is_none() {
        plugins.swap(setup.pins)?;
    }
    let (swaps, requested) = unbounded();
    crate::spawn("swaps", move || {
        requested
            .iter()
            .for_each(|(ticket, pins)| report(&Report::Reply(ticket, plugins.swap(pins).and_then(to_value))));
    })?;
    let desk = Desk { plan: plan.clone(), control: job.control(), window, swaps, peers };
    crate::spawn("orders", move || {
        std::iter::from_fn(|| lines::receive(&mut orders).ok()).for_each(|order| desk.obey(order));
        signal_hook::low_level::exit(1);
    })?;
    let cap = memory_cap.into_iter().chain(plan.settings.job_memory).min_by_key(|cap| cap.0);
    let (control, meter) = (job.control(), Arc::new(Mutex::new(Meter::new(plan, job.control(), cap)?)));
    let ticking = meter.clone();
    crate::spawn("progress", move || Meter::watch(&ticking))?;

    let is_head = peering.is_none_or(|peering| peering.index == 0);
    let ending = if is_head { job.run_once() } else { job.follow().map(|()| Ending::Finished) };
    meter.lock().report();
    Ok(match ending {
        Err(error) if control.status().was_cut_off.load(Ordering::Relaxed) => Report::CutOff(error),
        ending => Report::Ended(
            ending.map(|how| Ended { how, savepoint: control.status().savepoint.lock().take() }),
        ),
    })
}

/// The server tells a job's processes of each other.
struct Introduced {
    mesh: Mesh,
    told: Receiver<Vec<SocketAddr>>,
}

impl Network for Introduced {
    fn connect(&mut self) -> Result<Links> {
        self.mesh.connect(|own| {
            report(&Report::Listening(own));
            self.told.recv().map_err(Error::external)
        })
    }
}

/// Takes the server's orders.
struct Desk {
    plan: Arc<Plan>,
    control: Control,
    window: Arc<Window>,
    /// Swaps are made in their order, on one thread.
    swaps: Sender<(u64, Pins)>,
    peers: Sender<Vec<SocketAddr>>,
}

impl Desk {
    fn obey(&self, order: Order) {
        let (plan, control) = (self.plan.clone(), self.control.clone());
        match order {
            Order::Peers(addresses) => _ = self.peers.send(addresses),
            Order::Stop(how) => control.stop(how),
            Order::Credit(bytes) => self.window.widen(bytes),
            Order::Request(ticket, Request::Swap(pins)) => _ = self.swaps.send((ticket, pins)),
            Order::Request(ticket, Request::Savepoint(folder)) => {
                answer(ticket, move || to_value(control.savepoint(folder)?));
            }
            Order::Request(ticket, Request::Sample { operator, rows }) => answer(ticket, move || {
                let batches = control.status().profile.node(operator).sample(rows, SAMPLE_TIME);
                to_value(results::sample(&plan, operator, batches)?)
            }),
        }
    }
}

fn answer(ticket: u64, work: impl FnOnce() -> Result<serde_json::Value> + Send + 'static) {
    let started = crate::spawn("request", move || report(&Report::Reply(ticket, work())));
    started.unwrap_or_else(|error| report(&Report::Reply(ticket, Err(error))));
}

struct Plugins {
    swapper: Swapper,
    blobs: Arc<Blobs>,
    pins: Pins,
}

impl Plugins {
    fn swap(&mut self, pins: Pins) -> Result<()> {
        for (artifact, pin) in &pins {
            if self.pins.get(artifact).is_none_or(|old| old.sha256 != pin.sha256) {
                self.swapper.replace(artifact, self.blobs.load(artifact, &pin.sha256)?)?;
                let version =
                    pin.version.map_or("the new version".to_owned(), |number| format!("version {number}"));
                log::info!("swapped in {version} of '{artifact}'");
            }
            let earlier = pin.predecessor.clone().zip(pin.version).map(|(sha256, successor)| {
                Arc::new(Earlier { blobs: self.blobs.clone(), artifact: artifact.clone(), sha256, successor })
                    as _
            });
            self.swapper.set_predecessor(artifact, earlier);
        }
        self.swapper.commit();
        self.pins = pins;
        Ok(())
    }
}

struct Earlier {
    blobs: Arc<Blobs>,
    artifact: String,
    sha256: String,
    successor: u32,
}

impl Predecessor for Earlier {
    fn load(&self) -> Result<Artifact> {
        self.blobs.load(&self.artifact, &self.sha256)
    }

    fn has_taken_over(&self, reason: &str) {
        let (artifact, version) = (self.artifact.clone(), self.successor);
        log::warn!(
            "version {version} of '{artifact}' fails on a row that the one before it accepts: {reason}"
        );
        report(&Report::FellBack { artifact, version, reason: reason.to_owned() });
    }
}

fn send_log(record: &Record) {
    report(&Report::Log { level: record.level().to_string(), message: record.args().to_string() });
}
