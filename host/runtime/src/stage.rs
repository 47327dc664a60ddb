//! The nodes that are the same number of exchanges from the sources, run as one Timely operator.
//!
//! Inside a stage, batches pass through plain queues, and the last node that can work goes first. So a batch
//! goes all the way through while it is in cache, and no queue holds more than one.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use timely::dataflow::channels::pact::{DistributorPact, Pipeline};
use timely::dataflow::channels::pushers::Output;
use timely::dataflow::operators::Capability;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::dataflow::{Scope, Stream};
use timely::progress::frontier::MutableAntichain;
use timely::scheduling::Activator;
use weir_operators::Step;
use weir_plan::{NodeId, Operator, Plan};
use weir_types::{Batch, Result};

use crate::exchange::{self, ByAddress, Outlet, Packet, Receipts};
use crate::protocol::{RoundPlan, Watermark};
use crate::task::{Allowance, Task};
use crate::worker::Local;

/// How long a stage works before Timely gets to run the others, and the leader to open rounds.
const TIME_SLICE: Duration = Duration::from_millis(2);

/// Each node's stage. Dead letters come after all other nodes, which is where they come from.
fn levels(plan: &Plan) -> Vec<usize> {
    let assign = |dead_letters: usize| {
        let mut levels: Vec<usize> = Vec::new();
        for node in &plan.nodes {
            let below =
                node.inputs.iter().map(|edge| levels[edge.from] + usize::from(edge.exchange.is_some())).max();
            levels.push(if matches!(node.operator, Operator::DeadLetters(_)) {
                dead_letters
            } else {
                below.unwrap_or(0)
            });
        }
        levels
    };
    assign(assign(0).into_iter().max().map_or(0, |last| last + 1))
}

struct Stage {
    local: Rc<Local>,
    level: usize,
    /// In the plan's order.
    slots: Vec<Slot>,
    inlets: Vec<Inlet>,
    outlets: Vec<(Outlet, Output<u64, Packet>)>,
    /// For the current round: one for each outlet, and one that shows the leader the stage's progress.
    capabilities: Vec<Capability<u64>>,
    /// The current round first.
    rounds: VecDeque<Rc<RoundPlan>>,
    /// Present once the current round has begun.
    allowance: Option<Allowance>,
    /// Of every node's input. They follow from the sources', so each stage works them out for itself.
    watermarks: Vec<Watermark>,
}

/// A task and its wiring. Indices are into the stage's lists.
struct Slot {
    task: Task,
    producers: Vec<usize>,
    inlets: Vec<usize>,
    /// Each with the number of the input that it gets the batches on.
    consumers: Vec<(usize, usize)>,
    outlets: Vec<usize>,
}

/// The receiving end of an edge from another stage.
struct Inlet {
    port: usize,
    packets: BTreeMap<u64, VecDeque<Packet>>,
    receipts: Receipts,
    /// The first round of which more may come.
    frontier: u64,
}

/// A stream that carries nothing, and whose frontier is a stage's.
type Progress<'scope> = Stream<'scope, u64, Vec<()>>;

/// Each stage's tasks. They are made before the dataflow, which Timely cannot leave half built.
pub(crate) fn tasks(local: &Local) -> Result<Vec<Vec<Task>>> {
    let mut stages = Vec::new();
    for (node, level) in levels(&local.shared.plan).into_iter().enumerate() {
        stages.resize_with(stages.len().max(level + 1), Vec::new);
        stages[level].push(Task::new(node, level, local)?);
    }
    Ok(stages)
}

