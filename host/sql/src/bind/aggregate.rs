//! Builds the operators of an aggregation.

use std::sync::Arc;
use std::time::Duration;

use weir_functions::Expr;
use weir_functions::aggregate::{Aggregate, AggregateKind};
use weir_plan::{
    AggregateCall, Aggregation, GroupAggregate, LocalAggregate, Operator, SessionAggregate, Slice, StateName,
    Window, WindowAggregate, WindowKind,
};
use weir_types::settings::Optimization;
use weir_types::state::tell_apart;
use weir_types::{Error, Result, TypeKind};

use super::Binder;
use super::grouping::position_or_push;
use super::window::window_columns;
use crate::rel::{Rel, RelColumn, Role};

#[derive(Clone, PartialEq)]
pub(super) struct BoundCall {
    pub aggregate: Aggregate,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
}

impl BoundCall {
    pub fn new(aggregate: Aggregate, args: Vec<Expr>) -> Self {
        Self { aggregate, args, distinct: false, filter: None }
    }

    pub fn check_retraction(&self, is_needed: bool) -> Result<()> {
        if is_needed && !self.aggregate.takes_retractions() {
            let name = self.aggregate.kind.name();
            return Err(Error::invalid(format_args!(
                "the rows of `{name}` are updated, and it cannot take a row back"
            ))
            .with_help("give the aggregate a `retract` method"));
        }
        Ok(())
    }

    pub fn picks_processing_time(&self, input: &Rel) -> bool {
        matches!(self.aggregate.kind, AggregateKind::Min | AggregateKind::Max)
            && self.args.iter().all(|arg| input.role_of(arg) == Role::ProcessingTime)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Expr> {
        self.args.iter().chain(&self.filter)
    }

    pub fn meaning(&self, input: &Rel) -> String {
        let args: Vec<_> = self.args.iter().map(|arg| input.meaning_of(arg)).collect();
        let args = if args.is_empty() { "*".to_owned() } else { args.join(", ") };
        let filter =
            self.filter.as_ref().map(|filter| format!(" FILTER (WHERE {})", input.meaning_of(filter)));
        let distinct = if self.distinct { "DISTINCT " } else { "" };
        format!("{}({distinct}{args}){}", self.aggregate.kind.name(), filter.unwrap_or_default())
    }
}

pub(super) struct GroupBy {
    pub keys: Vec<Expr>,
    /// The time's column, the windows over it, and its meaning.
    pub window: Option<(usize, Window, String)>,
    /// Whether the windows give updates. Their ends are then the first key, and they have no other columns.
    pub updates: bool,
    pub ttl: Option<Duration>,
}

/// What the aggregations of one GROUP BY have in common. Their inputs start with the slice, if there is a
/// window, and the keys.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub key_count: usize,
    /// The keys before this one choose a group's worker, apart from a slice.
    pub partition_end: usize,
    pub window: Option<(&'a Window, &'a str)>,
    pub expiry: Option<&'a Window>,
    pub ttl: Option<Duration>,
}

