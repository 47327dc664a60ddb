use serde::{Deserialize, Serialize};
use weir_types::Field;
use weir_types::state::StateSchema;

use crate::explain::names;
use crate::operator::State;
use crate::{Node, Plan, Properties, StateName};

/// Turns upserts into weights. A row of weight +1 replaces the row that has its key, and one of -1 deletes that
/// row, whatever its other columns hold. A replaced row is retracted right before its successor is inserted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Normalize {
    pub key: Vec<usize>,
    /// All columns, named by their meaning.
    pub fields: Vec<Field>,
    pub state: StateName,
}

impl Normalize {
    /// The columns that are not in the key.
    pub fn values(&self) -> Vec<usize> {
        (0..self.fields.len()).filter(|column| !self.key.contains(column)).collect()
    }

    /// The newest row of each key.
    pub fn table(&self) -> StateSchema {
        let fields = |columns: &[usize]| columns.iter().map(|&column| self.fields[column].clone()).collect();
        StateSchema {
            name: self.state.meaning.clone(),
            keys: fields(&self.key),
            partition: (0..self.key.len()).collect(),
            values: fields(&self.values()),
        }
    }
}

impl Properties for Normalize {
    fn describe(&self, plan: &Plan, node: &Node) -> String {
        format!("Normalize upserts by [{}]", names(plan.input_fields(node), &self.key))
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::essential([self.table()])
    }

    fn originates_retractions(&self) -> bool {
        true
    }
}
