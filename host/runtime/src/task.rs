//! One node of the plan on one worker.

use std::sync::Arc;
use std::time::{Duration, Instant};

use weir_operators::{Clock, Input, Operator, Round, SourceOperator, Step};
use weir_plan::NodeId;
use weir_types::source::{Positions, ReaderContext};
use weir_types::time::Timestamp;
use weir_types::{Batch, ColumnBuilder, DeadLetter, Error, Rejection, Result};

use crate::Usage;
use crate::lookup::LookupTask;
use crate::protocol::{Event, Readers, RoundPlan, Snapshot, SourceReport, SourceTime, Watermark};
use crate::sink::SinkTask;
use crate::swap::{Current, changed};
use crate::worker::Local;

/// Rounds grow under load up to these, unless `table.exec.mini-batch.*` sets lower limits.
const ROUND_ROWS: usize = 16 * Batch::TARGET_ROWS;
const ROUND_TIME: Duration = Duration::from_millis(25);

pub(crate) struct Task {
    pub node: NodeId,
    work: Work,
    plugins: Current,
    pub input: Input,
    round: Round,
    /// Its tables, by their place in the plan and their number in the store.
    tables: Vec<(usize, usize)>,
    /// Whether it has finished the current round.
    pub done: bool,
    usage: Arc<Usage>,
    most_state_bytes: usize,
}

enum Work {
    Source(Box<SourceOperator>),
    Operator(Box<dyn Operator>),
    /// Waits for the stages below this level.
    DeadLetters(usize),
    Lookup(LookupTask),
    Sink(SinkTask),
}

/// What the sources of one worker may still read in a round.
pub(crate) struct Allowance {
    rows: usize,
    until: Instant,
    has_read: bool,
}

impl Allowance {
    pub fn new(round: &RoundPlan, local: &Local) -> Self {
        let settings = &local.shared.plan.settings;
        let limits = settings.mini_batch == Some(true);
        let rows = match round.readers {
            Readers::All => {
                settings.mini_batch_size.filter(|_| limits).map_or(ROUND_ROWS, |size| size.min(ROUND_ROWS))
            }
            Readers::Only(worker) => usize::from(worker == local.index),
            Readers::Nobody => 0,
        };
        let time =
            settings.mini_batch_latency.filter(|_| limits).map_or(ROUND_TIME, |time| time.min(ROUND_TIME));
        Self { rows, until: Instant::now() + time, has_read: false }
    }
}

impl Task {
    pub fn new(id: NodeId, level: usize, local: &Local) -> Result<Self> {
        let (plan, plugins) = (
            &local.shared.plan,
            Current::new(local.shared.first_version.clone(), local.shared.status.clone()),
        );
        let resources = plugins.resources();
        let (node, start) = (&plan.nodes[id], &local.shared.start);
        let work = match &node.operator {
            weir_plan::Operator::Source(source) => {
                let restored = start.sources.get(&id);
                let watermarks = restored.map(|source| source.split_watermarks.clone()).unwrap_or_default();
                let positions = restored.map(|source| source.positions.clone());
                let reader = resources.source(id)?.open(reader_context(id, source, positions, local))?;
                Work::Source(Box::new(SourceOperator::new(
                    source,
                    &node.fields,
                    reader,
                    watermarks,
                    &plugins,
                )?))
            }
            weir_plan::Operator::DeadLetters(_) => Work::DeadLetters(level),
            weir_plan::Operator::Lookup(join) => {
                Work::Lookup(LookupTask::start(join, resources.lookup(id)?, &plugins, local)?)
            }
            weir_plan::Operator::Sink(sink) => Work::Sink(SinkTask::start(sink, resources.sink(id)?, local)?),
            _ => Work::Operator(weir_operators::build(plan, node, &local.store, &plugins)?),
        };
        let mut tables = Vec::new();
        for (index, (_, description, stored)) in
            start.tables.iter().enumerate().filter(|(_, (node, ..))| *node == id)
        {
            let table = local
                .store
                .newest(&description.schema.name)
                .ok_or_else(|| Error::internal("an operator lacks a table of the plan"))?;
            if let Some((stored, from)) = stored.as_ref().zip(start.from.as_ref()) {
                local.store.restore(
                    table,
                    stored,
                    &from.storage,
                    (local.index, plan.settings.parallelism),
                )?;
            }
            tables.push((index, table));
        }
        let at = |time: i64| Clock { before: time, after: time };
        let (event_time, processing_time) =
            (at(start.watermarks[id]), at(start.processing_time.saturating_sub(1)));
        let round = Round {
            event_time,
            processing_time,
            keeps_dead_letters: plan.keeps_dead_letters(id),
            ..Round::default()
        };
        let (input, usage) = (Input::default(), local.shared.status.profile.node(id));
        let mut task =
            Self { node: id, work, plugins, input, round, tables, done: false, usage, most_state_bytes: 0 };
        // The leader would take a report without this source for one of a worker that has none of its splits.
        task.report(local);
        Ok(task)
    }