pub(crate) fn build_all<'scope>(
    scope: Scope<'scope, u64>,
    rounds: Stream<'scope, u64, Vec<RoundPlan>>,
    stages: Vec<Vec<Task>>,
    local: &Rc<Local>,
) -> (Vec<Activator>, Vec<Progress<'scope>>) {
    let plan = &local.shared.plan;
    // By the node that an edge leads to, and its input's number.
    let mut edges = BTreeMap::new();
    let (mut activators, mut progress) = (Vec::new(), Vec::new());
    for (level, tasks) in stages.into_iter().enumerate() {
        let mut builder = OperatorBuilder::new(format!("stage {level}"), scope);
        let address = builder.operator_info().address;
        let nodes: Vec<NodeId> = tasks.iter().map(|task| task.node).collect();
        let slot_of = |node: NodeId| nodes.binary_search(&node).ok();
        let mut round_input = builder.new_input(rounds.clone(), Pipeline);
        let (mut slots, mut inputs, mut inlets, mut outlets) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for task in tasks {
            let node = task.node;
            let producers = plan.nodes[node].inputs.iter().filter_map(|edge| slot_of(edge.from)).collect();
            let mut slot =
                Slot { task, producers, inlets: Vec::new(), consumers: Vec::new(), outlets: Vec::new() };
            for port in 0..plan.nodes[node].inputs.len() {
                if let Some((stream, receipts)) = edges.remove(&(node, port)) {
                    slot.inlets.push(inlets.len());
                    inputs.push(builder.new_input(stream, DistributorPact(|_| ByAddress)));
                    inlets.push(Inlet { port, packets: BTreeMap::new(), receipts, frontier: 0 });
                }
            }
            for (reader, ports) in
                plan.nodes.iter().map(|reader| reader.inputs.iter().enumerate()).enumerate()
            {
                for (port, edge) in ports.filter(|(_, edge)| edge.from == node) {
                    if let Some(consumer) = slot_of(reader) {
                        slot.consumers.push((consumer, port));
                        continue;
                    }
                    let (outlet, receipts) =
                        exchange::edge(scope.worker(), address.clone(), edge.exchange.clone());
                    let (output, stream) = builder.new_output();
                    slot.outlets.push(outlets.len());
                    outlets.push((outlet, output));
                    edges.insert((reader, port), (stream, receipts));
                }
            }
            slots.push(slot);
        }
        progress.push(builder.new_output().1);
        let activator = scope.activator_for(address);
        activators.push(activator.clone());
        let (local, watermarks) =
            (local.clone(), local.shared.start.watermarks.iter().copied().map(Watermark::at).collect());
        local.finished_rounds.borrow_mut().push(0);
        builder.build(|capabilities| {
            let mut stage = Stage {
                local,
                level,
                slots,
                inlets,
                outlets,
                capabilities,
                rounds: VecDeque::new(),
                allowance: None,
                watermarks,
            };
            move |frontiers: &[MutableAntichain<u64>]| {
                round_input.for_each(|_, rounds| stage.rounds.extend(rounds.drain(..).map(Rc::new)));
                for ((input, inlet), frontier) in
                    inputs.iter_mut().zip(&mut stage.inlets).zip(&frontiers[1..])
                {
                    input.for_each(|stamp, packet| {
                        let round = stamp.least().copied().unwrap_or_default();
                        inlet.packets.entry(round).or_default().push_back(std::mem::take(packet));
                    });
                    inlet.frontier = frontier.frontier().first().copied().unwrap_or(u64::MAX);
                }
                match stage.work() {
                    Ok(Outcome::OutOfTime) => activator.activate(),
                    Ok(Outcome::Waiting) if stage.rounds.is_empty() && frontiers[0].is_empty() => {
                        stage.capabilities.clear()
                    }
                    Ok(Outcome::Waiting) => {}
                    Err(error) => stage.local.shared.fail(error),
                }
            }
        });
    }
    (activators, progress)
}

enum Outcome {
    Waiting,
    OutOfTime,
}

impl Stage {
    fn work(&mut self) -> Result<Outcome> {
        let deadline = Instant::now() + TIME_SLICE;
        while let Some(round) = self.rounds.front().filter(|_| !self.local.shared.is_aborted()).cloned() {
            let mut allowance = self.allowance.take().map_or_else(|| self.begin(&round), Ok)?;
            while !self.slots.iter().all(|slot| slot.task.done) {
                let outcome = match self.step(&round, &mut allowance)? {
                    false => Outcome::Waiting,
                    true if Instant::now() > deadline => Outcome::OutOfTime,
                    true => continue,
                };
                self.allowance = Some(allowance);
                return Ok(outcome);
            }
            self.finish(&round);
        }
        Ok(Outcome::Waiting)
    }

