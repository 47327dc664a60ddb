//! `weir diff`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;
use std::path::PathBuf;

use serde_json::{Value, json};
use weir_io::format::JsonEncoder;
use weir_session::{Script, Shadow, Step};
use weir_types::settings::Moment;
use weir_types::{Error, OptionValue, Result, TableDef};

use crate::output::{Format, json_rows};
use crate::print;
use crate::setup::ScriptArgs;

#[derive(clap::Args)]
pub struct Diff {
    /// Compare only this table. By default it is each that the script writes to Kafka.
    #[arg(long)]
    table: Option<String>,
    /// The columns to pair rows by. By default they are the primary key, or else 'key.fields', or else all.
    #[arg(long, value_delimiter = ',', value_name = "COLUMNS")]
    key: Vec<String>,
    /// Read only what the live job wrote from this time on.
    #[arg(long, value_name = "TIME", value_parser = Moment::parse)]
    since: Option<Moment>,
    /// Leave out the keys that one side has not got to, or has no history of.
    #[arg(long)]
    common: bool,
    /// How to print the differences.
    #[arg(long, value_enum, default_value = "table")]
    output: Format,
    #[command(flatten)]
    pub script: ScriptArgs,
    /// The folder that `weir run --shadow` wrote.
    shadow: PathBuf,
}

/// What a table holds once its changes are applied.
struct Contents<'a> {
    table: &'a TableDef,
    /// By what a change replaces: the primary key, or the whole row. With how often it is there.
    rows: BTreeMap<String, (Value, i64)>,
}

/// A map's entries have no order.
fn text(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

fn part<'a>(row: &Value, columns: impl IntoIterator<Item = &'a String>) -> Value {
    Value::Object(columns.into_iter().map(|name| (name.clone(), row[name].clone())).collect())
}

impl<'a> Contents<'a> {
    fn new(table: &'a TableDef) -> Self {
        Self { table, rows: BTreeMap::new() }
    }

    fn apply(&mut self, row: Value, is_retraction: bool) {
        let (columns, key) = (&self.table.columns, &self.table.primary_key);
        let replaced = if key.is_empty() {
            row.clone()
        } else {
            part(&row, key.iter().map(|&index| &columns[index].name))
        };
        let entry = self.rows.entry(text(replaced)).or_default();
        *entry = (row, if key.is_empty() { entry.1 } else { 0 } + if is_retraction { -1 } else { 1 });
    }

    fn by(self, key: &[String]) -> BTreeMap<String, Vec<Value>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (row, count) in self.rows.into_values().filter(|(_, count)| *count > 0) {
            groups.entry(text(part(&row, key))).or_default().extend(vec![row; count as usize]);
        }
        groups.values_mut().for_each(|rows| rows.sort_by_cached_key(|row| text(row.clone())));
        groups
    }
}

impl Diff {
    pub fn execute(&self, script: &Script) -> Result<()> {
        let plans = script.steps.iter().filter(|step| matches!(step, Step::Run(_))).filter_map(Step::plan);
        let sinks = plans.flat_map(|plan| {
            plan.sinks().filter_map(|(_, sink)| Some((sink.table.as_ref()?, &plan.settings)))
        });
        let mut tables = BTreeMap::from_iter(sinks.map(|(table, settings)| (&table.name, (table, settings))));
        tables.retain(|name, (table, settings)| {
            let is_meant = self
                .table
                .as_ref()
                .map_or(settings.dead_letter_table.as_ref() != Some(name), |wanted| wanted == *name);
            is_meant && table.is_kafka()
        });
        if tables.is_empty() {
            let name = self.table.as_ref().map(|name| format!(" `{name}`")).unwrap_or_default();
            return Err(Error::invalid(format_args!("the script writes no table{name} in Kafka")));
        }
        let mut differing = 0;
        for (table, settings) in tables.into_values() {
            let (key, since) =
                (self.key_of(table)?, self.since.map(|time| time.millis(Some(&settings.zone))));
            let shadow = self.shadow(table)?.by(&key);
            differing += self.compare(table, &live(script, table, since)?.by(&key), &shadow)?;
        }
        match differing {
            0 => Ok(()),
            1 => Err(Error::data("1 key differs")),
            _ => Err(Error::data(format_args!("{differing} keys differ"))),
        }
    }

