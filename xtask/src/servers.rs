//! Real servers on free loopback ports, each with a temporary folder. Dropping one ends it.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::ops::Range;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::{certificates, run_quietly, tools};

/// Counts through ports that the system never picks. One of its choice could come twice, or go to a connection first.
pub fn free_port() -> Result<u16> {
    const PORTS: Range<u16> = 12_000..32_000;
    static TRIED: AtomicUsize = AtomicUsize::new(0);
    // Processes that run side by side start far apart.
    let first = std::process::id() as usize * 7919;
    let next = |_| PORTS.start + ((first + TRIED.fetch_add(1, Ordering::Relaxed)) % PORTS.len()) as u16;
    PORTS.map(next).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).context("no port is free")
}

pub struct Server {
    pub port: u16,
    command: Command,
    /// What its log says once it serves.
    ready: &'static str,
    process: Option<Child>,
    fatal_signal: Signal,
    folder: TempDir,
}

/// Databases refuse to run as root, so root becomes another user in a namespace of its own.
fn unprivileged(program: &Path) -> Command {
    if !rustix::process::geteuid().is_root() {
        return Command::new(program);
    }
    let mut unshare = Command::new("unshare");
    unshare.args(["--map-user=65534", "--map-group=65534"]).arg(program);
    unshare
}

impl Server {
    pub(crate) fn new(mut command: Command, port: u16, ready: &'static str, folder: TempDir) -> Result<Self> {
        command.current_dir(&folder).stdin(Stdio::null());
        let mut server = Self { port, command, ready, process: None, fatal_signal: Signal::KILL, folder };
        server.start()?;
        Ok(server)
    }

