//! The `weir` command. Results go to stdout, and all else to stderr.

mod apply;
mod check;
mod client;
mod console;
mod diff;
mod init;
mod job;
mod output;
mod parked;
mod plugin;
mod profile;
mod progress;
mod registry;
mod run;
mod seek;
mod serve;
mod setup;
mod shell;
mod state;
mod table;
mod test;
mod worker;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use weir_session::{STACK_BYTES, Script, Sources, Step};
use weir_types::{Error, ErrorKind, Result};

use crate::setup::ScriptArgs;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs Flink SQL, with functions and connectors in WebAssembly.
#[derive(Parser)]
#[command(name = "weir", version)]
enum Command {
    /// Start a project with a job, its data and its test.
    Init(init::Init),
    /// Run a script here, with no server.
    Run(run::Run),
    /// Show the plan of each job in a script.
    Explain(ScriptArgs),
    /// Validate a script, or report on all in a folder. It reads only the plugins that they name.
    Check(check::Check),
    /// Compare a shadow's output with what the live job wrote to Kafka.
    Diff(diff::Diff),
    /// Type statements, and watch their results.
    Sql(shell::Sql),
    /// Run jobs on rows from files, and compare what they write with the rows expected.
    Test(test::Test),
    /// Start, build, test and deploy functions and connectors.
    #[command(subcommand)]
    Plugin(plugin::Plugin),
    /// Look at the state that a script would start from.
    #[command(subcommand)]
    State(state::State),
    /// Run a server: Flink's SQL gateway, a plugin registry, metrics and a web console.
    Serve(Box<serve::Serve>),
    /// Offer this machine's cores to a server.
    Worker(worker::Worker),
    /// Look at and control a server's jobs.
    Job(job::Job),
    /// Create and update a server's jobs from a folder of them.
    Apply(apply::Apply),
    /// Print the script that completes commands in a shell.
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder.
    #[command(hide = true)]
    ManPages { folder: std::path::PathBuf },
    #[command(name = weir_server::JOB_COMMAND, hide = true)]
    JobProcess {
        /// For `ps` to show.
        id: String,
    },
}

impl Command {
    /// It leaves the files in `sources` that an error's place refers to.
    fn execute(&self, sources: &mut Sources) -> Result<()> {
        let mut compile = |arguments: &ScriptArgs| -> Result<Script> {
            *sources = arguments.read()?;
            arguments.compile(sources)
        };
        match self {
            Self::Run(run) => {
                *sources = run.script.read()?;
                run.execute(sources)
            }
            Self::Explain(script) => compile(script)?
                .steps
                .iter()
                .filter_map(Step::plan)
                .try_for_each(|plan| print(format!("{plan}\n").as_bytes())),
            Self::Check(check) if check.wants_report() => check.report(),
            Self::Check(check) => {
                compile(&check.script).map(|_| log::info!("{} is valid", check.script.script.display()))
            }
            Self::Diff(diff) => diff.execute(&compile(&diff.script)?),
            Self::State(state) => state.execute(&compile(state.script())?),
            Self::Init(command) => command.execute(),
            Self::Sql(command) => command.execute(),
            Self::Test(command) => command.execute(),
            Self::Plugin(command) => command.execute(),
            Self::Serve(command) => command.execute(),
            Self::Worker(command) => command.execute(),
            Self::Job(command) => command.execute(),
            Self::Apply(command) => command.execute(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Self::command(), "weir", &mut script);
                print(&script)
            }
            Self::ManPages { folder } => clap_mangen::generate_to(Self::command(), folder).map_err(|error| {
                Error::external(format_args!("cannot write in {}: {error}", folder.display()))
            }),
            Self::JobProcess { .. } => weir_server::run_job(),
        }
    }

    fn report(&self) -> ExitCode {
        match self {
            Self::Serve(serve) => serve.logging.install(),
            Self::Worker(worker) => worker.logging.install(),
            Self::JobProcess { .. } => {}
            Self::Sql(_) => console::install_logger(log::LevelFilter::Warn),
            _ => console::install_logger(log::LevelFilter::Info),
        }
        let mut sources = Sources::default();
        let Err(error) = self.execute(&mut sources) else { return ExitCode::SUCCESS };
        console::report(&error, &sources);
        ExitCode::from(if error.kind() == ErrorKind::Internal { 70 } else { 1 })
    }
}

fn print(bytes: &[u8]) -> Result<()> {
    let written =
        console::suspend(|| std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush()));
    written.map_err(|error| Error::external(format_args!("cannot write to stdout: {error}")))
}

fn main() -> ExitCode {
    // Each of many threads touches a little of several huge pages, and the kernel slowly fills in what the allocator
    // gave back, so a small job would take twice the memory. Nothing but memory depends on the outcome.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(true);

    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || command.report());
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(ExitCode::from(70))
}
