//! Pulls the values that the schema asks for out of `jiter`, straight into columns, and skips the rest.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, NumberAny, NumberInt, Peek};
use weir_types::text::excerpt;
use weir_types::{ColumnBuilder, Field, TypeKind};

use super::{Json, map_value};
use crate::format::{Decoder, Fault, warn_of_null, warn_once};

pub(super) type Decoded<T = ()> = Result<T, Fault>;

impl From<JiterError> for Fault {
    fn from(error: JiterError) -> Self {
        let hint = match error.error_type {
            JiterErrorType::JsonError(JsonErrorType::InvalidUnicodeCodePoint) => "; the text must be UTF-8",
            JiterErrorType::JsonError(
                JsonErrorType::EofWhileParsingList | JsonErrorType::EofWhileParsingObject,
            ) => "; in a file, each record must be on one line",
            JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => "; the limit is 200 levels",
            _ => "",
        };
        Self::new(format_args!("malformed JSON at byte {}: {}{hint}", error.index + 1, error.error_type))
    }
}

impl Json {
    pub(in crate::format) fn decoder(&self, wanted: &[Field]) -> Self {
        Self { fields: wanted.to_vec(), ..self.clone() }
    }

    /// The parser must be at an object. Each column gets one value.
    pub(super) fn object(
        &self,
        json: &mut Jiter,
        fields: &[Field],
        columns: &mut [ColumnBuilder],
    ) -> Decoded {
        let row = columns.first().map_or(0, ColumnBuilder::len);
        // Keys mostly come in the schema's order.
        let find = |key: &str, likely: usize| match fields.get(likely) {
            Some(field) if field.name == key => Some(likely),
            _ => fields.iter().position(|field| field.name == key),
        };
        let mut likely = 0;
        let mut next = json.known_object()?.map(|key| find(key, likely));
        while let Some(found) = next {
            let peek = json.peek()?;
            if let Some(index) = found {
                if columns[index].len() > row {
                    // Of two values for one key, the later counts.
                    columns[index].truncate(row);
                }
                let field = &fields[index];
                self.value(json, peek, &field.ty.kind, &mut columns[index])
                    .map_err(|fault| fault.in_field(&field.name))?;
                likely = index + 1;
            } else {
                json.known_skip(peek)?;
            }
            next = json.next_key()?.map(|key| find(key, likely));
        }
        for (column, field) in columns.iter_mut().zip(fields).filter(|(column, _)| column.len() == row) {
            if self.require_fields {
                return Err(Fault::new("it is missing").in_field(&field.name));
            }
            column.push_null();
        }
        Ok(())
    }

    /// Takes one value off the parser. Malformed JSON is an error even where a value of the wrong type is not.
    #[inline]
    pub(super) fn value(
        &self,
        json: &mut Jiter,
        peek: Peek,
        ty: &TypeKind,
        out: &mut ColumnBuilder,
    ) -> Decoded {
        match (peek, ty) {
            (Peek::String, TypeKind::VarChar(_) | TypeKind::Char(_)) => out.push_str(json.known_str()?),
            (Peek::String, _) => {
                return self.tolerate(self.style.parse(json.known_str()?.as_bytes(), ty, out), ty, out);
            }
            (Peek::Object, TypeKind::Row(fields)) => {
                self.object(json, fields, out.fields())?;
                out.close();
            }
            (Peek::Array, TypeKind::Array(element)) => {
                let (items, mut next) = (out.items(), json.known_array()?);
                while let Some(peek) = next {
                    match peek {
                        Peek::String if element.kind.is_string() => items.push_str(json.known_str()?),
                        _ => self.nested_value(json, peek, &element.kind, items)?,
                    }
                    next = json.array_step()?;
                }
                out.close();
            }
            _ if peek.is_num() && ty.is_integer() => return self.integer(json, peek, ty, out),
            _ => return self.other_value(json, peek, ty, out),
        }
        Ok(())
    }

    fn nested_value(&self, json: &mut Jiter, peek: Peek, ty: &TypeKind, out: &mut ColumnBuilder) -> Decoded {
        if peek.is_num() && ty.is_integer() {
            self.integer(json, peek, ty, out)
        } else {
            self.value(json, peek, ty, out)
        }
    }

