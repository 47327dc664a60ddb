//! Measures a job for its server, and holds its process to its memory cap.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use weir_plan::{Node, NodeId, Operator, Plan};
use weir_runtime::{CheckpointStatus, Control, SourceStatus};
use weir_session::PluginUsage;
use weir_types::time::now_millis;
use weir_types::{ByteSize, Error, Rejection, Result};

use crate::api;
use crate::jobs::protocol::{Progress, Report};

const TICK: Duration = Duration::from_millis(100);
const TICKS_A_REPORT: u32 = 10;

pub(super) struct Meter {
    plan: Arc<Plan>,
    control: Control,
    cap: Option<ByteSize>,
    system: System,
    /// The last report, when it was made, and the CPU time and each operator's time up to then.
    last: Progress,
    reported_at: Instant,
    cpu_time: Duration,
    times: Vec<Duration>,
    /// Since then: the ticks, and for each operator the sum of its blocked workers at each.
    ticks: u32,
    blocked: Vec<usize>,
}

impl Meter {
    pub fn new(plan: Arc<Plan>, control: Control, cap: Option<ByteSize>) -> Result<Self> {
        let operators = plan.nodes.iter().enumerate().map(|(id, node)| describe(&plan, id, node)).collect();
        let mut last = Progress { operators, ..Progress::default() };
        last.totals.running_since = Some(now_millis());
        last.checkpoints.interval_millis =
            plan.settings.recovery.checkpoint_interval().map(|time| time.as_millis() as u64);
        let (times, blocked) = (vec![Duration::ZERO; plan.nodes.len()], vec![0; plan.nodes.len()]);
        let (system, reported_at, cpu_time) =
            (System::new().map_err(Error::external)?, Instant::now(), Duration::ZERO);
        let mut meter =
            Self { plan, control, cap, system, last, reported_at, cpu_time, times, ticks: 0, blocked };
        meter.report();
        Ok(meter)
    }

    pub fn watch(meter: &Mutex<Self>) {
        loop {
            std::thread::sleep(TICK);
            meter.lock().tick();
        }
    }

    fn tick(&mut self) {
        if let Some(cap) = self.cap.filter(|cap| resident(&mut self.system).0 > cap.0 as u64) {
            let error = Error::external(format_args!("the job needs more than its memory cap of {cap}"));
            let help = "lower 'weir.state.memory', so that state spills sooner, or raise the cap";
            super::end(&Report::Ended(Err(error.with_help(help))));
        }
        self.ticks += 1;
        let status = self.control.status();
        for (id, blocked) in self.blocked.iter_mut().enumerate() {
            *blocked += status.profile.node(id).blocked.load(Ordering::Relaxed);
        }
        let has_just_started =
            self.last.checkpoints.completed == 0 && status.checkpoints.load(Ordering::Relaxed) > 0;
        if self.ticks >= TICKS_A_REPORT || has_just_started {
            self.report();
        }
    }

