//! Leader election on a Kubernetes Lease.
//!
//! Each write names the version that it has read, so the API server lets only one of two rivals through. A lease has
//! expired when it has not changed for its duration by the observer's own clock, so no two clocks are compared.

use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::PostParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use tokio::time::{sleep, timeout};
use weir_types::{Error, Result, root_cause};

use super::Availability;

pub(crate) struct Election {
    leases: Api<Lease>,
    name: String,
    /// Its URL, and after a `#` what tells it from an earlier process at that URL.
    identity: String,
    duration: Duration,
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

fn now() -> Option<MicroTime> {
    Some(MicroTime(k8s_openapi::jiff::Timestamp::now()))
}

impl Election {
    pub async fn new(settings: &Availability) -> Result<Self> {
        let unusable = |error: &dyn std::error::Error| {
            Error::invalid(format_args!("cannot find the Kubernetes API: {error}"))
                .with_help("outside a pod, KUBECONFIG or 'kubernetes.config.file' names it")
        };
        let config = match &settings.kube_config {
            Some(path) => {
                let file = Kubeconfig::read_from(path).map_err(|error| unusable(&error))?;
                let config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
                config.map_err(|error| unusable(&error))?
            }
            None => Config::infer().await.map_err(|error| unusable(&error))?,
        };
        let namespace = settings.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        Ok(Self {
            leases: Api::namespaced(Client::try_from(config).map_err(|error| unusable(&error))?, &namespace),
            name: format!("{}-leader", settings.cluster_id),
            identity: format!("{}#{}", settings.advertised, uuid::Uuid::new_v4().simple()),
            duration: settings.lease_duration,
        })
    }

    async fn call<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
        let failed =
            |cause: &dyn std::fmt::Display| Error::external(format_args!("the Lease {}: {cause}", self.name));
        let reply =
            timeout(self.duration / 3, request).await.map_err(|_| failed(&"the API server is slow"))?;
        reply.map_err(|error| failed(&root_cause(&error)))
    }

    /// Returns once this server leads, with when it asked to. Until then, `follow` gets the URL of the one that does.
    pub async fn campaign(&self, follow: impl Fn(Option<String>)) -> Instant {
        let (mut unchanged, mut said) = ((None, Instant::now()), String::new());
        loop {
            let asked = Instant::now();
            match self.call(self.try_to_acquire(&mut unchanged, &follow)).await {
                Ok(true) => return asked,
                Err(error) if error.message() != said => {
                    log::warn!("{error}");
                    error.message().clone_into(&mut said);
                }
                Ok(false) | Err(_) => {}
            }
            sleep(self.duration / 10).await;
        }
    }

    async fn try_to_acquire(
        &self,
        unchanged: &mut (Option<LeaseSpec>, Instant),
        follow: impl Fn(Option<String>),
    ) -> kube::Result<bool> {
        let mut lease = self.leases.get_opt(&self.name).await?.unwrap_or_default();
        // Not its version, which a tool that labels objects would change for a holder that is dead.
        if lease.spec != unchanged.0 {
            *unchanged = (lease.spec.clone(), Instant::now());
        }
        let old = lease.spec.clone().unwrap_or_default();
        let duration =
            old.lease_duration_seconds.map_or(self.duration, |its| Duration::from_secs(its.max(0) as u64));
        let rival =
            holder(&lease).filter(|holder| *holder != self.identity && unchanged.1.elapsed() < duration);
        follow(rival.and_then(|rival| Some(rival.rsplit_once('#')?.0.to_owned())));
        if rival.is_some() {
            return Ok(false);
        }
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(self.duration.as_secs().try_into().unwrap_or(i32::MAX)),
            acquire_time: now(),
            renew_time: now(),
            lease_transitions: Some(old.lease_transitions.map_or(0, |count| count.saturating_add(1))),
            ..old
        });
        let written = match lease.metadata.name.replace(self.name.clone()) {
            Some(_) => self.leases.replace(&self.name, &PostParams::default(), &lease).await,
            None => self.leases.create(&PostParams::default(), &lease).await,
        };
        match written {
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(false),
            written => written.map(|_| true),
        }
    }

    /// Renews the lease for as long as it can. It gives up a third of the duration before a rival may take it.
    pub async fn hold(&self, mut renewed: Instant) -> Error {
        let mut cause = Error::external(format_args!("the Lease {} was not renewed in time", self.name));
        loop {
            sleep(self.duration / 10).await;
            let (asked, left) = (Instant::now(), (self.duration * 2 / 3).saturating_sub(renewed.elapsed()));
            match timeout(left, self.call(self.change(|spec| spec.renew_time = now()))).await {
                Ok(Ok(true)) => renewed = asked,
                Ok(Ok(false)) => return Error::external(format_args!("another has the Lease {}", self.name)),
                Ok(Err(error)) if !left.is_zero() => cause = error,
                _ => return cause,
            }
        }
    }

    /// Lets a standby take over at once.
    pub async fn release(&self) {
        if let Err(error) = self.call(self.change(|spec| spec.holder_identity = None)).await {
            log::warn!("{error}");
        }
    }

    /// Returns false if it is not this server's.
    async fn change(&self, change: impl FnOnce(&mut LeaseSpec)) -> kube::Result<bool> {
        let lease = self.leases.get_opt(&self.name).await?;
        let Some(mut lease) = lease.filter(|lease| holder(lease) == Some(&self.identity)) else {
            return Ok(false);
        };
        change(lease.spec.get_or_insert_default());
        self.leases.replace(&self.name, &PostParams::default(), &lease).await.map(|_| true)
    }
}
