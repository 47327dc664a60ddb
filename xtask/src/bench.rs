//! `cargo xtask bench`.

use std::process::Command;

use anyhow::Result;

use crate::servers::Server;
use crate::{cargo, root, run, target_dir, tools};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Part {
    /// The twelve workloads, beside Flink.
    Workloads,
    /// The JSON decoder, beside arrow-json.
    Json,
    /// Kafka to Kafka, beside Flink and a bare relay.
    Kafka,
    /// More workers, and more input.
    Scaling,
    /// The Redis and PostgreSQL sinks, beside bare clients.
    Stores,
    /// Processes beside threads, and the way back from a worker's death.
    Cluster,
}

/// No parts are all parts.
pub fn bench(parts: &[Part], scale: f64) -> Result<()> {
    run(cargo(&root()).args(["build", "--release", "--locked", "-p", "weir-cli", "-p", "weir-probes"]))?;
    let [engine, probes] = ["weir", "weir-probes"].map(|name| target_dir().join("release").join(name));
    let is_wanted = |part| parts.is_empty() || parts.contains(&part);
    let script = |name: &str| -> Result<Command> {
        let mut python = Command::new(tools::PYTHON.path()?);
        python
            .env("PATH", tools::path_with(tools::JAVA.path()?.parent())?)
            .env("WEIR_TOOLS", tools::folder());
        python
            .arg(root().join("bench").join(name))
            .arg("--engine")
            .arg(&engine)
            .args(["--scale", &scale.to_string()]);
        Ok(python)
    };
    if is_wanted(Part::Workloads) {
        run(&mut script("bench.py")?)?;
    }
    if is_wanted(Part::Json) {
        // This workload generates the file.
        run(script("bench.py")?.args(["--only", "weir", "login_hop"]))?;
        let file = format!("bench/scale-{scale}-parts-2/app_events/part-0");
        run(Command::new(&probes).arg("json").arg(tools::folder().join(file)))?;
    }
    if is_wanted(Part::Kafka) {
        let (connector, kafka) = (tools::flink_kafka_jar()?, Server::kafka_as_deployed()?);
        let mut command = script("kafka.py")?;
        command.env("FLINK_EXTRA_CLASSPATH", connector).arg("--probes").arg(&probes);
        run(command.args(["--servers", &kafka.address()]))?;
    }
    if is_wanted(Part::Scaling) {
        run(&mut script("scaling.py")?)?;
    }
    if is_wanted(Part::Cluster) {
        let (s3, redis) = (Server::minio()?, Server::redis(&[])?);
        run(script("cluster.py")?.args(["--s3", &s3.address(), "--redis", &redis.address()]))?;
    }
    if is_wanted(Part::Stores) {
        let (redis, postgres, mut command) = (Server::redis(&[])?, Server::postgres()?, script("stores.py")?);
        command.env("PATH", tools::path_with(tools::POSTGRES.path()?.parent())?).arg("--probes").arg(&probes);
        run(command.args(["--redis", &redis.address(), "--postgres", &postgres.address()]))?;
    }
    Ok(())
}
