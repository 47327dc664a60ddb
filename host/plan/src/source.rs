//! Where rows enter a plan.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use weir_functions::Expr;
use weir_types::function::CallSite;
use weir_types::source::{Changes, FieldPath, Projection, Test};
use weir_types::{Field, TableDef, TypeKind};

use crate::explain::clause;
use crate::operator::{State, calls_in};
use crate::{Node, Plan, Properties};

/// Gives the projected columns and then, if the table has a watermark, the event time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub table: TableDef,
    /// What it reads, which is the name of its positions.
    pub identity: String,
    pub bounded: bool,
    pub changes: Changes,
    pub projection: Projection,
    pub event_time: Option<EventTime>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EventTime {
    /// Over the projected columns.
    pub time: Expr,
    /// Over the source's output. A split's watermark is the highest value so far.
    pub watermark: Expr,
    pub idle_timeout: Option<Duration>,
    pub max_drift: Option<Duration>,
    pub max_future: Option<Duration>,
}

impl Source {
    /// Its options that say where to start.
    pub fn startup(&self) -> String {
        let options = self.table.options.iter().filter(|(key, _)| key.starts_with("scan.startup."));
        options.map(|(key, value)| format!("{key}={value}\n")).collect()
    }
}

impl Properties for Source {
    fn describe(&self, _: &Plan, node: &Node) -> String {
        let columns =
            Vec::from_iter(self.projection.columns.iter().chain(&self.projection.metadata).flat_map(leaves));
        let own = Vec::from_iter(node.fields.iter().map(|field| &field.name));
        let watermark =
            self.event_time.as_ref().map(|time| format!(" watermark {}", time.watermark.display(&own)));
        let tests = self.projection.pushdown.iter().flat_map(|all| &all.tests).map(test);
        format!(
            "Source {} ({}) reads [{}]{}{}",
            self.table.name,
            self.table.connector(),
            columns.join(", "),
            clause("pushed down", tests),
            watermark.unwrap_or_default()
        )
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::default()
    }

    fn call_sites(&self) -> Vec<&CallSite> {
        calls_in(self.event_time.iter().flat_map(|time| [&time.time, &time.watermark]))
    }

    fn outside_table(&self) -> Option<&TableDef> {
        Some(&self.table)
    }

    fn originates_retractions(&self) -> bool {
        true
    }
}

fn test((path, test): &(FieldPath, Test)) -> String {
    match test {
        Test::OneOf(texts) => format!("{} IN ('{}')", path.join("."), texts.join("', '")),
        Test::Within(range) => match (*range.start(), *range.end()) {
            (i64::MIN, most) => format!("{} <= {most}", path.join(".")),
            (least, i64::MAX) => format!("{} >= {least}", path.join(".")),
            (only, _) => format!("{} = {only}", path.join(".")),
        },
    }
}

/// The paths to the innermost fields.
fn leaves(field: &Field) -> Vec<String> {
    let TypeKind::Row(fields) = &field.ty.kind else { return vec![field.name.clone()] };
    fields.iter().flat_map(leaves).map(|leaf| format!("{}.{leaf}", field.name)).collect()
}

/// Gives the dead letters of all other nodes, in the round in which they were rejected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeadLetters;

impl Properties for DeadLetters {
    fn describe(&self, _: &Plan, _: &Node) -> String {
        "DeadLetters".to_owned()
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::default()
    }
}