impl Binder<'_> {
    /// Gives the keys and the calls' results.
    pub(super) fn group_by(
        &self,
        input: &Arc<Rel>,
        keys: Vec<Expr>,
        calls: &[BoundCall],
    ) -> Result<Arc<Rel>> {
        self.aggregate(
            input,
            GroupBy { keys, window: None, updates: false, ttl: self.settings.state_ttl },
            calls,
        )
    }

    /// Gives the keys, the calls' results and, for a window, its start, end and time.
    pub(super) fn continuous_aggregate(
        &self,
        input: &Arc<Rel>,
        by: GroupBy,
        calls: &[BoundCall],
    ) -> Result<Arc<Rel>> {
        calls.iter().try_for_each(|call| call.check_retraction(input.updating))?;
        let time: Vec<_> = by.window.iter().map(|(time, ..)| input.column(*time)).collect();
        let window = by.window.as_ref().map(|(_, window, time)| (window, time.as_str()));
        let shape = Shape {
            key_count: time.len() + by.keys.len(),
            partition_end: time.len() + by.keys.len(),
            window: window.filter(|_| !by.updates),
            expiry: window.filter(|_| by.updates).map(|(window, _)| window),
            ttl: by.ttl.filter(|_| window.is_none()),
        };
        // The slice will take the time's place, so a call that reads the time gets a copy.
        let mut columns = by.keys;
        let mut place = |expr: &Expr| time.len() + position_or_push(&mut columns, expr.clone());
        let planned = calls.iter().map(|call| AggregateCall {
            aggregate: call.aggregate.clone(),
            arguments: call.args.iter().map(&mut place).collect(),
            filter: call.filter.as_ref().map(&mut place),
            meaning: call.meaning(input),
        });
        let mut planned: Vec<_> = planned.collect();
        tell_apart(planned.iter_mut().map(|call| &mut call.meaning));
        let mut rows = input.calc(Vec::new(), [time, columns].concat());
        if let Some((window, _)) = window.filter(|(window, _)| !is_open_session(window)) {
            rows = slice(Arc::new(rows), window);
        }
        if calls.iter().any(|call| call.distinct) {
            return self.with_distinct_calls(rows, &shape, planned, calls);
        }
        Ok(Arc::new(self.aggregation(Arc::new(rows), &shape, planned, "groups")))
    }

    /// One aggregation, in one phase or two. `noun` says what its state holds.
    pub(super) fn aggregation(
        &self,
        rows: Arc<Rel>,
        shape: &Shape,
        mut calls: Vec<AggregateCall>,
        noun: &str,
    ) -> Rel {
        let first_key = usize::from(shape.window.is_some());
        let key_columns = rows.columns[..shape.key_count]
            .iter()
            .map(|column| RelColumn::new(&column.meaning, column.ty.clone()));
        let key_columns: Vec<_> = key_columns.collect();
        let results = calls.iter().map(|call| RelColumn::new(&call.meaning, call.aggregate.result.clone()));
        let mut columns: Vec<_> = key_columns[first_key..].iter().cloned().chain(results).collect();
        let key_names: Vec<_> =
            key_columns[first_key..].iter().map(|column| column.meaning.as_str()).collect();
        let mut state = StateName {
            meaning: format!("{noun} by [{}]", key_names.join(", ")),
            auxiliary: noun != "groups",
            ttl: shape.ttl,
        };
        if let Some((window, time)) = shape.window {
            state.meaning += &format!(" in {window} on {time}");
            columns.extend(window_columns(window, time));
        }
        if rows.updating {
            // Outside windows, the operator keeps the values of MIN and MAX, sorted and one to an entry.
            for AggregateCall { aggregate, .. } in &mut calls {
                aggregate.retracts = shape.window.is_some() || !aggregate.keeps_best();
            }
            calls.push(AggregateCall {
                aggregate: Aggregate::count_rows(),
                arguments: Vec::new(),
                filter: None,
                meaning: "rows".into(),
            });
        }
        let (keys, partition) =
            (key_columns.iter().map(RelColumn::field).collect(), first_key..shape.partition_end);
        let (exchange, expiry) = (Vec::from_iter(partition.clone()), shape.expiry.cloned());
        let mut aggregation =
            Aggregation { keys, partition, calls, retracts: rows.updating, merges: false, expiry, state };
        let rel = match shape.window {
            Some((window, _)) if is_open_session(window) => {
                aggregation.keys.remove(0);
                aggregation.partition = 0..aggregation.keys.len();
                let sessions = SessionAggregate { aggregation, window: window.clone() };
                Rel::new(Operator::SessionAggregate(sessions), [rows], columns)
            }
            Some((window, _)) => {
                let input = self.local_phase(rows, &mut aggregation);
                let windows = WindowAggregate { aggregation, window: window.clone() };
                Rel { updating: false, ..Rel::new(Operator::WindowAggregate(windows), [input], columns) }
            }
            None => {
                let input = self.local_phase(rows, &mut aggregation);
                let rel =
                    Rel::new(Operator::GroupAggregate(GroupAggregate { aggregation }), [input], columns);
                Rel { updating: true, unique_key: Some((0..shape.key_count).collect()), ..rel }
            }
        };
        rel.exchanged_by(exchange)
    }

    /// The input of an aggregation, after a first phase if it can have one.
    pub(super) fn local_phase(&self, rows: Arc<Rel>, aggregation: &mut Aggregation) -> Arc<Rel> {
        let optimizer = &self.settings.optimizer;
        if !optimizer.uses(Optimization::LocalAggregation) || !aggregation.splits() {
            return rows;
        }
        let fields = aggregation.keys.iter().cloned().chain(aggregation.state_fields());
        let columns = fields.map(|field| RelColumn::new(field.name, field.ty)).collect();
        let adaptive = optimizer.uses(Optimization::LocalBypass);
        let local = LocalAggregate { aggregation: aggregation.clone(), adaptive, unnests: None };
        aggregation.merges = true;
        Arc::new(Rel { updating: false, ..Rel::new(Operator::LocalAggregate(local), [rows], columns) })
    }
}

/// Whether its rows come with their times, and the aggregation finds their sessions.
fn is_open_session(window: &Window) -> bool {
    window.kind == WindowKind::Session && !window.assigned
}

pub(super) fn slice(rows: Arc<Rel>, window: &Window) -> Rel {
    let mut columns = rows.columns.clone();
    columns[0] = RelColumn::new("slice", TypeKind::Timestamp(3).not_null());
    Rel::new(Operator::Slice(Slice { window: window.clone() }), [rows], columns)
}
