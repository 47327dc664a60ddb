//! The `kafka` and `upsert-kafka` connectors, on librdkafka.

mod batch_size;
mod client;
mod discovery;
mod oauth;
mod reader;
mod reports;
mod retry;
mod rows;
mod sasl;
mod sink;
mod tls;
mod transaction;
mod writer;

use std::sync::Arc;

use client::Cluster;
use weir_types::source::Changes;
use weir_types::{Error, Field, OptionReader, Result, TableDef, TypeKind};

use crate::Connector;
use crate::format::{Format, FormatPlugins};

/// What the metadata of the value's format starts with.
const VALUE_METADATA: &str = "value.";

/// What the source and the sink of one table have in common.
struct Table {
    cluster: Cluster,
    topics: Topics,
    key: Option<Part>,
    value: Part,
    /// Whether a message replaces the one before it with its key, and deletes that if it has no value.
    upserts: bool,
}

enum Topics {
    Named(Vec<String>),
    Matching(regex::Regex),
}

impl Topics {
    fn single(&self) -> Option<&str> {
        match self {
            Self::Named(names) if names.len() == 1 => Some(&names[0]),
            _ => None,
        }
    }
}

/// A message's key or its value.
struct Part {
    format: Format,
    /// The table's columns that it holds, by index and by their name in the table.
    columns: Vec<(usize, String)>,
    /// What those names have in front of the names in the message.
    prefix: String,
}

pub(crate) fn connector(
    table: &TableDef,
    options: &OptionReader,
    formats: &dyn FormatPlugins,
) -> Result<Connector> {
    let find = |name: &String| {
        let unknown = || {
            options
                .invalid("key.fields", format_args!("there is no column `{name}`"))
                .suggesting(name, table.columns.iter().map(|c| &c.name))
        };
        table.columns.iter().position(|column| column.name == *name).ok_or_else(unknown)
    };
    let key_columns =
        options.get_or("key.fields", Vec::new())?.iter().map(find).collect::<Result<Vec<_>>>()?;
    let (key, value) = parts(&table.columns, key_columns, options, formats)?;
    if !table.primary_key.is_empty() && value.format.changes() == Changes::Inserts {
        return Err(Error::invalid("this 'kafka' table holds inserts, so it cannot have a PRIMARY KEY")
            .with_help("'upsert-kafka' keeps the newest row of each key")
            .at(table.options.span));
    }
    let shared =
        Table { topics: topics(options)?, cluster: Cluster::new(options)?, key, value, upserts: false };
    shared.open(table, options)
}

pub(crate) fn upsert_connector(
    table: &TableDef,
    options: &OptionReader,
    formats: &dyn FormatPlugins,
) -> Result<Connector> {
    if table.primary_key.is_empty() {
        return Err(Error::invalid(
            "an 'upsert-kafka' table needs a PRIMARY KEY, which is its messages' key",
        )
        .at(table.options.span));
    }
    options.require::<String>("value.format")?;
    let (key, value) = parts(&table.columns, table.primary_key.clone(), options, formats)?;
    value.check_inserts("value.format", options)?;
    let shared =
        Table { topics: topics(options)?, cluster: Cluster::new(options)?, key, value, upserts: true };
    shared.open(table, options)
}