    /// `watermark` is that of the node's input, once this round's rows are in.
    pub fn begin(&mut self, plan: &RoundPlan, watermark: i64, local: &Local) -> Result<()> {
        if plan.version != self.plugins.number() {
            self.swap(plan.version, local)?;
        }
        let advance = |clock: &mut Clock, time: i64| {
            *clock = Clock { before: clock.after, after: clock.after.max(time) }
        };
        advance(&mut self.round.event_time, watermark);
        advance(&mut self.round.processing_time, if plan.input_ended { i64::MAX } else { plan.now - 1 });
        self.round.context.now = plan.now;
        self.round.ends_in_checkpoint = plan.barrier.is_some();
        self.round.context.watermark =
            Some(self.round.event_time.before).filter(|time| ![i64::MIN, i64::MAX].contains(time));
        (self.done, self.input.complete) = (false, false);
        if let (Work::DeadLetters(_), Some(barrier), 0) = (&self.work, &plan.barrier, local.index) {
            local
                .letters
                .borrow_mut()
                .entry(plan.number)
                .or_default()
                .extend(barrier.letters.iter().cloned());
        }
        if let (Work::Source(source), Some(positions)) = (&mut self.work, plan.acknowledged.get(&self.node)) {
            source.reader().acknowledge(positions);
        }
        Ok(())
    }

    fn swap(&mut self, version: u64, local: &Local) -> Result<()> {
        let (old, id) = (self.plugins.advance(local.shared.versions.get(version)?), self.node);
        let new = self.plugins.resources();
        match (&mut self.work, &local.shared.plan.nodes[id].operator) {
            (Work::Source(operator), weir_plan::Operator::Source(plan)) if !operator.progress().finished => {
                let Some(source) = changed(old.source(id), new.source(id))? else { return Ok(()) };
                operator.replace_reader(|own| {
                    let restored = local.shared.start.sources.get(&id).map(|source| source.positions.clone());
                    let positions = restored.into_iter().flatten().chain(own.clone()).collect();
                    source.open(reader_context(id, plan, Some(positions), local))
                })?;
            }
            (Work::Lookup(task), _) => {
                changed(old.lookup(id), new.lookup(id))?.into_iter().for_each(|new| task.swap(new))
            }
            (Work::Sink(task), _) => task.next_version = changed(old.sink(id), new.sink(id))?,
            _ => {}
        }
        Ok(())
    }

    pub fn is_source(&self) -> bool {
        matches!(self.work, Work::Source(_))
    }

    pub fn poll(&mut self, plan: &RoundPlan, allowance: &mut Allowance, local: &Local) -> Result<Step> {
        let usage = self.usage.clone();
        let step = usage.timed(|| self.work(plan, allowance, local))?;
        if let Step::Emit(batch) = &step {
            usage.rows_out.add(batch.len());
            usage.show(batch);
        } else if self.done {
            let bytes: usize = self.tables.iter().map(|(_, table)| local.store.table_bytes(*table)).sum();
            usage.state_bytes.add(bytes.saturating_sub(self.most_state_bytes));
            self.most_state_bytes = self.most_state_bytes.max(bytes);
        }
        Ok(step)
    }

    pub fn give(&mut self, port: usize, batch: Batch) {
        self.usage.rows_in.add(batch.len());
        if let Work::Sink(_) = self.work {
            self.usage.show(&batch);
        }
        self.input.batches.push_back((port, batch));
    }

    fn work(&mut self, plan: &RoundPlan, allowance: &mut Allowance, local: &Local) -> Result<Step> {
        let step = match &mut self.work {
            Work::Operator(operator) => operator.poll(&mut self.input, &mut self.round)?,
            Work::DeadLetters(level) => dead_letters(*level, plan, local)?,
            Work::Lookup(lookup) => lookup.poll(&mut self.input, &mut self.round)?,
            Work::Sink(sink) => {
                if local.shared.replay.is_some() {
                    self.input.batches.clear();
                }
                let step = sink.poll(&mut self.input, plan, &mut self.round)?;
                sink.note_blocked(!self.input.batches.is_empty(), &self.usage);
                step
            }
            Work::Source(source)
                if allowance.rows == 0 || (allowance.has_read && Instant::now() > allowance.until) =>
            {
                source.discover()?;
                // It may have more, and nothing else would say so.
                local.readable.raise();
                Step::Done
            }
            Work::Source(source) => {
                let slowest_busy = plan.sources[&self.node].slowest_busy;
                let batch =
                    source.read(allowance.rows.min(Batch::TARGET_ROWS), slowest_busy, &mut self.round)?;
                batch.map_or(Step::Done, |batch| {
                    allowance.rows = allowance.rows.saturating_sub(batch.len().max(1));
                    allowance.has_read = true;
                    local.shared.status.counters.rows_read.add(batch.len());
                    Step::Emit(batch)
                })
            }
        };
        self.round.context.failures.drain(..).for_each(|letter| local.shared.status.record(&letter));
        for letter in self.round.dead_letters.drain(..) {
            local.shared.status.record(&letter);
            self.usage.late_rows.add(usize::from(letter.rejection == Rejection::Late));
            if self.round.keeps_dead_letters {
                local.letters.borrow_mut().entry(plan.number).or_default().push(letter);
            }
        }
        if matches!(step, Step::Done) {
            self.done = true;
            self.report(local);
            self.snapshot(plan, local)?;
        }
        Ok(step)
    }

