//! Where a job starts from: nothing, its last checkpoint, or a savepoint.

use std::collections::BTreeMap;

use weir_plan::{NodeId, Operator, Plan};
use weir_state::{Checkpoint, Manifest, SinkState, SourceState, Storage, TableState};
use weir_types::{Error, Result};

use crate::StatePlan;

/// The job's own subfolder of the checkpoint folder, if the user has named one.
pub fn job_storage(plan: &Plan) -> Result<Option<Storage>> {
    let (settings, recovery) = (&plan.settings, &plan.settings.recovery);
    let name = recovery.job_id.as_deref().or(settings.job_name.as_deref()).unwrap_or("job");
    let open = |folder: &String| Ok(Storage::open(folder, &recovery.s3)?.subfolder(name));
    recovery.folder.as_ref().map(open).transpose()
}

/// What the job would start from, and whether that is a savepoint.
pub fn find_start(plan: &Plan, own: Option<&Storage>) -> Result<Option<(Checkpoint, bool)>> {
    let recovery = &plan.settings.recovery;
    let latest = own.map(Checkpoint::latest).transpose()?.flatten();
    let Some(location) = &recovery.start_from else { return Ok(latest.map(|latest| (latest, false))) };
    // The setting tends to stay in a script, and must not undo all progress since.
    match (
        Checkpoint::savepoint(&Storage::open(location.trim_end_matches("/_metadata"), &recovery.s3)?)?,
        latest,
    ) {
        (Some(savepoint), Some(latest)) if latest.manifest.savepoint == savepoint.manifest.savepoint => {
            Ok(Some((latest, false)))
        }
        (None, Some(latest)) if latest.manifest.savepoint_location.as_ref() == Some(location) => {
            Ok(Some((latest, false)))
        }
        (Some(savepoint), _) => Ok(Some((with_time_open(savepoint), true))),
        (None, _) => Err(Error::invalid(format_args!("there is no savepoint in {location}")).with_help(
            "a job writes one when it is stopped, if 'execution.checkpointing.savepoint-dir' is set",
        )),
    }
}

/// A drained job's watermarks are at the end of time, where every new row would be late. As in Flink, they start over.
fn with_time_open(mut savepoint: Checkpoint) -> Checkpoint {
    savepoint.manifest.rewind_time(|watermark| watermark == i64::MAX);
    savepoint
}

/// The state that a run begins with, arranged by the plan's nodes.
pub(crate) struct Start {
    pub from: Option<Checkpoint>,
    pub is_savepoint: bool,
    pub sources: BTreeMap<NodeId, SourceState>,
    /// In the order of [`Plan::state`], each with what is stored for it.
    pub tables: Vec<(NodeId, weir_types::state::StateDescription, Option<TableState>)>,
    pub sinks: BTreeMap<NodeId, SinkState>,
    /// For each node.
    pub watermarks: Vec<i64>,
    pub processing_time: i64,
}

impl Start {
    pub fn new(plan: &Plan, from: Option<(Checkpoint, bool)>) -> Result<Self> {
        let (from, is_savepoint) =
            from.map_or((None, false), |(from, is_savepoint)| (Some(from), is_savepoint));
        let nothing = Manifest { time: i64::MIN, ..Manifest::default() };
        let stored = from.as_ref().map_or(&nothing, |from| &from.manifest);
        let matched = StatePlan::new(plan, stored);
        matched.check()?;
        let sources: BTreeMap<_, _> =
            matched.sources.iter().map(|(&id, &old)| (id, stored.sources[old].clone())).collect();
        let kept = |index| matched.tables.get(&index).map(|&old| stored.tables[old].clone());
        let tables: Vec<_> = plan
            .state()
            .into_iter()
            .enumerate()
            .map(|(index, (id, description))| (id, description, kept(index)))
            .collect();

        let sink = |(id, sink): (NodeId, &weir_plan::Sink)| {
            let old = matched.sinks.get(&id).map(|&old| &stored.sinks[old]);
            // Under an old lineage, a marker that another run has left would make new rows look delivered.
            let continued = old.filter(|_| !is_savepoint && !plan.settings.recovery.resend_outbox);
            let state = SinkState {
                identity: sink.identity.clone(),
                table: sink.name().to_owned(),
                derivation: plan.sink_derivation(id),
                fields: plan.input_fields(&plan.nodes[id]).to_vec(),
                lineage: continued
                    .map_or_else(|| uuid::Uuid::new_v4().simple().to_string(), |old| old.lineage.clone()),
                committed: continued.map_or(0, |old| old.committed),
                outbox: old.map(|old| old.outbox.clone()).unwrap_or_default(),
            };
            (id, state)
        };
        let (sinks, watermarks) = (plan.sinks().map(sink).collect(), watermarks(plan, &sources, &tables));
        Ok(Self { processing_time: stored.time, sources, tables, sinks, watermarks, from, is_savepoint })
    }

    pub fn warn_of_changes(&self, plan: &Plan) {
        if let Some(from) = self.from.as_ref().filter(|from| !from.manifest.sources.is_empty()) {
            StatePlan::new(plan, &from.manifest).warn_of_changes();
        }
        for (id, source) in plan.sources() {
            let first = self.sources.get(&id).and_then(|stored| stored.startup.as_ref());
            if first.is_some_and(|first| source.startup() != *first) {
                log::warn!(
                    "the 'scan.startup.*' options of `{}` have changed, but it goes on from its stored position; \
                     `weir state seek` moves it",
                    source.table.name
                );
            }
        }
    }
}

/// A window's watermark must not go back, as it would with a new source, or its windows would fire twice.
fn watermarks<T>(
    plan: &Plan,
    sources: &BTreeMap<NodeId, SourceState>,
    tables: &[(NodeId, T, Option<TableState>)],
) -> Vec<i64> {
    let mut watermarks = vec![i64::MIN; plan.nodes.len()];
    for (id, stored) in tables.iter().filter_map(|(id, _, stored)| Some((*id, stored.as_ref()?))) {
        if plan.nodes[id].operator.resumes_watermark() {
            watermarks[id] = stored.watermark;
        }
        let is_slice = |id: &NodeId| matches!(plan.nodes[*id].operator, Operator::Slice(_));
        let feeds =
            |node: &weir_plan::Node| matches!(node.operator, Operator::LocalAggregate(_) | Operator::Calc(_));
        plan.upstream(id, feeds)
            .into_iter()
            .filter(is_slice)
            .for_each(|slice| watermarks[slice] = watermarks[slice].max(stored.watermark));
    }
    for (id, node) in plan.nodes.iter().enumerate() {
        let inputs =
            node.inputs.iter().map(|edge| plan.output_watermark(edge.from, watermarks[edge.from])).min();
        watermarks[id] = watermarks[id]
            .max(inputs.or(sources.get(&id).map(|source| source.watermark)).unwrap_or(i64::MIN));
    }
    watermarks
}