    #[inline]
    fn integer(&self, json: &mut Jiter, peek: Peek, ty: &TypeKind, out: &mut ColumnBuilder) -> Decoded {
        let start = json.current_index();
        let value = match json.known_number(peek) {
            Ok(NumberAny::Int(NumberInt::Int(value))) => Some(value),
            Ok(NumberAny::Float(value)) => (value.abs() < i64::MAX as f64).then(|| {
                if value.fract() != 0.0 {
                    warn_once!("{value} loses its fraction in a column of type {ty}, as in Flink");
                }
                value as i64
            }),
            // `jiter` gives up on the longest integers, some of which fit.
            Err(_) => return self.other_value(json, peek, ty, out),
        };
        match value.filter(|value| ty.integer_range().is_some_and(|range| range.contains(value))) {
            Some(value) => out.push_int(value),
            None => return self.mismatch(json.slice_to_current(start), ty, out),
        }
        Ok(())
    }

    fn other_value(&self, json: &mut Jiter, peek: Peek, ty: &TypeKind, out: &mut ColumnBuilder) -> Decoded {
        if peek == Peek::Object && matches!(ty, TypeKind::Map(..) | TypeKind::Multiset(_)) {
            let entries = out.items();
            let mut key = json.known_object()?.map(|key| entries.fields()[0].push_str(key));
            while key.is_some() {
                let peek = json.peek()?;
                self.nested_value(json, peek, map_value(ty), &mut entries.fields()[1])?;
                entries.close();
                key = json.next_key()?.map(|key| entries.fields()[0].push_str(key));
            }
            out.close();
            return Ok(());
        }
        let start = json.current_index();
        json.known_skip(peek)?;
        let text = json.slice_to_current(start);
        match peek {
            Peek::Null => out.push_null(),
            Peek::Object | Peek::Array if ty.is_string() => {
                // jiter has checked it, but allows more levels.
                let compact = serde_json::from_slice::<serde_json::Value>(text)
                    .map_err(|error| Fault::new(format_args!("{error}; as text, the limit is 127 levels")))?;
                out.push_str(&compact.to_string());
            }
            _ if ty.is_binary() || ty.is_nested() => return self.mismatch(text, ty, out),
            _ => return self.tolerate(self.style.parse(text, ty, out), ty, out),
        }
        Ok(())
    }

    fn mismatch(&self, text: &[u8], ty: &TypeKind, out: &mut ColumnBuilder) -> Decoded {
        self.tolerate(Err(Fault::new(format_args!("{} is not a valid {ty}", excerpt(text)))), ty, out)
    }

    #[inline]
    fn tolerate(&self, converted: Decoded, ty: &TypeKind, out: &mut ColumnBuilder) -> Decoded {
        converted.or_else(|fault| self.fall_back(fault, ty, out))
    }

    #[cold]
    fn fall_back(&self, fault: Fault, ty: &TypeKind, out: &mut ColumnBuilder) -> Decoded {
        if !self.lenient {
            return Err(fault.hinting("; 'json.ignore-parse-errors' makes such a value NULL"));
        }
        warn_of_null(&match ty {
            TypeKind::Timestamp(_) | TypeKind::TimestampLtz(_) => {
                fault.hinting(", and 'json.timestamp-format.standard' chooses a space or a T")
            }
            _ => fault,
        });
        out.push_null();
        Ok(())
    }
}

impl Decoder for Json {
    /// A record is an object or an array of them.
    fn decode(&mut self, record: &[u8], columns: &mut [ColumnBuilder]) -> Decoded<usize> {
        let mut json = Jiter::new(record);
        let first = json.peek()?;
        let (mut next, mut rows) = (if first == Peek::Array { json.known_array()? } else { Some(first) }, 0);
        while let Some(peek) = next {
            if peek != Peek::Object {
                let hint = if self.lenient { "" } else { "; 'json.ignore-parse-errors' skips such records" };
                return Err(Fault::new("it is not a JSON object").hinting(hint));
            }
            self.object(&mut json, &self.fields, columns)?;
            rows += 1;
            next = if first == Peek::Array { json.array_step()? } else { None };
        }
        let rest = record[json.current_index()..].trim_ascii();
        if !rest.is_empty() {
            warn_once!("what follows a record's JSON is ignored, as in Flink: {}", excerpt(rest));
        }
        Ok(rows)
    }
}