    fn snapshot(&mut self, plan: &RoundPlan, local: &Local) -> Result<()> {
        let Some(barrier) = &plan.barrier else { return Ok(()) };
        let (node, watermark) = (self.node, self.round.event_time.after);
        let mut snapshot = Snapshot {
            node,
            time: plan.now,
            input_ended: plan.input_ended,
            watermark,
            ..Snapshot::default()
        };
        match &mut self.work {
            Work::Source(source) => {
                (snapshot.positions, snapshot.split_watermarks) =
                    (source.positions(), source.split_watermarks())
            }
            Work::Sink(sink) => snapshot.chunks = std::mem::take(&mut sink.chunks),
            Work::Operator(_) | Work::Lookup(_) | Work::DeadLetters(_) => {}
        }
        for &(index, table) in self.tables.iter().filter(|_| local.shared.folder.is_some()) {
            snapshot
                .journals
                .push((index, local.store.snapshot(table, barrier.whole_tables.contains(&index))?));
        }
        local.shared.send(Event::Snapshot(Box::new(snapshot)));
        Ok(())
    }

    /// Notes what the leader must know after a round.
    fn report(&mut self, local: &Local) {
        let timer = match &mut self.work {
            Work::Operator(operator) => operator.next_timer(),
            Work::Lookup(_) | Work::Sink(_) | Work::DeadLetters(_) => None,
            Work::Source(source) => {
                let progress = source.progress();
                let watermark = match &progress.holding {
                    _ if progress.finished => Watermark { time: i64::MAX, idle: true },
                    Some((time, _)) => Watermark { time: *time, idle: false },
                    None => Watermark { time: progress.highest.unwrap_or(i64::MIN), idle: true },
                };
                let report = SourceReport {
                    time: SourceTime { watermark, slowest_busy: progress.slowest_busy },
                    holder: progress.holding.map(|(_, split)| split).filter(|split| !split.is_empty()),
                    started: progress.started,
                    finished: progress.finished,
                    lag: source.reader().lag(),
                };
                local.sources.borrow_mut().insert(self.node, report);
                progress.next_timer
            }
        };
        match timer {
            Some(time) => local.timers.borrow_mut().insert(self.node, time),
            None => local.timers.borrow_mut().remove(&self.node),
        };
    }
}

fn reader_context(
    id: NodeId,
    source: &weir_plan::Source,
    restored: Option<Positions>,
    local: &Local,
) -> ReaderContext {
    ReaderContext {
        worker: local.index,
        workers: local.shared.plan.settings.parallelism,
        projection: source.projection.clone(),
        restored: restored.map(Into::into),
        commits: local.shared.replay.is_none() && local.shared.plan.commits_positions(id),
        waker: local.readable.waker(),
    }
}

/// A round's letters go out in that round, so a checkpoint has them if it has passed their records.
fn dead_letters(level: usize, plan: &RoundPlan, local: &Local) -> Result<Step> {
    let Some(letters) = local.letters.borrow_mut().remove(&plan.number) else {
        let is_complete = local.finished_rounds.borrow()[..level].iter().all(|rounds| *rounds > plan.number);
        return Ok(if is_complete { Step::Done } else { Step::Wait });
    };
    let mut columns = DeadLetter::fields().map(|field| ColumnBuilder::new(&field.ty.kind));
    for letter in &letters {
        let parts = [
            letter.rejection.name().as_bytes(),
            letter.origin.as_bytes(),
            letter.reason.as_bytes(),
            &letter.payload,
        ];
        columns.iter_mut().zip(parts).for_each(|(column, bytes)| column.push_bytes(bytes));
        columns[parts.len()].push_timestamp(Timestamp::from_millis(plan.now));
    }
    Ok(Step::Emit(Batch::new(ColumnBuilder::finish_all(&mut columns)?, letters.len())))
}
