//! The ways out of the sandbox. Each checks its endpoint against the instance's [`Grants`].

mod http;
pub(crate) mod redis;
pub(crate) mod tcp;

use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::Runtime;
use url::Url;
use weir_types::{Error, Result};

use crate::failure::Failure;

pub(crate) const NAMES: [&str; 3] = ["http", "redis", "tcp"];
/// The longest that a plugin may have the host wait for one thing.
const MAX_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Endpoint {
    /// In lower case, and an IPv6 address without brackets.
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    pub fn new(host: &str, port: u16) -> Self {
        Self { host: host.trim().trim_matches(['[', ']']).to_ascii_lowercase(), port }
    }

    /// Reads `a:1,b:2`, where `;` does for the comma too.
    pub fn list(text: &str) -> Result<Vec<Self>> {
        let mut nodes = text.split([',', ';']).map(str::trim).filter(|node| !node.is_empty()).peekable();
        nodes.peek().ok_or_else(|| Error::invalid("it names no server"))?;
        nodes.map(Self::parse).collect()
    }

    pub fn of_url(url: &Url) -> Option<Self> {
        Some(Self::new(url.host_str()?, url.port_or_known_default()?))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let parts =
            text.rsplit_once(':').filter(|(host, _)| !host.is_empty() && !host.contains(['/', '*', ',']));
        let endpoint = parts.and_then(|(host, port)| Some(Self::new(host, port.parse().ok()?)));
        endpoint.ok_or_else(|| {
            Error::invalid(format_args!("'{text}' is not a host and a port, such as 'audit.example:443'"))
                .with_help("`;` separates two")
        })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = (self.host.escape_debug(), self.port);
        if self.host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// What a plugin may reach. By default that is nothing.
#[derive(Clone, Default)]
pub(crate) struct Grants {
    pub endpoints: Vec<Endpoint>,
    /// Options by name, for the host's use alone.
    pub secrets: Vec<(String, String)>,
    /// Whether it may reach the nodes that a granted server announces.
    pub announced: bool,
    /// The file that TLS trusts, in place of the system's authorities.
    pub authorities: Option<PathBuf>,
}

impl Grants {
    /// A refusal stops the guest. As an error that it could catch, it would let it probe for hosts in silence.
    fn check(&self, endpoint: &Endpoint) -> Result<(), Failure> {
        if self.endpoints.contains(endpoint) {
            return Ok(());
        }
        Err(Failure::breach(format_args!(
            "it reached for {endpoint}, which it was not granted\n\
             a connector gets the endpoints that its table names, and those in 'allow-hosts' of CREATE CONNECTOR"
        )))
    }

    fn check_announced(&self, endpoint: &Endpoint) -> Result<(), Failure> {
        if self.announced { Ok(()) } else { self.check(endpoint) }
    }

    fn read_authorities(&self) -> Result<Option<Vec<u8>>, String> {
        let read = |path: &PathBuf| {
            std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
        };
        self.authorities.as_ref().map(read).transpose()
    }

    fn secret(&self, option: &str) -> Option<&str> {
        self.secrets.iter().find(|(name, _)| name == option).map(|(_, value)| value.as_str())
    }
}

/// Why a capability did not do what it was asked.
enum Fault {
    /// The guest is told.
    Failed(String),
    /// The guest is stopped.
    Denied(Failure),
}

impl Fault {
    fn settle<T>(outcome: Result<T, Self>) -> Result<Result<T, String>, Failure> {
        match outcome {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Failed(message)) => Ok(Err(message)),
            Err(Self::Denied(failure)) => Err(failure),
        }
    }
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self::Failed(message)
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::Denied(failure)
    }
}

fn timeout(millis: u32) -> Duration {
    Duration::from_millis(millis.max(1).into()).min(MAX_TIMEOUT)
}

/// Drives the sockets of the libraries that are async. Guests never run on it.
fn runtime() -> Result<&'static Runtime, String> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("plugin-io")
            .enable_all()
            .build()
    });
    RUNTIME.as_ref().map_err(|error| format!("cannot start a thread: {error}"))
}
