use serde::{Deserialize, Serialize};
use weir_functions::Expr;
use weir_types::Field;
use weir_types::function::CallSite;
use weir_types::state::StateSchema;

use crate::keyed::{bytes, number};
use crate::operator::{State, calls_in};
use crate::{Node, Plan, Properties, StateName, Time};

/// Each input has the keys, a time if there are bounds, and the row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Join {
    pub kind: JoinKind,
    /// For each key, whether NULL equals NULL.
    pub nulls_match: Vec<bool>,
    pub bounds: Option<Bounds>,
    /// Over the left row and then the right one.
    pub condition: Option<Expr>,
    pub states: [StateName; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    /// The left rows that have a match.
    Semi,
    Anti,
    /// Each left row, and whether it has a match.
    Mark,
}

/// A join with bounds forgets a row once nothing more can match it. Only then does it give the row without a
/// partner, so it never retracts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds {
    pub time: Time,
    /// The least and the most by which the right time exceeds the left one.
    pub lower: i64,
    pub upper: i64,
}

impl JoinKind {
    /// Whether it gives a left row together with each of its matches.
    pub fn pairs(self) -> bool {
        matches!(self, Self::Inner | Self::Left | Self::Right | Self::Full)
    }

    /// Whether NULLs can stand in for a row of this side.
    pub fn pads(self, side: usize) -> bool {
        self == Self::Full || self == [Self::Right, Self::Left][side]
    }

    /// Whether it matters to a row of this side that it has any match.
    pub fn counts_matches(self, side: usize) -> bool {
        self.pads(1 - side) || (side == 0 && !self.pairs())
    }
}

impl Bounds {
    /// How far from a row of this side its matches are.
    pub fn reach(&self, side: usize) -> (i64, i64) {
        [(self.lower, self.upper), (-self.upper, -self.lower)][side]
    }

    /// How far the watermark must pass a row's time for it to go. As in Flink, a row that is just at the watermark
    /// still finds its matches, unless its window is complete.
    pub fn lifetime(&self, side: usize) -> i64 {
        self.reach(side).1 + i64::from(!matches!(self.time, Time::WindowEnd(_)))
    }
}

impl Join {
    /// How many columns come before the row.
    #[inline]
    pub fn leading(&self) -> usize {
        self.nulls_match.len() + usize::from(self.bounds.is_some())
    }

    /// A side's distinct rows, each with how often it is there and how many distinct rows match it. With bounds,
    /// also when each key has rows to expire.
    pub fn tables(&self, side: usize, input: &[Field]) -> (StateSchema, Option<StateSchema>) {
        let (state, keys, row) =
            (&self.states[side], &input[..self.nulls_match.len()], &input[self.leading()..]);
        let time = Vec::from_iter(self.bounds.as_ref().map(|_| number("time")));
        let rows = state.table(
            "",
            &[keys, &time, &[bytes("fingerprint")]],
            0..keys.len(),
            &[&[number("count"), number("matches")], row],
        );
        (rows, self.bounds.as_ref().map(|_| state.timers("expiries", keys)))
    }
}

impl Properties for Join {
    fn describe(&self, plan: &Plan, node: &Node) -> String {
        let [left, right] = plan.side_fields(node);
        let keys = left.iter().zip(right).take(self.nulls_match.len());
        let mut conditions =
            Vec::from_iter(keys.map(|(left, right)| format!("{} = {}", left.name, right.name)));
        let rows = [left, right].into_iter().flat_map(|side| &side[self.leading()..]);
        let rows = Vec::from_iter(rows.map(|field| &field.name));
        conditions.extend(self.condition.iter().map(|condition| condition.display(&rows)));
        let bounds = self.bounds.as_ref().map(|bounds| match &bounds.time {
            Time::WindowEnd(window) => format!(" in {window}"),
            _ => format!(" from {} ms to {} ms apart", bounds.lower, bounds.upper),
        });
        format!("{:?}Join on [{}]{}", self.kind, conditions.join(", "), bounds.unwrap_or_default())
    }

    fn state(&self, plan: &Plan, node: &Node) -> State {
        let sides =
            plan.side_fields(node).into_iter().enumerate().map(|(side, input)| self.tables(side, input));
        State::essential(sides.flat_map(|(rows, expiries)| [rows].into_iter().chain(expiries)))
    }

    fn call_sites(&self) -> Vec<&CallSite> {
        calls_in(&self.condition)
    }

    fn awaited_time(&self) -> Option<Time> {
        self.bounds.as_ref().map(|bounds| bounds.time.clone())
    }

    fn row_start(&self) -> Option<usize> {
        Some(self.leading())
    }

    fn watermark_delay(&self) -> i64 {
        let bounds = self.bounds.as_ref().filter(|bounds| !bounds.time.is_processing());
        bounds.map_or(0, |bounds| bounds.lifetime(0).max(bounds.lifetime(1)).max(0))
    }

    fn originates_retractions(&self) -> bool {
        true
    }

    fn matches_whole_rows(&self) -> bool {
        true
    }
}

/// Each input has the keys, a time and the row. Once the watermark passes a left row, it gives that row and, as one
/// column, the right one that was valid at its time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TemporalJoin {
    pub keys: usize,
    /// Whether a retraction on the right side deletes its key. Otherwise it only comes before a newer version.
    pub deletes: bool,
    pub state: StateName,
}

impl TemporalJoin {
    /// The left rows that wait, each key's versions, and when a version makes the earlier ones needless.
    pub fn tables(&self, [left, right]: [&[Field]; 2]) -> [StateSchema; 3] {
        let (keys, time) = (self.keys, [number("time")]);
        let waiting: [&[Field]; 3] = [&time, &left[..keys], &[number("arrival")]];
        [
            self.state.table(
                "waiting rows",
                &waiting,
                1..keys + 1,
                &[&[number("weight")], &left[keys + 1..]],
            ),
            self.state.table(
                "",
                &[&right[..keys], &time],
                0..keys,
                &[&[number("weight")], &right[keys + 1..]],
            ),
            self.state.timers("expiries", &right[..keys]),
        ]
    }
}

impl Properties for TemporalJoin {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        format!("TemporalJoin with {}", self.state.meaning)
    }

    fn state(&self, plan: &Plan, node: &Node) -> State {
        State::essential(self.tables(plan.side_fields(node)))
    }

    fn awaited_time(&self) -> Option<Time> {
        Some(Time::Event)
    }

    fn row_start(&self) -> Option<usize> {
        Some(self.keys + 1)
    }
}