fn topics(options: &OptionReader) -> Result<Topics> {
    let topics = match options.get::<String>("topic-pattern")? {
        Some(pattern) => Topics::Matching(
            regex::Regex::new(&format!("^(?:{pattern})$"))
                .map_err(|error| options.invalid("topic-pattern", error))?,
        ),
        None => Topics::Named(options.require("topic")?),
    };
    if let Topics::Named(names) = &topics {
        let is_legal = |name: &String| {
            name.len() < 250
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        if names.is_empty() || !names.iter().all(is_legal) {
            return Err(options.invalid(
                "topic",
                "a topic's name has letters, digits, `.`, `_` and `-`, and `;` separates two",
            ));
        }
    }
    Ok(topics)
}

fn parts(
    columns: &[Field],
    key_columns: Vec<usize>,
    options: &OptionReader,
    formats: &dyn FormatPlugins,
) -> Result<(Option<Part>, Part)> {
    let part = |format_key: &str, option_prefix: &str, indices: Vec<usize>, prefix: String| {
        let in_message = |&index: &usize| {
            Field::new(
                columns[index].name.strip_prefix(&prefix).unwrap_or(&columns[index].name),
                columns[index].ty.clone(),
            )
        };
        let format = Format::from_options(
            options,
            format_key,
            option_prefix,
            &indices.iter().map(in_message).collect::<Vec<_>>(),
            formats,
        )?;
        Ok::<_, Error>(Part {
            format,
            columns: indices.into_iter().map(|index| (index, columns[index].name.clone())).collect(),
            prefix,
        })
    };
    let repeats_key =
        options.choice("value.fields-include", &[("ALL", true), ("EXCEPT_KEY", false)])?.unwrap_or(true);
    let prefix = options.get_or("key.fields-prefix", String::new())?;
    if !prefix.is_empty() && repeats_key {
        return Err(options.invalid("key.fields-prefix", "it needs 'value.fields-include' = 'EXCEPT_KEY'"));
    }
    let value_columns =
        (0..columns.len()).filter(|index| repeats_key || !key_columns.contains(index)).collect();
    let key = match options.get::<String>("key.format")? {
        None if key_columns.is_empty() => None,
        Some(_) if key_columns.is_empty() => {
            return Err(options.invalid("key.format", "it needs 'key.fields'"));
        }
        _ => Some(part("key.format", "key.", key_columns, prefix)?),
    };
    key.iter().try_for_each(|key| key.check_inserts("key.format", options))?;
    let (format_key, option_prefix) = if options.get::<String>("value.format")?.is_some() {
        ("value.format", "value.")
    } else {
        ("format", "")
    };
    Ok((key, part(format_key, option_prefix, value_columns, String::new())?))
}

impl Part {
    fn check_inserts(&self, option: &str, options: &OptionReader) -> Result<()> {
        if self.format.changes() != Changes::Inserts {
            return Err(options.invalid(option, "it must be a format of plain rows, not of changes"));
        }
        Ok(())
    }
}

impl Table {
    fn open(mut self, definition: &TableDef, options: &OptionReader) -> Result<Connector> {
        if let Some(topic) = self.topics.single() {
            self.value.format.suggest_subject(format!("{topic}-value"));
            self.key.iter_mut().for_each(|key| key.format.suggest_subject(format!("{topic}-key")));
        }
        let shared = Arc::new(self);
        let (source, sink) =
            (discovery::source(&shared, options)?, sink::sink(&shared, definition, options)?);
        let writable =
            shared.key.iter().chain([&shared.value]).try_for_each(|part| part.format.check_writable());
        let sink = writable.map(|()| sink).map_err(|error| error.at(definition.options.span));
        Ok(Connector { source: Some(source), sink: Some(sink), lookup: None })
    }

    fn changes(&self) -> Changes {
        if self.upserts { Changes::Upserts } else { self.value.format.changes() }
    }

    fn identity(&self) -> String {
        match &self.topics {
            Topics::Named(names) => format!("kafka:{}", names.join(";")),
            Topics::Matching(pattern) => format!("kafka:{pattern}"),
        }
    }
}

/// The metadata that can be both read and written.
fn common_metadata() -> Vec<Field> {
    let header =
        [Field::new("key", TypeKind::STRING.nullable()), Field::new("value", TypeKind::BYTES.nullable())];
    vec![
        Field::new("topic", TypeKind::STRING.nullable()),
        Field::new(
            "headers",
            TypeKind::map(TypeKind::STRING.nullable(), TypeKind::BYTES.nullable()).nullable(),
        ),
        Field::new("header-list", TypeKind::array(TypeKind::row(header).nullable()).nullable()),
        Field::new("timestamp", TypeKind::TimestampLtz(3).nullable()),
    ]
}
