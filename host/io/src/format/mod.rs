//! How records turn into rows, and rows into records.

mod avro;
mod container;
mod csv;
mod dates;
mod json;
mod parquet;
mod plugin;
mod raw;
mod scalar;
mod scan;
#[cfg(test)]
mod tests;

pub(crate) use container::{Batches, Container, FileEncoder};
pub(crate) use json::Json;
pub use json::JsonEncoder;
pub use plugin::{FormatPlugins, NoPlugins};
use scan::Lines;
use weir_types::sink::Accepts;
use weir_types::source::{Changes, Pushdown, Undecodable};
use weir_types::{Column, ColumnBuilder, DeadLetter, Error, Field, OptionReader, Rejection, Result};

/// It takes what its options start with.
type Open = fn(&OptionReader, &str, &[Field]) -> Result<Format>;

const FORMATS: [(&str, Open); 8] = [
    ("avro", |options, prefix, fields| avro::Avro::new(options, prefix, fields).map(Format::Avro)),
    ("avro-confluent", |options, prefix, fields| {
        avro::Confluent::new(options, prefix, fields).map(Format::Confluent)
    }),
    ("canal-json", |options, prefix, fields| json::Canal::new(options, prefix, fields).map(Format::Canal)),
    ("csv", |options, prefix, fields| csv::Csv::new(options, prefix, fields).map(Format::Csv)),
    ("debezium-json", |options, prefix, fields| {
        json::Debezium::new(options, prefix, fields).map(Format::Debezium)
    }),
    ("json", |options, prefix, fields| json::Json::new(options, prefix, fields).map(Format::Json)),
    ("parquet", |_, _, _| Err(Error::invalid("the format 'parquet' is only for files"))),
    ("raw", |options, prefix, fields| raw::Raw::new(options, prefix, fields).map(Format::Raw)),
];
/// Flink's other formats.
const UNSUPPORTED: &[&str] = &["debezium-avro-confluent", "maxwell-json", "ogg-json", "orc", "protobuf"];

pub fn names() -> impl Iterator<Item = &'static str> {
    FORMATS.iter().map(|(name, _)| *name)
}

/// A format of single records: a message's key or value, or a file's line.
#[derive(Clone)]
pub(crate) enum Format {
    Json(json::Json),
    Debezium(json::Debezium),
    Canal(json::Canal),
    Csv(csv::Csv),
    Raw(raw::Raw),
    Avro(avro::Avro),
    Confluent(avro::Confluent),
    Plugin(plugin::Plugin),
}

pub(crate) trait Decoder {
    /// Appends a record's rows to `columns`, and returns how many. After an error, they may hold part of one.
    fn decode(&mut self, record: &[u8], columns: &mut [ColumnBuilder]) -> Result<usize, Fault>;

    /// Appends the rows of up to `max` of the lines that `text` starts with, for as long as it has a faster way to do
    /// that than [`decode`](Self::decode). A format with weights or metadata has none.
    fn decode_lines(&mut self, _text: &[u8], _max: usize, _columns: &mut [ColumnBuilder]) -> Lines {
        Lines::default()
    }

    fn push_down(&mut self, _pushdown: &Pushdown) {}

    /// The weight of one of the last record's rows.
    fn weight(&self, _row: usize) -> i8 {
        1
    }

    /// Appends one of the format's [`metadata`](Format::metadata), once for each of the record's `rows`.
    fn push_metadata(
        &self,
        _record: &[u8],
        key: &str,
        _rows: usize,
        _out: &mut ColumnBuilder,
    ) -> Result<(), Fault> {
        Err(Fault::new(format_args!("the format has no metadata '{key}'")))
    }

    /// Called after each batch. It fails if the faults since the last time were the decoder's, and not the records'.
    fn check(&mut self) -> Result<()> {
        Ok(())
    }
}

pub trait Encoder {
    /// Appends one row as a record, without a line break.
    fn encode(&self, columns: &[Column], row: usize, out: &mut Vec<u8>) -> Result<()>;

    /// Appends the record that retracts a row, if the format has such records.
    fn encode_retraction(&self, _columns: &[Column], _row: usize, _out: &mut Vec<u8>) -> Result<()> {
        Err(Error::internal("a retraction was given to a format of inserts"))
    }

