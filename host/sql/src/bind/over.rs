//! Calls with `OVER`.

use std::sync::Arc;

use sqlparser::ast::{
    self, NamedWindowDefinition, NamedWindowExpr, WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType,
};
use weir_functions::Expr;
use weir_functions::aggregate::Aggregate;
use weir_plan::{AggregateCall, Aggregation, Frame, Operator, Over, OverValues, SortOrder, StateName, Time};
use weir_types::state::tell_apart;
use weir_types::{Error, Field, Result, TypeKind};

use super::Binder;
use super::aggregate::BoundCall;
use super::call::argument_list;
use super::deferred::Pending;
use super::expr::ExprBinder;
use super::order::{ascending_time, order_meaning, sort_order};
use crate::ast::At;
use crate::rel::{Rel, RelColumn};

#[derive(Clone, PartialEq)]
pub(super) struct OverWindow {
    pub partition: Vec<Expr>,
    pub order: Vec<(Expr, SortOrder)>,
    pub frame: Frame,
    /// How many rows a frame reaches forward. `None` is to the last that ties with its own, as with `RANGE`.
    pub ahead: Option<i64>,
}

/// A window with all that it takes from the named ones. Each can only name those before it.
fn spelled_out(window: &WindowType, named: &[NamedWindowDefinition]) -> Result<WindowSpec> {
    let (name, own) = match window {
        WindowType::NamedWindow(name) => (name, None),
        WindowType::WindowSpec(own @ WindowSpec { window_name: Some(name), .. }) => (name, Some(own)),
        WindowType::WindowSpec(own) => return Ok(own.clone()),
    };
    let place = named.iter().position(|NamedWindowDefinition(known, _)| known.value == name.value);
    let place = place.ok_or_else(|| Error::invalid(format_args!("unknown window `{name}`"))).at_name(name)?;
    let base = match &named[place].1 {
        NamedWindowExpr::NamedWindow(name) => WindowType::NamedWindow(name.clone()),
        NamedWindowExpr::WindowSpec(spec) => WindowType::WindowSpec(spec.clone()),
    };
    let mut spec = spelled_out(&base, &named[..place])?;
    if let Some(own) = own {
        spec.partition_by.extend_from_slice(&own.partition_by);
        spec.order_by.extend_from_slice(&own.order_by);
        spec.window_frame = own.window_frame.clone().or(spec.window_frame);
    }
    Ok(spec)
}

impl ExprBinder<'_> {
    pub(super) fn over(&mut self, name: &str, function: &ast::Function, window: &WindowType) -> Result<Expr> {
        let spec = spelled_out(window, &self.deferred("OVER")?.windows)?;
        let mut window = self.over_window(&spec)?;
        let is_navigation = ["ROW_NUMBER", "RANK", "DENSE_RANK", "LAG", "LEAD"].contains(&name);
        if is_navigation && (spec.window_frame.is_some() || window.order.is_empty()) {
            return Err(Error::invalid(format_args!("{name} takes an ORDER BY, and neither ROWS nor RANGE")));
        }
        window.ahead = window.ahead.or(is_navigation.then_some(0));
        // LEAD is LAG, from the other end.
        for (_, order) in window.order.iter_mut().filter(|_| name == "LEAD") {
            *order = SortOrder { descending: !order.descending, nulls_first: !order.nulls_first };
        }
        let call = match (name, argument_list(function)) {
            ("ROW_NUMBER", []) => None,
            ("RANK" | "DENSE_RANK", []) => {
                let ordered_by = Vec::from_iter(window.order.iter().map(|(expr, _)| expr.clone()));
                let (rank, ordered_by) = Aggregate::built_in(name, ordered_by, false, self.binder.zone())?;
                Some(BoundCall::new(rank, ordered_by))
            }
            ("RANK" | "DENSE_RANK", _) => {
                return Err(Error::invalid(format_args!("{name} takes no argument")));
            }
            _ => Some(
                self.aggregate_call(function)?
                    .ok_or_else(|| Error::unsupported(format_args!("{name} with OVER")))?,
            ),
        };
        let ty = call.as_ref().map_or(TypeKind::BigInt.not_null(), |call| call.aggregate.result.clone());
        Ok(self.deferred("OVER")?.add(Pending::Over(window, call), ty))
    }

    fn over_window(&mut self, spec: &WindowSpec) -> Result<OverWindow> {
        let order = spec
            .order_by
            .iter()
            .map(|item| Ok((self.bind(&item.expr)?, sort_order(item)?)))
            .collect::<Result<_>>()?;
        let partition = self.bind_all(&spec.partition_by)?;
        let Some(ast::WindowFrame { units, start_bound, end_bound }) = &spec.window_frame else {
            return Ok(OverWindow { partition, order, frame: Frame::Unbounded, ahead: None });
        };
        use WindowFrameBound::{CurrentRow, Following, Preceding};
        use WindowFrameUnits::{Range, Rows};
        let rows = |count: &ast::Expr| self.binder.count(count).map(|count| count as i64).at(count);
        let frame = match (units, start_bound) {
            (Rows | Range, Preceding(None)) => Frame::Unbounded,
            (Rows, CurrentRow) => Frame::Rows(0),
            (Rows, Preceding(Some(count))) => Frame::Rows(rows(count)?),
            (Range, CurrentRow) => Frame::Millis(0),
            (Range, Preceding(Some(span))) => {
                match self.binder.interval_millis(span, self.scope).at(&**span)? {
                    ..0 => return Err(Error::invalid("a frame cannot be negative")).at(&**span),
                    millis => Frame::Millis(millis),
                }
            }
            _ => return Err(Error::unsupported(format_args!("a frame of {units} from {start_bound}"))),
        };
        let ahead = match (units, end_bound.as_ref().unwrap_or(&CurrentRow)) {
            (Range, CurrentRow) => None,
            (_, CurrentRow) => Some(0),
            (_, Following(None)) => Some(i64::MAX),
            (Rows, Following(Some(count))) => Some(rows(count)?),
            (Rows, Preceding(Some(count))) => Some(-rows(count)?),
            (_, end) => return Err(Error::unsupported(format_args!("a frame of {units} to {end}"))),
        };
        Ok(OverWindow { partition, order, frame, ahead })
    }
}

