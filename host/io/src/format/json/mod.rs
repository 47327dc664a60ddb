//! Flink's `json` format, and those that wrap its rows in changes.

mod canal;
mod debezium;
mod decode;
mod encode;
mod envelope;
mod layout;

pub(super) use canal::Canal;
pub(super) use debezium::Debezium;
pub use encode::JsonEncoder;
use weir_types::{Error, Field, OptionReader, Result, TypeKind};

use super::scalar::Style;

#[derive(Clone)]
pub(crate) struct Json {
    fields: Vec<Field>,
    style: Style,
    /// Whether a bad value is NULL and a bad record is skipped.
    pub(super) lenient: bool,
    require_fields: bool,
    omit_nulls: bool,
    null_key: NullKey,
}

/// What becomes of a map's entry whose key is NULL.
#[derive(Clone)]
enum NullKey {
    Fail,
    Drop,
    Literal(String),
}

impl Json {
    pub(crate) fn new(options: &OptionReader, prefix: &str, fields: &[Field]) -> Result<Self> {
        let key = |name: &str| format!("{prefix}{name}");
        let flag = |name: &str| options.get_or(&key(name), false);
        options.ignore(&[&key("decode.json-parser.enabled")]);
        let separator =
            options.choice(&key("timestamp-format.standard"), &[("SQL", b' '), ("ISO-8601", b'T')])?;
        let literal = NullKey::Literal(options.get_or(&key("map-null-key.literal"), "null".to_owned())?);
        let modes = [("FAIL", NullKey::Fail), ("DROP", NullKey::Drop), ("LITERAL", literal)];
        let lenient = flag("ignore-parse-errors")?;
        let json = Self {
            fields: fields.to_vec(),
            style: Style {
                separator: separator.unwrap_or(b' '),
                plain_decimals: flag("encode.decimal-as-plain-number")?,
                any_dates: !lenient,
            },
            lenient,
            require_fields: flag("fail-on-missing-field")?,
            omit_nulls: flag("encode.ignore-null-fields")?,
            null_key: options.choice(&key("map-null-key.mode"), &modes)?.unwrap_or(NullKey::Fail),
        };
        if json.lenient && json.require_fields {
            return Err(options
                .invalid(&key("fail-on-missing-field"), "it cannot be combined with ignore-parse-errors"));
        }
        match fields.iter().find(|field| !has_string_keys(&field.ty.kind)) {
            Some(field) => Err(Error::invalid(format_args!(
                "the keys of maps in JSON are strings, but `{}` is {}",
                field.name, field.ty
            ))),
            None => Ok(json),
        }
    }

    pub(super) fn record_decoder(&self, wanted: &[Field]) -> impl super::Decoder + use<> {
        layout::LayoutDecoder::new(self.decoder(wanted))
    }
}

fn has_string_keys(ty: &TypeKind) -> bool {
    match ty {
        TypeKind::Map(key, _) | TypeKind::Multiset(key) if !key.kind.is_string() => false,
        TypeKind::Row(fields) => fields.iter().all(|field| has_string_keys(&field.ty.kind)),
        _ => ty.item().is_none_or(|item| has_string_keys(&item.kind)),
    }
}

fn map_value(ty: &TypeKind) -> &TypeKind {
    if let TypeKind::Map(_, value) = ty { &value.kind } else { &TypeKind::Int }
}