    /// Whether a row is a message without a value, rather than a record.
    fn is_absent(&self, _columns: &[Column], _row: usize) -> bool {
        false
    }
}

/// Why a record gives no row.
#[derive(Clone)]
pub(crate) struct Fault(Box<(Vec<String>, String)>);

impl Fault {
    #[cold]
    pub(crate) fn new(reason: impl std::fmt::Display) -> Self {
        Self(Box::new((Vec::new(), reason.to_string())))
    }

    fn hinting(mut self, hint: &str) -> Self {
        self.0.1 += hint;
        self
    }

    fn in_field(mut self, name: &str) -> Self {
        self.0.0.insert(0, name.to_owned());
        self
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (path, reason) = &*self.0;
        if path.is_empty() { f.write_str(reason) } else { write!(f, "field `{}`: {reason}", path.join(".")) }
    }
}

impl Format {
    /// Reads the format that the option `key` names. Its own options start with `prefix` and its name.
    pub fn from_options(
        options: &OptionReader,
        key: &str,
        prefix: &str,
        fields: &[Field],
        plugins: &dyn FormatPlugins,
    ) -> Result<Self> {
        let name: String = options.require(key)?;
        let prefix = format!("{prefix}{name}.");
        let built_in = FORMATS.iter().find(|(known, _)| *known == name);
        match (plugin::Plugin::new(plugins, &name, options, &prefix, fields), built_in) {
            (Some(plugin), _) => plugin.map(Self::Plugin),
            (None, Some((_, open))) => open(options, &prefix, fields),
            (None, None) if UNSUPPORTED.contains(&name.as_str()) => {
                Err(Error::unsupported(format_args!("the format '{name}'")).with_help(format_args!(
                    "`weir plugin new {name} --kind format` starts a plugin that stands in for it"
                )))
            }
            (None, None) => {
                Err(Error::invalid(format_args!("unknown format '{name}'")).with_help(format_args!(
                    "the formats are {}, and plugins such as logfmt",
                    Vec::from_iter(names()).join(", ")
                )))
            }
        }
        .map_err(|error| if error.span().is_some() { error } else { options.blame(key, error) })
    }

    pub fn changes(&self) -> Changes {
        if matches!(self, Self::Debezium(_) | Self::Canal(_)) {
            Changes::Retractions
        } else {
            Changes::Inserts
        }
    }

    pub fn takes_filters(&self) -> bool {
        matches!(self, Self::Json(_) | Self::Csv(_))
    }

    /// What a record tells beside its rows.
    pub fn metadata(&self) -> Vec<Field> {
        match self {
            Self::Debezium(_) => json::Debezium::metadata(),
            Self::Canal(_) => json::Canal::metadata(),
            _ => Vec::new(),
        }
    }

    /// What a sink takes in this format. The changes of one `key` are to stay in order.
    pub fn accepts(&self, key: Vec<usize>) -> Accepts {
        if self.changes() == Changes::Inserts { Accepts::Inserts } else { Accepts::Retractions { key } }
    }

    pub fn check_writable(&self) -> Result<()> {
        match self {
            Self::Debezium(debezium) => debezium.check_writable(),
            Self::Confluent(confluent) => confluent.check_writable(),
            _ => Ok(()),
        }
    }

    /// Names the subject in a schema registry, unless the table does.
    pub fn suggest_subject(&mut self, subject: String) {
        if let Self::Confluent(confluent) = self {
            confluent.subject.get_or_insert(subject);
        }
    }

    /// Whether a message that lacks this part has NULL for it, rather than no row.
    pub fn reads_absent(&self) -> bool {
        matches!(self, Self::Raw(_))
    }

    /// Whether every byte of a file is data, so that a blank line is a record too.
    pub fn is_verbatim(&self) -> bool {
        matches!(self, Self::Raw(_))
    }

    /// How many lines at the top of a file are no records.
    pub fn skipped_lines(&self) -> u64 {
        if let Self::Csv(csv) = self { csv.skipped_lines } else { 0 }
    }

    /// Whether one of those lines, or the one after them, is no record.
    pub fn passes_over(&self, text: &[u8], line: u64, file: &std::path::Path) -> bool {
        matches!(self, Self::Csv(csv) if line <= csv.skipped_lines || csv.is_sure_header(text, file))
    }