impl OverWindow {
    /// Part of the names of state, so frozen.
    fn meaning(&self, rel: &Rel) -> String {
        let start = match self.frame {
            Frame::Unbounded => "the first row".to_owned(),
            Frame::Rows(rows) => format!("{rows} rows back"),
            Frame::Millis(millis) => format!("{millis} ms back"),
        };
        let end = match self.ahead {
            None => "the last peer".to_owned(),
            Some(0) => "the row".to_owned(),
            Some(i64::MAX) => "the last row".to_owned(),
            Some(rows) => format!("{rows} rows ahead"),
        };
        let (keys, order) = (rel.meanings_of(&self.partition), order_meaning(rel, &self.order));
        format!("frames from {start} to {end} by [{keys}] in the order [{order}]")
    }
}

impl Binder<'_> {
    /// Gives the input's columns and the calls' results.
    pub(super) fn over(&self, rel: &Arc<Rel>, window: &OverWindow, calls: &[BoundCall]) -> Result<Arc<Rel>> {
        let meaning = window.meaning(rel);
        let (mut arguments, mut planned) = (Vec::new(), Vec::new());
        for call in calls {
            let mut aggregate = call.aggregate.clone();
            aggregate.retracts = window.frame != Frame::Unbounded;
            call.check_retraction(aggregate.retracts)?;
            let filter = arguments.len();
            arguments.push(call.filter.clone().unwrap_or(Expr::boolean(true)));
            arguments.extend_from_slice(&call.args);
            planned.push(AggregateCall {
                aggregate,
                arguments: (filter + 1..arguments.len()).collect(),
                filter: Some(filter),
                meaning: call.meaning(rel),
            });
        }
        tell_apart(planned.iter_mut().map(|call| &mut call.meaning));
        let results = Vec::from_iter(planned.iter().map(|call| {
            RelColumn::new(format!("{} over {meaning}", call.meaning), call.aggregate.result.clone())
        }));
        let keys =
            window.partition.iter().map(|key| Field::new(rel.meaning_of(key), key.ty.clone())).collect();
        let state = StateName { meaning: meaning.clone(), auxiliary: false, ttl: self.settings.state_ttl };
        let aggregation = Aggregation {
            keys,
            partition: 0..window.partition.len(),
            calls: planned,
            retracts: false,
            merges: false,
            expiry: None,
            state,
        };
        let distinct = (0..calls.len()).filter(|&index| calls[index].distinct).collect();
        let (ordered_by, order): (Vec<_>, Vec<_>) = window.order.iter().cloned().unzip();

        let ends_in_time = window.ahead.map_or(order.len() == 1, |ahead| ahead == 0);
        let Some(time) = ascending_time(rel, &window.order).filter(|_| ends_in_time) else {
            let behind = match window.frame {
                Frame::Unbounded => i64::MAX,
                Frame::Rows(rows) => rows,
                Frame::Millis(_) => {
                    return Err(Error::unsupported(
                        "a RANGE with a start, in any order but an ascending time attribute's,",
                    ));
                }
            };
            let (over, keys) = (
                OverValues { aggregation, distinct, order, behind, ahead: window.ahead },
                window.partition.len(),
            );
            let input = rel.after([window.partition.clone(), ordered_by, arguments].concat());
            let columns =
                input.columns[over.leading()..].iter().map(RelColumn::timeless).chain(results).collect();
            let over =
                Rel::new(Operator::OverValues(over), [input], columns).exchanged_by((0..keys).collect());
            return Ok(Arc::new(Rel { updating: true, unique_key: rel.unique_key.clone(), ..over }));
        };
        // All rows of a round have one processing time, which is an accident of the load.
        let has_peers = window.ahead.is_none() && time == Time::Event;
        let over = Over { aggregation, distinct, time, frame: window.frame, has_peers };
        self.in_time_order(rel, &window.partition, &window.order, &meaning, |rows| {
            let input = rows.after([&window.partition, &ordered_by[..1], &arguments].concat());
            let columns = input.columns[over.leading()..].iter().cloned().chain(results).collect();
            Ok(Rel::new(Operator::Over(over), [input], columns))
        })
    }
}
