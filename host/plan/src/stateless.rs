//! The operators that keep nothing past a round.

use serde::{Deserialize, Serialize};
use weir_functions::Expr;
use weir_types::function::CallSite;

use crate::explain::clause;
use crate::operator::{State, calls_in};
use crate::{Node, Plan, Properties};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calc {
    /// Each sees only the rows that passed those before it.
    pub filters: Vec<Expr>,
    pub outputs: Vec<Expr>,
}

impl Properties for Calc {
    fn describe(&self, plan: &Plan, node: &Node) -> String {
        let names = plan.input_names(node);
        let outputs = self.outputs.iter().zip(&node.fields).map(|(expr, field)| match expr.display(&names) {
            text if text == field.name => text,
            text => format!("{text} AS {}", field.name),
        });
        let filters = self.filters.iter().map(|filter| filter.display(&names));
        format!("Calc [{}]{}", Vec::from_iter(outputs).join(", "), clause("where", filters))
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::default()
    }

    fn call_sites(&self) -> Vec<&CallSite> {
        calls_in(self.filters.iter().chain(&self.outputs))
    }
}

/// Gives the kept columns and one item of a collection, spread into its fields if it is a row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unnest {
    pub keep: Vec<usize>,
    pub collection: usize,
    /// Whether a row with no items gives one of NULLs.
    pub outer: bool,
    /// Whether the item's position, from 1, follows it.
    pub ordinality: bool,
}

impl Properties for Unnest {
    fn describe(&self, plan: &Plan, node: &Node) -> String {
        format!("{}Unnest {}", if self.outer { "Outer" } else { "" }, plan.input_names(node)[self.collection])
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Union;

impl Properties for Union {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        "Union".to_owned()
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::default()
    }
}

/// Leaves out the changes that cancel within a round.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Net;

impl Properties for Net {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        "Net".to_owned()
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::default()
    }
}
