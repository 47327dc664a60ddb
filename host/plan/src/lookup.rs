use std::time::Duration;

use serde::{Deserialize, Serialize};
use weir_functions::Expr;
use weir_types::TableDef;
use weir_types::function::CallSite;
use weir_types::lookup::LookupInfo;

use crate::explain::names;
use crate::operator::{State, calls_in};
use crate::{Node, Plan, Properties};

/// Appends, as an array, the rows of an outside table that each row joins with. An `Unnest` follows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LookupJoin {
    pub table: TableDef,
    pub info: LookupInfo,
    /// The table's physical columns that it is searched by.
    pub key: Vec<usize>,
    /// The input's columns that hold their values.
    pub arguments: Vec<usize>,
    /// The table's declared columns, over its physical ones.
    pub columns: Vec<Expr>,
    /// What the join asks for beside the key, over the input's columns and then the declared ones.
    pub condition: Option<Expr>,
    pub retry: Option<RetryOnMiss>,
}

/// From a `LOOKUP` hint: a key that has no row is searched again, as its row may be on its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RetryOnMiss {
    pub delay: Duration,
    /// After the first search.
    pub attempts: usize,
}

impl Properties for LookupJoin {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        let (table, key) = (&self.table, names(&self.table.columns, &self.key));
        let cached = if self.info.cache.is_some() { ", cached" } else { "" };
        let retried = self
            .retry
            .map(|retry| format!(", a miss retried {} times after {:?}", retry.attempts, retry.delay));
        format!(
            "Lookup {} ({}) by [{key}]{cached}{}",
            table.name,
            table.connector(),
            retried.unwrap_or_default()
        )
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::default()
    }

    fn call_sites(&self) -> Vec<&CallSite> {
        calls_in(self.columns.iter().chain(&self.condition))
    }

    fn outside_table(&self) -> Option<&TableDef> {
        Some(&self.table)
    }
}
