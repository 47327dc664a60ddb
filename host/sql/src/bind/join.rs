//! Builds a join of two streams: a regular one, unless its conditions bound the sides' times.

use std::sync::Arc;

use weir_functions::Expr;
use weir_plan::{Bounds, Join, JoinKind, Operator, StateName, Time};
use weir_types::{Result, TypeKind};

use super::Binder;
use super::condition::{Key, reads_only, rejects_nulls, same_window, take_interval};
use super::filter::filter_here;
use super::order::Sorting;
use crate::rel::{Joining, Logical, Rel, RelColumn, Role};

/// Whether a row of this side that has no match still gives something.
fn preserves(kind: JoinKind, side: usize) -> bool {
    kind.counts_matches(side) && kind != JoinKind::Semi
}

impl Binder<'_> {
    pub(super) fn joining(&self, kind: JoinKind, inputs: [Arc<Rel>; 2], conditions: Vec<Expr>) -> Joining {
        Joining { kind, inputs, conditions, ttls: [self.settings.state_ttl; 2] }
    }

    /// Moves out the conditions that read one side alone and may be applied to it.
    fn filter_sides(
        &self,
        inputs: &mut [Arc<Rel>; 2],
        conditions: &mut Vec<Expr>,
        allowed: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let width = inputs[0].width();
        for (side, columns) in [0..width, width..width + inputs[1].width()]
            .into_iter()
            .enumerate()
            .filter(|(side, _)| allowed(*side))
        {
            let own = conditions
                .extract_if(.., |condition| reads_only(condition, &columns) && condition.is_deterministic());
            let own = own.map(|condition| condition.renumber(|column| column - columns.start)).collect();
            inputs[side] = self.nested(|| self.filter(&inputs[side], own))?;
        }
        Ok(())
    }

    /// Returns the join with as many of the conditions as it can take, and the others.
    pub(super) fn filter_join(
        &self,
        mut joining: Joining,
        mut conditions: Vec<Expr>,
    ) -> Result<(Arc<Rel>, Vec<Expr>)> {
        let width = joining.inputs[0].width();
        if joining.kind.pairs() {
            // As in Flink, an outer join whose padded rows all fail is planned as an inner one, which never retracts.
            let pads = |side: usize, columns| {
                joining.kind.pads(side)
                    && !conditions.iter().any(|condition| rejects_nulls(condition, &columns))
            };
            joining.kind = match (pads(0, 0..width), pads(1, width..usize::MAX)) {
                (false, false) => JoinKind::Inner,
                (false, true) => JoinKind::Left,
                (true, false) => JoinKind::Right,
                (true, true) => JoinKind::Full,
            };
        }
        let kind = joining.kind;
        if kind == JoinKind::Inner {
            joining.conditions.append(&mut conditions);
        }
        self.filter_sides(&mut joining.inputs, &mut conditions, |side| {
            !kind.pads(side) && (side == 0 || kind.pairs())
        })?;
        Ok((self.join_streams(joining)?, conditions))
    }

    /// Gives the left columns and then, by its kind, the right ones, whether there is a match, or nothing.
    pub(super) fn join_streams(&self, mut joining: Joining) -> Result<Arc<Rel>> {
        let kind = joining.kind;
        self.filter_sides(&mut joining.inputs, &mut joining.conditions, |side| !preserves(kind, side))?;
        let Joining { inputs, mut conditions, ttls, .. } = joining.clone();
        let (width, pair) = (inputs[0].width(), pair_of(&inputs));

        let roles = Vec::from_iter(inputs.iter().flat_map(|input| &input.columns).map(|column| &column.role));
        let timed = match same_window(&conditions, &roles, width) {
            _ if inputs.iter().any(|input| input.updating) => None,
            None if kind.pairs() => take_interval(&mut conditions, &roles, width),
            window => window,
        };
        let mut keys = Vec::new();
        conditions.retain(|condition| {
            let key = Key::of(condition, width, self.zone());
            let is_replaced = key.as_ref().is_some_and(|key| key.is_exact);
            keys.extend(key);
            !is_replaced
        });
        // After an inner join they are no part of its state, and can be edited.
        let afterwards = if kind == JoinKind::Inner { std::mem::take(&mut conditions) } else { Vec::new() };
        let condition = (!conditions.is_empty()).then(|| Expr::and(conditions)).transpose()?;

        let keys_of = |side: usize| Vec::from_iter(keys.iter().map(|key| key.sides[side].clone()));
        let mut meaning = format!(
            "the {kind:?} join of [{}] with [{}]",
            inputs[0].meanings_of(&keys_of(0)),
            inputs[1].meanings_of(&keys_of(1))
        );
        meaning.extend(condition.as_ref().map(|condition| format!(" if {}", pair.meaning_of(condition))));
        meaning.extend(timed.as_ref().map(|(Bounds { lower, upper, .. }, times)| {
            format!(
                " and {} - {} from {lower} to {upper} ms",
                inputs[1].columns[times[1]].meaning, inputs[0].columns[times[0]].meaning
            )
        }));
        let state = |side: usize| StateName {
            meaning: format!("{} rows of {meaning}", ["left", "right"][side]),
            auxiliary: false,
            ttl: ttls[side].filter(|_| timed.is_none()),
        };
        let input = |side: usize| -> Result<Arc<Rel>> {
            match &timed {
                None => Ok(inputs[side].after(keys_of(side))),
                Some((bounds, times)) => {
                    let (mut rows, time) = (inputs[side].clone(), inputs[side].column(times[side]));
                    // As in Flink, a window gives nothing until it is complete.
                    if let Time::WindowEnd(_) = bounds.time {
                        let sorted = self.sort(
                            &rows,
                            Sorting::new(keys_of(side), time.clone(), bounds.time.clone()),
                            &state(side).meaning,
                        )?;
                        rows = sorted.select(0..rows.width());
                    }
                    Ok(rows.after([keys_of(side), vec![time]].concat()))
                }
            }
        };
        let sides = [input(0)?, input(1)?];
        let join = Join {
            kind,
            nulls_match: keys.iter().map(|key| key.nulls_match).collect(),
            states: [0, 1].map(state),
            bounds: timed.map(|(bounds, _)| bounds),
            condition,
        };
        let (columns, unique_key) = (output_columns(&join, &inputs, pair), unique_key(kind, &inputs, &keys));
        let retracts = join.bounds.is_none() && (preserves(kind, 0) || preserves(kind, 1));
        let mut rel = Rel { unique_key, ..Rel::new(Operator::Join(Box::new(join)), sides, columns) };
        rel.updating |= retracts;
        rel.inputs.iter_mut().for_each(|input| input.exchange = Some((0..keys.len()).collect()));
        let rel = self.with_current_time(filter_here(Arc::new(rel), afterwards)?)?;
        Ok(Arc::new(Rel { logical: Some(Arc::new(Logical::Join(joining))), ..Rel::clone(&rel) }))
    }
}