    /// `arguments` are added to those that put it on loopback and keep it from saving.
    pub fn redis(arguments: &[&str]) -> Result<Self> {
        let (mut command, port) = (Command::new(tools::REDIS.path()?), free_port()?);
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]).args(arguments);
        Self::new(command, port, "Ready to accept connections", TempDir::new()?)
    }

    /// Its bus has a port of its own, as the usual one, 10,000 higher, may not exist.
    pub fn redis_cluster_node(arguments: &[&str]) -> Result<(Self, u16)> {
        let bus = free_port()?;
        let own = ["--cluster-enabled", "yes", "--cluster-port", &bus.to_string()];
        Ok((Self::redis(&[&own, arguments].concat())?, bus))
    }

    /// `configuration` is lines of a sentinel's file.
    pub fn redis_sentinel(configuration: &str) -> Result<Self> {
        let (mut command, port, folder) = (Command::new(tools::REDIS.path()?), free_port()?, TempDir::new()?);
        std::fs::write(
            folder.path().join("sentinel.conf"),
            format!("bind 127.0.0.1\nport {port}\n{configuration}"),
        )?;
        command.args(["sentinel.conf", "--sentinel"]);
        Self::new(command, port, "+monitor", folder)
    }

    /// It takes only TLS, with a certificate by the `authority.crt` in its folder.
    pub fn redis_with_tls(arguments: &[&str]) -> Result<Self> {
        let (mut command, port, folder) = (Command::new(tools::REDIS.path()?), free_port()?, TempDir::new()?);
        certificates::create(folder.path())?;
        let tls = "--tls-cert-file server.crt --tls-key-file server.key --tls-auth-clients no --bind 127.0.0.1 --port 0";
        command.args(tls.split(' ')).args(["--tls-port", &port.to_string(), "--save", ""]).args(arguments);
        Self::new(command, port, "Ready to accept connections", folder)
    }

    /// With the database `postgres`, for the user `weir` and the password `sesame`, and with TLS as an option.
    pub fn postgres() -> Result<Self> {
        let (port, folder, program) = (free_port()?, TempDir::new()?, tools::POSTGRES.path()?);
        certificates::create(folder.path())?;
        std::fs::write(folder.path().join("password"), "sesame")?;
        let mut create = unprivileged(&program.with_file_name("initdb"));
        let arguments = "-D data -U weir --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync";
        run_quietly(create.current_dir(&folder).args(arguments.split(' ')))?;
        let mut command = unprivileged(&program);
        command.args(["-D", "data", "-h", "127.0.0.1", "-p", &port.to_string(), "-k", ""]);
        command.args(["--ssl=on", "--ssl_cert_file=../server.crt", "--ssl_key_file=../server.key"]);
        let mut server = Self::new(command, port, "ready to accept connections", folder)?;
        // Its children would outlive a SIGKILL. This signal ends them all, as abruptly.
        server.fatal_signal = Signal::QUIT;
        Ok(server)
    }

    /// With the database `weir`, for the user `weir` and the password `sesame`, and with TLS as an option.
    pub fn mysql() -> Result<Self> {
        let (port, folder, program) = (free_port()?, TempDir::new()?, tools::MYSQL.path()?);
        certificates::create(folder.path())?;
        let setup = "CREATE DATABASE IF NOT EXISTS weir;\nCREATE USER IF NOT EXISTS weir IDENTIFIED BY 'sesame';\n\
            GRANT ALL ON *.* TO weir;\n";
        std::fs::write(folder.path().join("setup.sql"), setup)?;
        let path = |option: &str, name: &str| format!("--{option}={}", folder.path().join(name).display());
        let mysqld = || {
            let mut command = unprivileged(&program);
            command.args([
                "--no-defaults",
                "--skip-log-bin",
                "--performance-schema=OFF",
                "--innodb-redo-log-capacity=16M",
            ]);
            command.arg(path("datadir", "data"));
            command
        };
        run_quietly(mysqld().arg("--initialize-insecure"))?;
        let mut command = mysqld();
        command.args([
            "--bind-address=127.0.0.1",
            &format!("--port={port}"),
            "--mysqlx=OFF",
            "--skip-name-resolve",
        ]);
        command.args([path("socket", "socket"), path("init-file", "setup.sql")]);
        command.args([path("ssl-cert", "server.crt"), path("ssl-key", "server.key")]);
        Self::new(command, port, "ready for connections", folder)
    }

    /// One node that is both broker and controller, in a JVM that is set to start quickly.
    pub fn kafka() -> Result<Self> {
        Self::kafka_in("-Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1")
    }

    /// The same in the JVM of Kafka's own start script, whose pauses a benchmark of latency can bear.
    pub fn kafka_as_deployed() -> Result<Self> {
        Self::kafka_in("-Xmx1g -Xms1g -XX:+UseG1GC -XX:MaxGCPauseMillis=20")
    }

    fn kafka_in(jvm_options: &str) -> Result<Self> {
        let (folder, port, controller) = (TempDir::new()?, free_port()?, free_port()?);
        let properties = include_str!("kafka.properties")
            .replace("{port}", &port.to_string())
            .replace("{sasl}", &free_port()?.to_string())
            .replace("{sasl_tls}", &free_port()?.to_string())
            .replace("{tls}", &free_port()?.to_string())
            .replace("{folder}", &folder.path().display().to_string())
            .replace("{controller}", &controller.to_string());
        std::fs::write(folder.path().join("server.properties"), properties)?;
        certificates::create(folder.path())?;
        let java = |class: &str| -> Result<Command> {
            let mut java = Command::new(tools::JAVA.path()?);
            java.current_dir(&folder)
                .args(jvm_options.split(' '))
                .arg("-cp")
                .arg(tools::kafka_jars()?)
                .arg(class);
            Ok(java)
        };
        let mut format = java("kafka.tools.StorageTool")?;
        format.args(["format", "--cluster-id", "V2VpclRlc3RzQ2x1c3Rlcg", "--config", "server.properties"]);
        let user = |bits| format!("--add-scram=SCRAM-SHA-{bits}=[name=weir,password=sesame{bits}]");
        run_quietly(format.args([256, 512].map(user)))?;
        let mut broker = java("kafka.Kafka")?;
        broker.arg("server.properties");
        Self::new(broker, port, "Kafka Server started", folder)
    }

    /// An S3 server with the bucket `weir`, whose access key and secret are both `weir-tests`.
    pub fn minio() -> Result<Self> {
        let (mut command, port, folder) = (Command::new(tools::MINIO.path()?), free_port()?, TempDir::new()?);
        std::fs::create_dir_all(folder.path().join("data/weir"))?;
        command.args(["server", "--address", &format!("127.0.0.1:{port}"), "--certs-dir", "certs", "data"]);
        command.envs([
            ("MINIO_ROOT_USER", "weir-tests"),
            ("MINIO_ROOT_PASSWORD", "weir-tests"),
            ("MINIO_BROWSER", "off"),
        ]);
        // It would call home for updates.
        command.envs([("MINIO_UPDATE", "off"), ("MINIO_CI_CD", "on")]);
        Self::new(command, port, "API: http", folder)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Starts it again after [`kill`](Self::kill), on the same port and with the same files.
    pub fn start(&mut self) -> Result<()> {
        let path = self.folder.path().join("log");
        let log = File::create(&path)?;
        let process = self.process.insert(self.command.stdout(log.try_clone()?).stderr(log).spawn()?);
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let log = std::fs::read_to_string(&path)?;
            if log.contains(self.ready) && TcpStream::connect(("127.0.0.1", self.port)).is_ok() {
                return Ok(());
            }
            ensure!(
                process.try_wait()?.is_none() && Instant::now() < deadline,
                "{:?} did not start:\n{log}",
                self.command.get_program()
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            // The id of a process that has been waited for may be another's by now.
            if let Ok(None) = process.try_wait() {
                let _ = kill_process(Pid::from_child(&process), self.fatal_signal);
                let _ = process.wait();
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
