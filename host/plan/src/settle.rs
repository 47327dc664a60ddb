use serde::{Deserialize, Serialize};

use crate::explain::clause;
use crate::operator::State;
use crate::{Node, Plan, Properties, SortOrder};

/// Holds its rows until the input ends, and then gives those that were not retracted, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settle {
    /// Of the last columns.
    pub order: Vec<SortOrder>,
    /// How many rows to skip.
    pub offset: u64,
    pub limit: Option<u64>,
}

impl Properties for Settle {
    fn describe(&self, plan: &Plan, node: &Node) -> String {
        let names = plan.input_names(node);
        let key = |(name, order): (&&String, &SortOrder)| {
            format!("{name}{}", if order.descending { " DESC" } else { "" })
        };
        let keys = names[names.len() - self.order.len()..].iter().zip(&self.order).map(key);
        let bounds = [
            (self.offset > 0).then(|| format!(" offset {}", self.offset)),
            self.limit.map(|limit| format!(" limit {limit}")),
        ];
        format!(
            "Settle{}{}",
            clause("in the order of", keys),
            String::from_iter(bounds.into_iter().flatten())
        )
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::default()
    }
}