    fn begin(&mut self, round: &RoundPlan) -> Result<Allowance> {
        let plan = &self.local.shared.plan;
        for (id, node) in plan.nodes.iter().enumerate() {
            let (earlier, [own, ..]) = self.watermarks.split_at_mut(id) else { continue };
            match round.sources.get(&id) {
                Some(source) => *own = source.watermark,
                None => own.advance(node.inputs.iter().map(|edge| {
                    let Watermark { time, idle } = earlier[edge.from];
                    Watermark { time: plan.output_watermark(edge.from, time), idle }
                })),
            }
        }
        for Slot { task, .. } in &mut self.slots {
            task.begin(round, self.watermarks[task.node].time, &self.local)?;
        }
        if self.slots.iter().any(|slot| slot.task.is_source()) {
            self.local.readable.take();
            self.local.next_read.set(round.number + 1);
            self.local.store.set_time(round.now)?;
        }
        Ok(Allowance::new(round, &self.local))
    }

    fn finish(&mut self, round: &RoundPlan) {
        self.local.finished_rounds.borrow_mut()[self.level] = round.number + 1;
        if self.local.shared.plan.settings.dead_letter_table.is_some() {
            self.local.unblocked.raise();
        }
        self.inlets.iter_mut().for_each(|inlet| _ = inlet.packets.remove(&round.number));
        self.capabilities.iter_mut().for_each(|capability| capability.downgrade(&(round.number + 1)));
        self.rounds.pop_front();
    }

    /// Lets one task work, and returns whether any could.
    fn step(&mut self, round: &RoundPlan, allowance: &mut Allowance) -> Result<bool> {
        let is_source = |index: &usize| self.slots[*index].task.is_source();
        let (mut sources, others): (Vec<_>, Vec<_>) = (0..self.slots.len()).rev().partition(is_source);
        // Sources take turns to be first, or one with a backlog would use up every round.
        let first = (round.number % sources.len().max(1) as u64) as usize;
        sources.rotate_left(first);
        for index in others.into_iter().chain(sources) {
            if self.slots[index].task.done || !self.has_room(index) {
                continue;
            }
            self.feed(index, round.number);
            let task = &mut self.slots[index].task;
            let waiting = task.input.batches.len();
            match task.poll(round, allowance, &self.local)? {
                Step::Emit(batch) => self.emit(index, &batch)?,
                Step::Wait if task.input.batches.len() == waiting => continue,
                Step::Wait | Step::Done => {}
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn has_room(&mut self, index: usize) -> bool {
        let slot = &self.slots[index];
        slot.consumers.iter().all(|&(consumer, _)| self.slots[consumer].task.input.batches.is_empty())
            && slot.outlets.iter().all(|&outlet| self.outlets[outlet].0.has_credit())
    }

    /// Gives a task the next packet from another stage, and tells it whether its input is complete.
    fn feed(&mut self, index: usize, round: u64) {
        let mut complete = self.slots[index].producers.iter().all(|&producer| self.slots[producer].task.done);
        let Slot { task, inlets, .. } = &mut self.slots[index];
        for &inlet in inlets.iter() {
            let inlet = &mut self.inlets[inlet];
            if let Some(packets) = inlet.packets.get_mut(&round) {
                if let Some(packet) = packets.pop_front_if(|_| task.input.batches.is_empty()) {
                    task.give(inlet.port, inlet.receipts.take_up(packet));
                }
                complete &= packets.is_empty();
            }
            complete &= inlet.frontier > round;
        }
        task.input.complete = complete;
    }

    fn emit(&mut self, index: usize, batch: &Batch) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        for (consumer, port) in self.slots[index].consumers.clone() {
            self.slots[consumer].task.give(port, batch.clone());
        }
        for &number in &self.slots[index].outlets {
            let (outlet, output) = &mut self.outlets[number];
            let mut session = output.activate();
            outlet
                .split(batch)?
                .iter_mut()
                .for_each(|packet| session.give(&self.capabilities[number], packet));
        }
        Ok(())
    }
}
