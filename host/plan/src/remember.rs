use serde::{Deserialize, Serialize};
use weir_functions::Expr;
use weir_types::function::CallSite;
use weir_types::state::StateSchema;
use weir_types::{Field, TypeKind};

use crate::operator::{State, calls_in};
use crate::{Node, Plan, Properties, StateName};

/// Appends a value that may come out differently each time, and gives a retraction the one that its row got.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remember {
    pub value: Expr,
    /// The columns that tell rows apart, named by their meaning. The rows are exchanged by the first `partition`.
    pub key: Vec<(usize, Field)>,
    pub partition: usize,
    pub state: StateName,
}

impl Remember {
    /// How many of the present rows with each key got each value, or were dropped as a function failed on them.
    pub fn table(&self) -> StateSchema {
        let outcome =
            [Field::new("dropped", TypeKind::Boolean.not_null()), Field::new("value", self.value.ty.clone())];
        StateSchema {
            name: self.state.meaning.clone(),
            keys: self.key.iter().map(|(_, field)| field.clone()).chain(outcome).collect(),
            partition: (0..self.partition).collect(),
            values: vec![Field::new("count", TypeKind::BigInt.not_null())],
        }
    }
}

impl Properties for Remember {
    fn describe(&self, plan: &Plan, node: &Node) -> String {
        format!("Remember {}", self.value.display(&plan.input_names(node)))
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::auxiliary([self.table()])
    }

    fn call_sites(&self) -> Vec<&CallSite> {
        calls_in([&self.value])
    }
}