/// The columns of both, for binding and naming what reads them. It is no operator.
pub(super) fn pair_of(inputs: &[Arc<Rel>; 2]) -> Rel {
    let of_side = |(input, side): (&Arc<Rel>, &str)| {
        let column = |column: &RelColumn| RelColumn {
            role: column.role.clone(),
            ..RelColumn::new(format!("{side}.{}", column.meaning), column.ty.clone())
        };
        Vec::from_iter(input.columns.iter().map(column))
    };
    Rel::of_columns(inputs.iter().zip(["left", "right"]).flat_map(of_side).collect())
}

fn output_columns(join: &Join, inputs: &[Arc<Rel>; 2], pair: Rel) -> Vec<RelColumn> {
    let by_meaning = |column: &RelColumn| RelColumn { name: column.meaning.clone(), ..column.clone() };
    let mut columns =
        if join.kind.pairs() { pair.columns } else { inputs[0].columns.iter().map(by_meaning).collect() };
    for (index, column) in columns.iter_mut().enumerate() {
        let is_padded = join.kind.pads(usize::from(index >= inputs[0].width()));
        let keeps_role = match &join.bounds {
            Some(Bounds { time: Time::WindowEnd(_), .. }) => column.role != Role::EventTime,
            Some(bounds) => bounds.time == Time::Event || column.role == Role::ProcessingTime,
            None => false,
        };
        column.ty.nullable |= is_padded;
        if is_padded || !keeps_role {
            column.role = Role::Plain;
        }
    }
    let mark = || {
        RelColumn::new(
            format!("has a match among the {}", join.states[1].meaning),
            TypeKind::Boolean.not_null(),
        )
    };
    columns.extend((join.kind == JoinKind::Mark).then(mark));
    columns
}

fn unique_key(kind: JoinKind, inputs: &[Arc<Rel>; 2], keys: &[Key]) -> Option<Vec<usize>> {
    let matches_one = |side: usize| {
        let is_key = |column: &usize| keys.iter().any(|key| key.sides[side].as_column() == Some(*column));
        inputs[side].unique_key.as_ref().is_some_and(|unique| unique.iter().all(is_key))
    };
    let left = inputs[0].unique_key.clone();
    let right = inputs[1]
        .unique_key
        .as_ref()
        .map(|key| Vec::from_iter(key.iter().map(|column| column + inputs[0].width())));
    match kind {
        JoinKind::Semi | JoinKind::Anti | JoinKind::Mark => left,
        JoinKind::Inner | JoinKind::Left if matches_one(1) && left.is_some() => left,
        JoinKind::Inner | JoinKind::Right if matches_one(0) => right,
        JoinKind::Full => None,
        _ => Some([left?, right?].concat()),
    }
}
