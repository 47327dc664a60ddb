//! `weir run`.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use weir_runtime::{Ending, Job, Stop};
use weir_server::LocalProcesses;
use weir_session::{Plan, Script, Shadow, Sources, Step, Watcher};
use weir_types::settings::PLANNED_AT;
use weir_types::sink::Sink;
use weir_types::time::now_millis;
use weir_types::{Error, Field, Result};

use crate::output::{self, Format, Printer};
use crate::setup::ScriptArgs;
use crate::{print, profile, progress};

#[derive(clap::Args)]
pub struct Run {
    /// How to print the rows of a SELECT.
    #[arg(long, value_enum, default_value = "table")]
    output: Format,
    /// Start over, whatever checkpoints the job has.
    #[arg(long)]
    fresh: bool,
    /// Swap a function or a connector into the running job when its file changes.
    #[arg(long)]
    watch: bool,
    /// When a job ends, show the rows, time and state of each operator and each user function.
    #[arg(long)]
    profile: bool,
    /// Read the real sources, commit nothing, and write each sink's changes to files under DIR/TABLE.
    #[arg(long, value_name = "DIR", conflicts_with = "watch")]
    shadow: Option<PathBuf>,
    #[command(flatten)]
    pub script: ScriptArgs,
}

impl Run {
    pub fn execute(&self, sources: &Sources) -> Result<()> {
        let mut configuration = self.script.setup.configuration()?;
        configuration.force(PLANNED_AT, &now_millis().to_string())?;
        let script = &Script::compile(&self.script.name(), &sources.text(), configuration.clone())?;
        let is_spread =
            script.steps.iter().any(|step| matches!(step, Step::Run(plan) if plan.settings.processes > 1));
        if is_spread && (self.watch || self.profile || self.shadow.is_some()) {
            return Err(Error::unsupported("--watch, --profile or --shadow with 'weir.processes'"));
        }
        self.shadow.clone().map_or(Ok(()), |folder| Shadow(folder).clear(script))?;
        for (number, step) in script.steps.iter().enumerate() {
            match step {
                Step::Explain { plan, with_json } => {
                    print(weir_session::explain(plan, *with_json).as_bytes())?
                }
                Step::List(listing) => output::print_listing(self.output, listing)?,
                Step::Run(plan) => {
                    let spread = |results| {
                        let script = (self.script.name(), sources.clone(), &configuration);
                        LocalProcesses::new(script, (number, plan), results)
                    };
                    if self.run_job(script, plan, spread)? == Ending::Stopped {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// `spread` starts the job's other processes, if it has any, with the sink for its results.
    fn run_job(
        &self,
        script: &Script,
        plan: &Arc<Plan>,
        spread: impl FnOnce(Option<Arc<dyn Sink>>) -> LocalProcesses,
    ) -> Result<Ending> {
        let results = OnceCell::new();
        let printer = |fields: &[Field]| {
            let new = || Arc::new(Printer::new(self.output, fields, plan.settings.zone.clone())) as _;
            Arc::clone(results.get_or_init(new))
        };
        let (mut job, swapper) = match self.shadow.clone() {
            Some(folder) => Shadow(folder).job(script, plan, &printer)?,
            None => script.job(plan, self.fresh, &printer)?,
        };
        if plan.settings.processes > 1 {
            job.network = Some(Box::new(spread(results.get().cloned())));
        }
        let savepoint = plan.settings.recovery.savepoint_folder.clone().filter(|_| self.shadow.is_none());
        let control = job.control();
        let ending =
            supervise(job, &Stop { savepoint, drain: false }, self.watch.then(|| Watcher::new(swapper)));
        if self.profile {
            profile::report(plan, &control.status().profile);
        }
        ending
    }
}

/// Runs a job with its progress on show. A first signal stops it cleanly, and a second ends the process.
fn supervise(job: Job, stop: &Stop, watcher: Option<Watcher>) -> Result<Ending> {
    let mut signals = Signals::new([SIGINT, SIGTERM])
        .map_err(|error| Error::external(format_args!("cannot watch for signals: {error}")))?;
    let (control, watching, (running, ended)) = (&job.control(), signals.handle(), mpsc::channel());
    let ending = std::thread::scope(|scope| {
        scope.spawn(move || progress::show(control.status(), &ended));
        scope.spawn(|| {
            for (earlier, signal) in signals.forever().enumerate() {
                if earlier > 0 {
                    signal_hook::low_level::exit(128 + signal);
                }
                log::info!(
                    "stopping once the rows that were read are delivered; a second signal ends it at once"
                );
                control.stop(stop.clone());
            }
        });
        let (_running, ended) = mpsc::channel::<()>();
        if let Some(mut watcher) = watcher {
            // Checking a new version calls it, and guests run on the stack of their caller.
            let thread =
                std::thread::Builder::new().name("watcher".to_owned()).stack_size(crate::STACK_BYTES);
            let watch = move || {
                while ended.recv_timeout(Watcher::INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                    watcher.poll();
                }
            };
            if let Err(error) = thread.spawn_scoped(scope, watch) {
                watching.close();
                return Err(Error::external(format_args!("cannot start a thread: {error}")));
            }
        }
        let ending = job.run();
        watching.close();
        drop(running);
        ending
    });
    progress::report_rejections(control.status());
    ending
}