    /// `wanted` is some of the format's fields, in which rows may have lost fields too.
    pub fn decoder(&self, wanted: &[Field], old_rows: bool) -> Box<dyn Decoder> {
        match self {
            Self::Json(json) => Box::new(json.record_decoder(wanted)),
            Self::Debezium(debezium) => Box::new(debezium.decoder(wanted, old_rows)),
            Self::Canal(canal) => Box::new(canal.decoder(wanted, old_rows)),
            Self::Csv(csv) => Box::new(csv.decoder(wanted)),
            Self::Raw(raw) => Box::new(raw.clone()),
            Self::Avro(avro) => Box::new(avro.decoder(wanted)),
            Self::Confluent(confluent) => Box::new(confluent.decoder(wanted)),
            Self::Plugin(plugin) => Box::new(plugin.decoder(wanted)),
        }
    }

    pub fn encoder(&self) -> Box<dyn Encoder> {
        match self {
            Self::Json(json) => Box::new(json.encoder()),
            Self::Debezium(debezium) => Box::new(debezium.encoder()),
            Self::Canal(canal) => Box::new(canal.encoder()),
            Self::Csv(csv) => Box::new(csv.clone()),
            Self::Raw(raw) => Box::new(raw.clone()),
            Self::Avro(avro) => Box::new(avro.encoder()),
            Self::Confluent(confluent) => Box::new(confluent.encoder()),
            Self::Plugin(plugin) => Box::new(plugin.encoder()),
        }
    }

    /// Where the record at the start of `bytes` ends in a file, if its line break is there, and how many
    /// line breaks are inside it.
    #[inline]
    pub fn record_end(&self, bytes: &[u8]) -> Option<(usize, u64)> {
        match self {
            Self::Csv(csv) => csv.record_end(bytes),
            _ => Some((memchr::memchr(b'\n', bytes)?, 0)),
        }
    }

    /// Fails if a record would be read back from a file as several. The built-in formats escape line breaks,
    /// apart from `raw`, which writes what it is given.
    pub fn check_line(&self, record: &[u8]) -> Result<()> {
        match self {
            Self::Plugin(plugin) if record.contains(&b'\n') => Err(Error::data(format_args!(
                "the format '{}' put a line break in a line of a file",
                plugin.name
            ))),
            _ => Ok(()),
        }
    }

    pub fn undecodable(&self, fault: Fault, origin: String, record: &[u8]) -> Undecodable {
        let tolerated = match self {
            Self::Json(json) => json.lenient,
            Self::Debezium(debezium) => debezium.json.lenient,
            Self::Canal(canal) => canal.json.lenient,
            Self::Csv(csv) => csv.lenient,
            Self::Raw(_) | Self::Avro(_) | Self::Confluent(_) => false,
            Self::Plugin(plugin) => plugin.lenient,
        };
        Undecodable {
            letter: DeadLetter {
                rejection: Rejection::Undecodable,
                origin,
                reason: fault.to_string(),
                payload: record.to_vec(),
            },
            tolerated,
        }
    }
}

/// For where Flink's reading, which Weir keeps to, loses or changes a value in silence.
macro_rules! warn_once {
    ($($message:tt)*) => {{
        static WARNED: std::sync::Once = std::sync::Once::new();
        WARNED.call_once(|| log::warn!("{}; further ones get no warning", format_args!($($message)*)));
    }};
}
use warn_once;

/// A wrong separator or date pattern would otherwise give NULLs in silence.
#[cold]
fn warn_of_null(fault: &Fault) {
    warn_once!("'ignore-parse-errors' makes a value NULL: {fault}");
}

/// Runs `decode` for one value. If it fails and `lenient` is set, the value is NULL instead.
#[inline]
fn or_null(
    lenient: bool,
    out: &mut ColumnBuilder,
    decode: impl FnOnce(&mut ColumnBuilder) -> Result<(), Fault>,
) -> Result<(), Fault> {
    if !lenient {
        return decode(out);
    }
    let len = out.len();
    if let Err(fault) = decode(out) {
        warn_of_null(&fault);
        out.truncate(len);
        out.push_null();
    }
    Ok(())
}
