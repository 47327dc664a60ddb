//! The operators that choose or arrange rows by their order.

use serde::{Deserialize, Serialize};
use weir_types::Field;
use weir_types::state::StateSchema;

use crate::keyed::{bytes, number};
use crate::operator::State;
use crate::{Node, Plan, Properties, StateName, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SortOrder {
    pub descending: bool,
    pub nulls_first: bool,
}

/// Takes the keys, a time, the columns to order by and the row. Once the watermark passes a time, it gives the rows
/// of each key in order and in one batch, each with its number among them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sort {
    pub keys: usize,
    pub time: Time,
    pub order: Vec<SortOrder>,
    /// Of the rows that tie, the one that arrived first is otherwise first.
    pub newest_first: bool,
    /// For each key and time.
    pub limit: Option<usize>,
    pub state: StateName,
}

impl Sort {
    pub fn leading(&self) -> usize {
        self.keys + 1 + self.order.len()
    }

    pub fn table(&self, input: &[Field]) -> StateSchema {
        let keys: [&[Field]; 3] =
            [&[number("time")], &input[..self.keys], &[bytes("order"), number("arrival")]];
        self.state.table("", &keys, 1..self.keys + 1, &[&input[self.leading()..]])
    }
}

impl Properties for Sort {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        format!("Sort {}", self.state.meaning)
    }

    fn state(&self, plan: &Plan, node: &Node) -> State {
        State::essential([self.table(plan.input_fields(node))])
    }

    fn awaited_time(&self) -> Option<Time> {
        Some(self.time.clone())
    }

    fn row_start(&self) -> Option<usize> {
        Some(self.leading())
    }
}

/// Takes the keys, the columns to order by and the row. Gives the first rows of each key, and retracts those that
/// are displaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rank {
    pub keys: usize,
    pub order: Vec<SortOrder>,
    pub limit: Option<usize>,
    /// Whether each row's number follows it. If so, a row that moves is retracted and inserted again.
    pub numbered: bool,
    /// Whether the input is updating, so that the rows past the limit may be needed.
    pub refills: bool,
    pub state: StateName,
}

impl Rank {
    pub fn leading(&self) -> usize {
        self.keys + self.order.len()
    }

    pub fn table(&self, input: &[Field]) -> StateSchema {
        let keys = [&input[..self.keys], &[bytes("order"), number("arrival")]];
        self.state.table("", &keys, 0..self.keys, &[&input[self.leading()..]])
    }
}

impl Properties for Rank {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        format!("Rank {}", self.state.meaning)
    }

    fn state(&self, plan: &Plan, node: &Node) -> State {
        State::essential([self.table(plan.input_fields(node))])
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

/// Takes the keys and the row. Gives the first rows to arrive for each key, each with its number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeepFirst {
    pub keys: usize,
    pub limit: usize,
    pub state: StateName,
}

impl KeepFirst {
    pub fn table(&self, input: &[Field]) -> StateSchema {
        self.state.table("", &[&input[..self.keys]], 0..self.keys, &[&[number("count")]])
    }
}

impl Properties for KeepFirst {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        format!("Keep {}", self.state.meaning)
    }

    fn state(&self, plan: &Plan, node: &Node) -> State {
        State::essential([self.table(plan.input_fields(node))])
    }

    fn row_start(&self) -> Option<usize> {
        Some(self.keys)
    }
}

/// Takes the keys, a time and the row. A row replaces its key's last one, unless that has a later time. No change is
/// netted, so the output has every version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeepLast {
    pub keys: usize,
    pub state: StateName,
}

impl KeepLast {
    pub fn table(&self, input: &[Field]) -> StateSchema {
        self.state.table(
            "",
            &[&input[..self.keys]],
            0..self.keys,
            &[&[number("time")], &input[self.keys + 1..]],
        )
    }
}

impl Properties for KeepLast {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        format!("Keep {}", self.state.meaning)
    }

    fn state(&self, plan: &Plan, node: &Node) -> State {
        State::essential([self.table(plan.input_fields(node))])
    }

    fn row_start(&self) -> Option<usize> {
        Some(self.keys + 1)
    }

    fn originates_retractions(&self) -> bool {
        true
    }
}
