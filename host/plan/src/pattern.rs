//! `MATCH_RECOGNIZE`.

use serde::{Deserialize, Serialize};
use weir_functions::Expr;
use weir_functions::aggregate::Aggregate;
use weir_types::function::CallSite;
use weir_types::state::StateSchema;
use weir_types::{Field, SqlType, TypeKind};

use crate::keyed::number;
use crate::operator::{State, calls_in};
use crate::{Node, Plan, Properties, StateName, Time};

/// Takes the keys, a time and the operands, in the order of time. For each match it gives the keys, all readings, and
/// the time at which the match was settled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    pub keys: usize,
    pub time: Time,
    pub variables: Vec<Variable>,
    pub readings: Vec<Reading>,
    pub skip: Skip,
    /// A match spans less than this many milliseconds.
    pub within: Option<i64>,
    pub state: StateName,
}

/// It takes a run of neighbouring rows, right after those of the variable before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub least: usize,
    pub most: Option<usize>,
    /// Whether a row that meets its condition can go to no later variable.
    pub greedy: bool,
    /// Over the readings, as they are if it takes the row.
    pub condition: Expr,
}

/// A value from the rows that a match has so far.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// `None` reads the rows of all.
    pub variable: Option<usize>,
    /// Counted from the first operand.
    pub operands: Vec<usize>,
    pub pick: Pick,
    pub ty: SqlType,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pick {
    /// So many rows after the first.
    First(usize),
    Last(usize),
    Aggregate(Aggregate),
}

/// The earliest row at which another match may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Skip {
    ToNextRow,
    PastLastRow,
    ToFirst(usize),
    ToLast(usize),
}

impl Pattern {
    /// Each key's rows from the start of its earliest open match, and those matches; and when the earliest times out.
    pub fn tables(&self, input: &[Field]) -> [StateSchema; 2] {
        let list = |name: &str, item: TypeKind| Field::new(name, TypeKind::array(item.nullable()).nullable());
        let row = TypeKind::row([number("time")].into_iter().chain(input[self.keys + 1..].iter().cloned()));
        let run = TypeKind::row([number("start"), list("counts", TypeKind::BigInt)]);
        let keys = &input[..self.keys];
        [
            self.state.table("", &[keys], 0..self.keys, &[&[list("rows", row), list("matches", run)]]),
            self.state.timers("deadlines", keys),
        ]
    }
}

impl Properties for Pattern {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        format!("Recognize {}", self.state.meaning)
    }

    fn state(&self, plan: &Plan, node: &Node) -> State {
        State::essential(self.tables(plan.input_fields(node)))
    }

    fn call_sites(&self) -> Vec<&CallSite> {
        let aggregates = self.readings.iter().filter_map(|reading| match &reading.pick {
            Pick::Aggregate(aggregate) => aggregate.user_call().map(|site| &**site),
            Pick::First(_) | Pick::Last(_) => None,
        });
        aggregates.chain(calls_in(self.variables.iter().map(|variable| &variable.condition))).collect()
    }

    fn awaited_time(&self) -> Option<Time> {
        Some(self.time.clone())
    }

    fn resumes_watermark(&self) -> bool {
        true
    }
}
