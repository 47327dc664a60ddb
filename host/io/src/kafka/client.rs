//! The Java client's properties in librdkafka's terms, and what clients report.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::client::{Client, OAuthToken};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::metadata::Metadata;
use rdkafka::statistics::{Statistics, Topic};
use rdkafka::types::RDKafkaConfRes;
use rdkafka::{ClientConfig, ClientContext};
use weir_types::{Error, OptionReader, Result, access};

use super::oauth::Issuer;
use super::tls::Tls;
use super::{retry, sasl};

/// How long a broker may take to answer before the job says that it is unreachable.
const TIMEOUT: Duration = Duration::from_secs(5);
/// A busy broker is slow to shake hands, and librdkafka may do that anew for any request.
const TLS_TIMEOUT: Duration = Duration::from_secs(20);

const RENAMED: [(&str, &str); 5] = [
    ("fetch.max.wait.ms", "fetch.wait.max.ms"),
    ("max.request.size", "message.max.bytes"),
    ("send.buffer.bytes", "socket.send.buffer.bytes"),
    ("receive.buffer.bytes", "socket.receive.buffer.bytes"),
    ("client.id.prefix", "client.id"),
];

/// They tune the Java client or Flink's use of it, and have no counterpart.
const IGNORED: [&str; 8] = [
    "max.poll.records",
    "max.block.ms",
    "key.serializer",
    "value.serializer",
    "key.deserializer",
    "value.deserializer",
    "register.consumer.metrics",
    "partition.discovery.interval.ms",
];

/// The Java client passes over names that it does not know, so scripts have some. Those that could be about security,
/// or name code or a partitioning, must not be lost.
fn is_harmless(unknown: &str) -> bool {
    !["ssl", "sasl", "security", "class", "partition", "transaction", "isolation"]
        .iter()
        .any(|word| unknown.contains(word))
}

fn warn_of(option: &str) {
    static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if WARNED.lock().insert(option.to_owned()) {
        log::warn!("Kafka's client does not know the option '{option}', so it has no effect");
    }
}

/// In librdkafka's terms.
pub(super) type Properties = Vec<(String, String)>;

pub(super) struct Cluster {
    pub servers: String,
    /// Whether a group gets the offsets of each checkpoint.
    pub commits_offsets: bool,
    pub timeout: Duration,
    properties: Properties,
    tls: Tls,
    pub issuer: Option<Issuer>,
}

impl Cluster {
    pub fn new(options: &OptionReader) -> Result<Self> {
        let servers = options.require("properties.bootstrap.servers")?;
        let commits_offsets = options.get_or("properties.commit.offsets.on.checkpoint", true)?
            && options.has("properties.group.id");
        // As in Java, the properties of SASL and TLS mean nothing unless the protocol has them.
        let protocol = options.get_or("properties.security.protocol", String::new())?.to_uppercase();
        let (has_sasl, has_tls) = (protocol.starts_with("SASL"), protocol.ends_with("SSL"));
        let issuer = if has_sasl { sasl::issuer(options)? } else { None };
        let mut properties =
            if has_sasl && issuer.is_none() { sasl::credentials(options)? } else { Vec::new() };
        let tls = if has_tls { Tls::new(options)? } else { Tls::default() };
        for (name, value) in
            options.with_prefix("properties.").into_iter().filter(|(name, _)| !IGNORED.contains(name))
        {
            let option = format!("properties.{name}");
            check_access(name, value).map_err(|error| options.blame(&option, error))?;
            let (name, value) = match name {
                "sasl.jaas.config" | "commit.offsets.on.checkpoint" => continue,
                _ if name.starts_with("sasl.")
                    && (!has_sasl || (issuer.is_some() && name != "sasl.mechanism")) =>
                {
                    continue;
                }
                _ if name.starts_with("ssl.") && (!has_tls || Tls::translates(name)) => continue,
                "buffer.memory" => {
                    ("queue.buffering.max.kbytes", (options.require::<u64>(&option)? / 1024).to_string())
                }
                "send.buffer.bytes" | "receive.buffer.bytes" if value.trim() == "-1" => continue,
                "auto.offset.reset" if value.eq_ignore_ascii_case("none") => (name, "error".to_owned()),
                _ => (
                    RENAMED.iter().find(|(java, _)| *java == name).map_or(name, |(_, own)| own),
                    value.to_owned(),
                ),
            };
            // The error's own text would repeat the value, which may be a password.
            match ClientConfig::new().set(name, &value).create_native_config() {
                Ok(_) => properties.push((name.to_owned(), value)),
                Err(KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..))
                    if is_harmless(name) =>
                {
                    warn_of(&option)
                }
                Err(KafkaError::ClientConfig(_, description, ..)) => {
                    return Err(options.invalid(&option, description));
                }
                Err(_) => return Err(options.invalid(&option, "Kafka's client does not take it")),
            }
        }
        let timeout = if has_tls { TLS_TIMEOUT } else { TIMEOUT };
        Ok(Self { servers, commits_offsets, timeout, properties, tls, issuer })
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The user's properties, over the given defaults.
    pub fn config(&self, defaults: &[(&str, &str)]) -> Result<ClientConfig> {
        // Left to librdkafka, OpenSSL would free its tables at exit, under the threads of a client that is still closing.
        openssl::init();
        let defaults = defaults
            .iter()
            .chain(&[("socket.nagle.disable", "true")])
            .map(|(name, value)| (name.to_string(), value.to_string()));
        Ok(defaults.chain(self.tls.properties()?).chain(self.properties.iter().cloned()).collect())
    }

