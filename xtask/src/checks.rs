//! `cargo xtask test` and `cargo xtask soak`.

use std::process::Command;

use anyhow::Result;

use crate::servers::Server;
use crate::{cargo, lint, plugins, root, run, toolchains, tools};

/// Where the tests find the broker that they share.
pub const KAFKA_VARIABLE: &str = "WEIR_TEST_KAFKA";
/// The minutes of the soak test.
pub const SOAK_VARIABLE: &str = "WEIR_TEST_SOAK_MINUTES";
/// What `--quick` leaves out.
const SLOW_MODULES: [&str; 12] = [
    "cluster::",
    "kafka::",
    "with_kafka",
    "clients::",
    "fifty_",
    "takeover::",
    "jdbc::",
    "exactly_once::",
    "languages::",
    "slow::",
    "the_tutorial",
    "that_hangs_is_repeated",
];

pub fn test(quick: bool, filters: &[String]) -> Result<()> {
    if filters.is_empty() {
        lint::all()?;
        test_guest_code()?;
    }
    build()?;
    let mut tests = cargo_test();
    tests.arg("--").args(filters);
    if quick {
        return run(tests.args(SLOW_MODULES.into_iter().flat_map(|module| ["--skip", module])));
    }
    tools::MINIO.path()?;
    tools::POSTGRES.path()?;
    tools::MYSQL.path()?;
    tools::chromium()?;
    tools::promtool()?;
    tools::kubernetes()?;
    if cfg!(target_os = "linux") {
        tools::ip()?;
    }
    tools::flink_client_jars()?;
    tools::flink_kafka_jar()?;
    // It installs Flink before it finds that it has nothing to run.
    Command::new(root().join("tests/flink/flink-sql")).env("PATH", tools::path_with_java()?).output()?;
    toolchains::playwright()?;
    toolchains::path()?;
    let kafka = Server::kafka()?;
    run(tests.env(KAFKA_VARIABLE, kafka.address()))
}

pub fn soak(minutes: u32) -> Result<()> {
    build()?;
    let (kafka, mut test) = (Server::kafka()?, cargo_test());
    test.args(["--test", "end_to_end", "--", "soak::", "--nocapture"]);
    run(test.env(KAFKA_VARIABLE, kafka.address()).env(SOAK_VARIABLE, minutes.to_string()))
}

fn cargo_test() -> Command {
    let mut command = cargo(&root());
    command.args(["test", "--workspace", "--locked", "--no-fail-fast"]);
    command
}

fn build() -> Result<()> {
    plugins::build_test_guests()?;
    tools::REDIS.path()?;
    tools::PYTHON.path()?;
    run(cargo_test().arg("--no-run"))
}

/// The tests that the SDKs and the bundled plugins have in their own languages.
fn test_guest_code() -> Result<()> {
    plugins::test_natively()?;
    run(lint::python_module("pytest", "udf-sdk/python")?.args(["--quiet", "-p", "no:cacheprovider"]))?;
    run(lint::command(toolchains::GO.path()?, "udf-sdk/go")?.args(["test", "."]))
}
