use serde::{Deserialize, Serialize};
use weir_types::function::CallSite;
use weir_types::state::StateSchema;
use weir_types::{Field, TypeKind};

use crate::keyed::{bytes, number};
use crate::operator::State;
use crate::{AggregateCall, Aggregation, Node, Plan, Properties, SortOrder, Time};

/// Takes the keys, a time, the calls' arguments and the row, in the order of time. Gives each row with the calls'
/// results over its frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Over {
    /// Its calls count their columns from the first argument. Each has a filter, and then arguments of its own.
    pub aggregation: Aggregation,
    /// The calls that take each value once.
    pub distinct: Vec<usize>,
    pub time: Time,
    pub frame: Frame,
    /// Whether a row's frame includes the later rows of its time.
    pub has_peers: bool,
}

/// How far back a row's frame reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Frame {
    Unbounded,
    Rows(i64),
    Millis(i64),
}

fn arguments_of(call: &AggregateCall) -> impl Iterator<Item = Field> {
    let field = |(place, ty): (usize, &TypeKind)| {
        Field::new(format!("{}.{place}", call.meaning), ty.clone().nullable())
    };
    call.aggregate.arguments.iter().enumerate().map(field)
}

/// In rows that were stored before a call was added, its filter is NULL, so it retracts no row that it never had.
fn arguments(calls: &[AggregateCall]) -> Vec<Field> {
    let filter =
        |call: &AggregateCall| Field::new(format!("{}.counts", call.meaning), TypeKind::Boolean.nullable());
    calls.iter().flat_map(|call| [filter(call)].into_iter().chain(arguments_of(call))).collect()
}

fn describe(aggregation: &Aggregation) -> String {
    let calls = Vec::from_iter(aggregation.calls.iter().map(|call| call.meaning.as_str()));
    format!("Over [{}] in {}", calls.join(", "), aggregation.state.meaning)
}

impl Over {
    pub fn arguments(&self) -> Vec<Field> {
        arguments(&self.aggregation.calls)
    }

    pub fn leading(&self) -> usize {
        self.aggregation.keys.len() + 1 + self.arguments().len()
    }

    /// For a bounded frame: its rows, and when each key is idle for long enough to go.
    pub fn frame_tables(&self) -> Option<[StateSchema; 2]> {
        let Aggregation { keys, state, .. } = &self.aggregation;
        let rows = state.table(
            "frames",
            &[keys, &[number("arrival")]],
            0..keys.len(),
            &[&[number("time")], &self.arguments()],
        );
        (self.frame != Frame::Unbounded).then(|| [rows, state.timers("expiries", keys)])
    }

    /// For each distinct call, how often each value is in each frame.
    pub fn value_tables(&self) -> impl Iterator<Item = StateSchema> {
        let Aggregation { keys, state, calls, .. } = &self.aggregation;
        self.distinct.iter().map(|&call| {
            let (part, arguments) =
                (format!("values for {}", calls[call].meaning), Vec::from_iter(arguments_of(&calls[call])));
            state.table(&part, &[keys, &arguments], 0..keys.len(), &[&[number("count")]])
        })
    }
}

impl Properties for Over {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        describe(&self.aggregation)
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        let frames = self.frame_tables().into_iter().flatten();
        State::essential([self.aggregation.groups_table()].into_iter().chain(frames))
            .and_auxiliary(self.value_tables())
    }

    fn call_sites(&self) -> Vec<&CallSite> {
        self.aggregation.call_sites()
    }

    fn awaited_time(&self) -> Option<Time> {
        Some(self.time.clone())
    }

    fn row_start(&self) -> Option<usize> {
        Some(self.leading())
    }
}

/// `OVER` in any order, where a row can change the results of all others of its key. It takes the keys, the columns to
/// order by, the calls' arguments and the row, and gives what [`Over`] does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OverValues {
    /// As in [`Over`].
    pub aggregation: Aggregation,
    pub distinct: Vec<usize>,
    pub order: Vec<SortOrder>,
    /// How many rows a frame reaches back.
    pub behind: i64,
    /// How many it reaches forward. `None` is to the last of the row's peers.
    pub ahead: Option<i64>,
}

impl OverValues {
    pub fn arguments(&self) -> Vec<Field> {
        arguments(&self.aggregation.calls)
    }

    pub fn leading(&self) -> usize {
        self.aggregation.keys.len() + self.order.len() + self.arguments().len()
    }

    /// Each row's arguments, the row, and the results that it was last given with.
    pub fn table(&self, input: &[Field]) -> StateSchema {
        let Aggregation { keys, state, calls, .. } = &self.aggregation;
        let result = |call: &AggregateCall| {
            Field::new(format!("{}.emitted", call.meaning), call.aggregate.result.clone())
        };
        let values: [&[Field]; 3] =
            [&self.arguments(), &input[self.leading()..], &Vec::from_iter(calls.iter().map(result))];
        state.table("", &[keys, &[bytes("order"), number("arrival")]], 0..keys.len(), &values)
    }
}

impl Properties for OverValues {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        describe(&self.aggregation)
    }

    fn state(&self, plan: &Plan, node: &Node) -> State {
        State::essential([self.table(plan.input_fields(node))])
    }

    fn call_sites(&self) -> Vec<&CallSite> {
        self.aggregation.call_sites()
    }

    fn row_start(&self) -> Option<usize> {
        Some(self.leading())
    }

    fn originates_retractions(&self) -> bool {
        true
    }

    fn matches_whole_rows(&self) -> bool {
        true
    }
}