    pub fn watcher(&self) -> Watcher {
        let (servers, issuer) = (self.servers.clone(), self.issuer.clone());
        Watcher { servers, issuer, login: Mutex::default(), last: Mutex::default(), ends: Mutex::default() }
    }

    /// librdkafka asks for a token by an event, and connects to no broker until it has one.
    pub fn log_in(&self, watcher: &Watcher, poll: impl Fn(Duration)) -> Result<()> {
        let deadline = Instant::now() + self.timeout;
        while self.issuer.is_some() && watcher.login.lock().is_none() && Instant::now() < deadline {
            poll(Duration::from_millis(10));
        }
        watcher.login.lock().clone().unwrap_or(Ok(())).map_err(|cause| self.failed("get a token", cause))
    }

    /// Asks for one topic or all. `poll` serves the client's events, in which `watcher` may find why that fails.
    pub fn metadata<C: ClientContext>(
        &self,
        client: &Client<C>,
        topic: Option<&str>,
        watcher: &Watcher,
        poll: impl Fn(Duration),
    ) -> Result<Metadata> {
        self.log_in(watcher, &poll)?;
        let deadline = Instant::now() + self.timeout;
        let fetch = || {
            let metadata = client.fetch_metadata(topic, TIMEOUT)?;
            let mut codes = metadata.topics().iter().filter_map(|topic| topic.error().map(Into::into));
            let passing = codes.find(|code| topic.is_some() && retry::is_passing(*code));
            passing.map_or(Ok(metadata), |code| Err(KafkaError::MetadataFetch(code)))
        };
        loop {
            let error = match retry::ask(fetch) {
                Ok(metadata) => return Ok(metadata),
                Err(error) => error,
            };
            poll(Duration::from_millis(100));
            if watcher.last.lock().is_some() || Instant::now() >= deadline {
                return Err(self.failed("reach a broker", error));
            }
        }
    }

    pub fn failed(&self, action: impl std::fmt::Display, error: impl std::fmt::Display) -> Error {
        Error::external(format_args!("cannot {action} (Kafka at {}): {error}", self.servers))
    }
}

/// Some properties name files, and some have librdkafka load a library or run a command.
fn check_access(name: &str, value: &str) -> Result<()> {
    const CODE: [&str; 5] =
        ["plugin.library.", "ssl.engine.", "ssl.providers", "sasl.kerberos.kinit", "sasl.kerberos.keytab"];
    if access::confinement().is_some() && CODE.iter().any(|start| name.starts_with(start)) {
        return Err(Error::invalid("a server does not let scripts set it"));
    }
    if name.ends_with(".location") { access::check_path(value) } else { Ok(()) }
}

/// librdkafka reconnects by itself and for ever. This says so while it does.
pub(super) struct Watcher {
    servers: String,
    issuer: Option<Issuer>,
    /// How the last attempt to get a token went.
    login: Mutex<Option<Result<(), String>>>,
    /// When it last warned.
    last: Mutex<Option<Instant>>,
    /// Each partition's end, from the client's statistics.
    ends: Mutex<BTreeMap<String, BTreeMap<i32, i64>>>,
}

impl Watcher {
    pub fn end_of(&self, topic: &str, partition: i32) -> Option<i64> {
        self.ends.lock().get(topic)?.get(&partition).copied()
    }
}

impl ClientContext for Watcher {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn generate_oauth_token(&self, _: Option<&str>) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        let token = self.issuer.as_ref().ok_or("no issuer of tokens is set")?.token();
        *self.login.lock() = Some(token.as_ref().map(drop).map_err(ToString::to_string));
        token
    }

    fn stats(&self, statistics: Statistics) {
        let ends = |topic: Topic| {
            (topic.topic, topic.partitions.into_iter().map(|(number, p)| (number, p.hi_offset)).collect())
        };
        *self.ends.lock() = statistics.topics.into_values().map(ends).collect();
    }

    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        if facility == "FAIL" && (level as i32) <= RDKafkaLogLevel::Warning as i32 {
            self.error(KafkaError::Canceled, message);
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if matches!(error, KafkaError::PartitionEOF(_) | KafkaError::Global(RDKafkaErrorCode::PartitionEOF)) {
            return;
        }
        let mut last = self.last.lock();
        if last.is_none_or(|last| last.elapsed() > Duration::from_secs(10)) {
            *last = Some(Instant::now());
            log::warn!("Kafka at {}: {reason}", self.servers);
        }
    }
}
