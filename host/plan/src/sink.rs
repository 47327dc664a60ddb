//! Where rows leave a plan.

use serde::{Deserialize, Serialize};
use weir_types::settings::Enforcement;
use weir_types::sink::{Accepts, Delivery};
use weir_types::state::StateSchema;
use weir_types::{Field, TableDef, TypeKind};

use crate::explain::names;
use crate::operator::State;
use crate::{Node, Plan, Properties, StateName};

/// Turns weights into the kinds of change that a sink takes, and appends them as a column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changelog {
    /// The key of `Retractions` is the one that pairs a row's old version with its new one.
    pub form: Accepts,
    /// Names the state that is needed where several rows can have the key of one upsert.
    pub materialize: Option<StateName>,
    /// The first columns as the sink declares them, which is what rows are held to.
    pub declared: Vec<Field>,
    pub enforcement: Enforcement,
}

impl Changelog {
    /// Each row that is present under each key, with how often and how recently it was inserted.
    pub fn rows_table(&self, fields: &[Field]) -> Option<StateSchema> {
        let (Some(state), Accepts::Upserts { key }) = (&self.materialize, &self.form) else { return None };
        let row = Field::new("row", TypeKind::row(fields.iter().cloned()).not_null());
        Some(StateSchema {
            name: state.meaning.clone(),
            keys: key.iter().map(|&column| fields[column].clone()).chain([row]).collect(),
            partition: (0..key.len()).collect(),
            values: ["count", "order"].map(|name| Field::new(name, TypeKind::BigInt.not_null())).into(),
        })
    }
}

impl Properties for Changelog {
    fn describe(&self, plan: &Plan, node: &Node) -> String {
        let input = plan.input_fields(node);
        match &self.form {
            Accepts::Inserts => "Changelog of inserts".to_owned(),
            Accepts::Anything => "Changelog, not netted".to_owned(),
            Accepts::Retractions { key } if key.is_empty() || key.len() == input.len() => {
                "Changelog of retractions".to_owned()
            }
            Accepts::Retractions { key } => format!("Changelog of retractions by [{}]", names(input, key)),
            Accepts::Upserts { key } => {
                let materialized = if self.materialize.is_some() { ", materialized" } else { "" };
                format!("Changelog of upserts by [{}]{materialized}", names(input, key))
            }
        }
    }

    fn state(&self, plan: &Plan, node: &Node) -> State {
        State::auxiliary(self.rows_table(plan.input_fields(node)))
    }

    fn matches_whole_rows(&self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sink {
    /// `None` for a query's result, which goes to whoever runs the job.
    pub table: Option<TableDef>,
    pub identity: String,
    pub metadata: Vec<Field>,
    pub delivery: Delivery,
}

impl Sink {
    pub fn name(&self) -> &str {
        self.table.as_ref().map_or("result", |table| &table.name)
    }
}

impl Properties for Sink {
    fn describe(&self, plan: &Plan, _: &Node) -> String {
        let Some(table) = &self.table else { return "Result".to_owned() };
        let guarantee = match plan.settings.recovery.checkpoint_interval() {
            Some(interval) if plan.is_exactly_once(self) => {
                format!("exactly once, delayed by up to {interval:?} and the checkpoint")
            }
            Some(_) => "at least once, with no delay".to_owned(),
            None => "without checkpoints, with no delay".to_owned(),
        };
        format!("Sink {} ({}) {guarantee}", table.name, table.connector())
    }

    fn state(&self, _: &Plan, _: &Node) -> State {
        State::default()
    }

    fn outside_table(&self) -> Option<&TableDef> {
        self.table.as_ref()
    }
}