    fn key_of(&self, table: &TableDef) -> Result<Vec<String>> {
        let names = Vec::from_iter(table.columns.iter().map(|column| column.name.clone()));
        if let Some(unknown) = self.key.iter().find(|name| !names.contains(name)) {
            return Err(Error::invalid(format_args!("`{}` has no column `{unknown}`", table.name))
                .suggesting(unknown, names));
        }
        let primary = table.primary_key.iter().map(|&index| names[index].clone()).collect();
        let in_messages = table.options.reader().get_or("key.fields", Vec::new())?;
        Ok([self.key.clone(), primary, in_messages].into_iter().find(|key| !key.is_empty()).unwrap_or(names))
    }

    fn shadow<'a>(&self, table: &'a TableDef) -> Result<Contents<'a>> {
        let mut contents = Contents::new(table);
        for path in Shadow(self.shadow.clone()).files(&table.name)? {
            let unreadable = |error: std::io::Error| {
                Error::invalid(format_args!("cannot read {}: {error}", path.display()))
            };
            let (mut file, mut line) =
                (std::io::BufReader::new(std::fs::File::open(&path).map_err(unreadable)?), Vec::new());
            // A shadow that still runs may be in the midst of its last line.
            for number in 1.. {
                line.clear();
                if file.read_until(b'\n', &mut line).map_err(unreadable)? == 0 || !line.ends_with(b"\n") {
                    break;
                }
                let change =
                    serde_json::from_slice::<Value>(&line).ok().filter(|change| change["row"].is_object());
                let mut change = change.ok_or_else(|| {
                    Error::data(format_args!("{}, line {number}: it is no change", path.display()))
                })?;
                contents
                    .apply(change["row"].take(), change["op"].as_str().is_some_and(|op| op.starts_with('-')));
            }
        }
        Ok(contents)
    }

    /// Returns how many keys differ.
    fn compare(
        &self,
        table: &TableDef,
        live: &BTreeMap<String, Vec<Value>>,
        shadow: &BTreeMap<String, Vec<Value>>,
    ) -> Result<usize> {
        let (mut equal, mut differing, mut left_out) = (0, 0, 0);
        for key in BTreeSet::from_iter(live.keys().chain(shadow.keys())) {
            let [live, shadow] = [live, shadow].map(|side| side.get(key).map_or(&[][..], Vec::as_slice));
            if live == shadow {
                equal += 1;
            } else if self.common && (live.is_empty() || shadow.is_empty()) {
                left_out += 1;
            } else {
                differing += 1;
                let rows = |side: &str, rows: &[Value]| match rows {
                    [] => format!("  {side} has no row\n"),
                    _ => rows.iter().map(|row| format!("  {side} {row}\n")).collect(),
                };
                let key: Value = serde_json::from_str(key).map_err(Error::internal)?;
                let lines = match self.output {
                    Format::Json => format!(
                        "{}\n",
                        json!({"table": table.name, "key": key, "live": live, "shadow": shadow})
                    ),
                    Format::Table => {
                        format!("{} {key}\n{}{}", table.name, rows("live  ", live), rows("shadow", shadow))
                    }
                };
                print(lines.as_bytes())?;
            }
        }
        let left_out = if self.common { format!(", {left_out} on one side only") } else { String::new() };
        log::info!("{}: {equal} equal, {differing} different{left_out}", table.name);
        if equal + differing == 0 {
            log::warn!("{}: nothing was compared", table.name);
        }
        Ok(differing)
    }
}

/// What a reader of committed messages sees in the table's topic now.
fn live<'a>(script: &Script, table: &'a TableDef, since: Option<i64>) -> Result<Contents<'a>> {
    let mut options =
        vec![("scan.bounded.mode", "latest-offset"), ("properties.isolation.level", "read_committed")];
    let millis = since.map(|millis| millis.to_string());
    match &millis {
        _ if table.connector() == "upsert-kafka" => {}
        Some(millis) => {
            options.extend([("scan.startup.mode", "timestamp"), ("scan.startup.timestamp-millis", millis)])
        }
        None => options.push(("scan.startup.mode", "earliest-offset")),
    }
    let (mut contents, encoder) = (Contents::new(table), JsonEncoder::for_results(&table.columns));
    script.read(table, &options)?.for_each(|batch| {
        let rows = json_rows(&batch, &encoder)?.into_iter().enumerate();
        rows.for_each(|(index, row)| contents.apply(row, batch.weight(index) < 0));
        Ok(())
    })?;
    Ok(contents)
}