    pub fn report(&mut self) {
        let seconds =
            std::mem::replace(&mut self.reported_at, Instant::now()).elapsed().max(TICK).as_secs_f64();
        let (status, workers) = (self.control.status(), self.plan.settings.parallelism as f64);
        // Returns the rate.
        let advance = |count: &mut u64, now: u64| (now - std::mem::replace(count, now)) as f64 / seconds;
        let share = |time: &mut Duration, now: Duration| {
            now.saturating_sub(std::mem::replace(time, now)).as_secs_f64() / seconds
        };

        let (sources, sinks, ticks) =
            (status.sources(), status.profile.sinks(), std::mem::take(&mut self.ticks).max(1));
        for (id, operator) in self.last.operators.iter_mut().enumerate() {
            let usage = status.profile.node(id);
            operator.in_per_second = advance(&mut operator.rows_in, usage.rows_in.get());
            operator.out_per_second = advance(&mut operator.rows_out, usage.rows_out.get());
            operator.busy = (share(&mut self.times[id], usage.time()) / workers).min(1.0);
            operator.blocked = std::mem::take(&mut self.blocked[id]) as f64 / f64::from(ticks) / workers;
            (operator.state_bytes, operator.late_rows) = (usage.state_bytes.get(), usage.late_rows.get());
            let SourceStatus { watermark, held_by, lag, .. } = sources.get(&id).cloned().unwrap_or_default();
            (operator.watermark, operator.lag, operator.held_by) =
                (watermark, lag, held_by.map(|(split, _)| split));
            if let Operator::Sink(sink) = &self.plan.nodes[id].operator {
                operator.counts =
                    sinks.get(sink.name()).map(|metrics| metrics.counts().clone()).unwrap_or_default();
            }
        }

        let (totals, (memory, cpu_time), outbox) =
            (&mut self.last.totals, resident(&mut self.system), status.outbox());
        totals.read_per_second = advance(&mut totals.rows_read, status.counters.rows_read.get());
        totals.written_per_second = advance(&mut totals.rows_written, status.counters.rows_written.get());
        totals.lag = sources.values().filter_map(|source| source.lag).reduce(u64::saturating_add);
        totals.watermark = sources.values().filter_map(|source| source.watermark).min();
        (totals.cores, totals.memory_bytes) = (share(&mut self.cpu_time, cpu_time), memory);
        (totals.outbox_bytes, totals.outbox_since) = (outbox.0 as u64, outbox.1);
        totals.dead_letters =
            Rejection::ALL.map(|kind| (kind.name().to_owned(), status.counters.rejected(kind).get())).into();

        let checkpoints = &mut self.last.checkpoints;
        checkpoints.completed = status.checkpoints.load(Ordering::Relaxed);
        checkpoints.failed = status.failed_checkpoints.get();
        checkpoints.in_progress = status.checkpointing.load(Ordering::Relaxed);
        checkpoints.recent = status.recent_checkpoints.lock().iter().map(checkpoint).collect();
        self.last.plugins = PluginUsage::all().into_iter().map(plugin).collect();

        let letters = Vec::from(std::mem::take(&mut *status.recent_letters.lock()));
        if !letters.is_empty() {
            super::report(&Report::Letters(letters));
        }
        super::report(&Report::Progress(Box::new(self.last.clone())));
    }
}

/// This process's resident bytes, and its CPU time.
fn resident(system: &mut System) -> (u64, Duration) {
    let (pid, wanted) =
        (Pid::from_u32(std::process::id()), ProcessRefreshKind::nothing().with_memory().with_cpu());
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted.without_tasks());
    let own = system.process(pid);
    own.map(|own| (own.memory(), Duration::from_millis(own.accumulated_cpu_time()))).unwrap_or_default()
}

fn describe(plan: &Plan, id: NodeId, node: &Node) -> api::Operator {
    let (description, table) = (plan.describe(node), node.operator.outside_table());
    let input = |edge: &weir_plan::Edge| api::Input { from: edge.from, exchanged: edge.exchange.is_some() };
    api::Operator {
        id,
        kind: description.split([' ', ',']).next().unwrap_or_default().to_owned(),
        description,
        table: table.map(|table| table.name.clone()),
        connector: table.map(|table| table.connector().to_owned()),
        inputs: node.inputs.iter().map(input).collect(),
        ..api::Operator::default()
    }
}

fn checkpoint(status: &CheckpointStatus) -> api::Checkpoint {
    let CheckpointStatus { id, completed_at, duration, new_bytes, full_bytes } = *status;
    api::Checkpoint {
        id,
        completed_at,
        millis: duration.as_millis() as u64,
        bytes: new_bytes as u64,
        full_bytes: full_bytes as u64,
    }
}

fn plugin((name, usage): (String, Arc<PluginUsage>)) -> api::PluginUsage {
    api::PluginUsage {
        name,
        calls: usage.calls.get(),
        seconds: usage.nanos.get() as f64 / 1e9,
        errors: usage.errors.get(),
    }
}
