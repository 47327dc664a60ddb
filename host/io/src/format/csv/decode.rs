//! Records without a quote are split in place. The others go through `csv-core`.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};
use weir_types::source::Pushdown;
use weir_types::{ColumnBuilder, Field, TypeKind};

use super::Csv;
use super::lines::Target;
use crate::format::scalar::is_spelled_number;
use crate::format::scan::{Lines, Usual};
use crate::format::{Decoder, Fault, or_null, warn_of_null};

struct CsvDecoder {
    csv: Csv,
    /// For each of the format's fields, if it is wanted.
    targets: Vec<Option<Target>>,
    reader: Reader,
    unquoted: Vec<u8>,
    ends: Vec<usize>,
}

impl Csv {
    pub(in crate::format) fn decoder(&self, wanted: &[Field]) -> impl Decoder + use<> {
        let target = |field: &Field| {
            let column = wanted.iter().position(|wanted| wanted.name == field.name)?;
            let ty = wanted[column].ty.kind.clone();
            // Any text may be the one that means NULL.
            Some(Target {
                column,
                test: None,
                is_dispensable: false,
                usual: Usual::of(&ty, self.style)
                    .filter(|_| self.null_literal.is_none() && !self.empty_is_null),
                ty,
            })
        };
        let reader = ReaderBuilder::new()
            .delimiter(self.delimiter)
            .terminator(Terminator::Any(b'\n'))
            .quoting(self.quote.is_some())
            .quote(self.quote.unwrap_or(b'"'))
            .escape(self.escape)
            .build();
        CsvDecoder {
            csv: self.clone(),
            targets: self.fields.iter().map(target).collect(),
            reader,
            unquoted: Vec::new(),
            ends: Vec::new(),
        }
    }

    /// The first line break that is not inside a quoted field.
    #[inline]
    pub(in crate::format) fn record_end(&self, bytes: &[u8]) -> Option<(usize, u64)> {
        let Some(quote) = self.quote.filter(|_| !(self.comments && bytes.starts_with(b"#"))) else {
            return Some((memchr::memchr(b'\n', bytes)?, 0));
        };
        // Lines are short, and a vectorized search is slower to start than this is to finish.
        let first = bytes.iter().position(|&byte| byte == b'\n' || byte == quote)?;
        let (mut quoted, mut closed_at, mut index, mut breaks) = (false, None, first, 0);
        loop {
            match *bytes.get(index)? {
                b'\n' if !quoted => return Some((index, breaks)),
                b'\n' => breaks += 1,
                byte if byte == quote && quoted => (quoted, closed_at) = (false, Some(index)),
                byte if byte == quote => {
                    let before = bytes[..index].iter().rfind(|byte| !(self.trims && self.is_blank(**byte)));
                    quoted = before.is_none_or(|byte| *byte == self.delimiter) || closed_at == Some(index - 1)
                }
                byte if quoted && Some(byte) == self.escape => index += 1,
                _ => {}
            }
            index += 1;
        }
    }

    fn is_blank(&self, byte: u8) -> bool {
        byte <= b' ' && byte != self.delimiter
    }

    /// The record without the blanks that follow a quoted field and, if it trims, those around any field.
    fn without_blanks(&self, mut rest: &[u8]) -> Vec<u8> {
        let mut tidy = Vec::with_capacity(rest.len());
        loop {
            rest = &rest[rest.iter().take_while(|byte| self.trims && self.is_blank(**byte)).count()..];
            let quoted = self.quoted_length(rest);
            let end =
                memchr::memchr(self.delimiter, &rest[quoted..]).map_or(rest.len(), |found| quoted + found);
            let blanks = rest[quoted..end]
                .iter()
                .rev()
                .take_while(|byte| (self.trims || quoted > 0) && self.is_blank(**byte));
            tidy.extend(&rest[..end - blanks.count()]);
            let Some(next) = rest.get(end + 1..) else { return tidy };
            tidy.push(self.delimiter);
            rest = next;
        }
    }

    /// How much of the text's start is in quotes, with them.
    fn quoted_length(&self, text: &[u8]) -> usize {
        let Some(quote) = self.quote.filter(|quote| text.first() == Some(quote)) else { return 0 };
        let mut index = 1;
        while let Some(&byte) = text.get(index) {
            let is_pair = Some(byte) == self.escape || text[index..].starts_with(&[quote, quote]);
            if byte == quote && !is_pair {
                return index + 1;
            }
            index += 1 + usize::from(is_pair);
        }
        text.len()
    }

    /// `declared` is the field's type in the table, of which `wanted` may lack fields.
    #[inline]
    pub(super) fn value(
        &self,
        text: &[u8],
        declared: &TypeKind,
        wanted: &TypeKind,
        out: &mut ColumnBuilder,
    ) -> Result<(), Fault> {
        or_null(self.lenient, out, |out| {
            let is_literal = self.null_literal.as_ref().is_some_and(|null| null.as_bytes() == text);
            match is_literal || (self.empty_is_null && text.is_empty()) {
                true => {
                    out.push_null();
                    Ok(())
                }
                false if wanted.is_nested() => self.elements(text, declared, wanted, out),
                false => {
                    self.style.parse(text, wanted, out).map_err(|fault| fault.hinting(mismatch_hint(text)))
                }
            }
        })
    }

    #[cold]
    fn miscount(&self, record: &[u8], found: usize) -> Fault {
        let expected = self.fields.len();
        let count = |mark: u8| record.iter().filter(|byte| **byte == mark).count() + 1;
        let other = [(b',', ","), (b';', ";"), (b'\t', r"\t"), (b'|', "|")]
            .into_iter()
            .find(|(mark, _)| count(*mark) >= expected);
        let hint = match other.filter(|(mark, _)| *mark != self.delimiter && expected > 1) {
            Some((_, mark)) => format!("; 'csv.field-delimiter' = '{mark}' may fit it"),
            None if record.starts_with(b"#") => "; 'csv.allow-comments' skips such lines".to_owned(),
            None if found > expected => "; 'csv.ignore-trailing-unmappable' drops the others".to_owned(),
            None => {
                "; if it is a title, 'csv.skip-lines' skips it, and otherwise the table has too many columns"
                    .to_owned()
            }
        };
        Fault::new(format_args!("it has {found} fields, not {expected}{hint}"))
    }

    fn elements(
        &self,
        text: &[u8],
        declared: &TypeKind,
        wanted: &TypeKind,
        out: &mut ColumnBuilder,
    ) -> Result<(), Fault> {
        let parts: Vec<_> =
            text.split(|&byte| byte == self.element_delimiter).filter(|_| !text.is_empty()).collect();
        if let TypeKind::Array(element) = wanted {
            parts.iter().try_for_each(|part| self.value(part, &element.kind, &element.kind, out.items()))?;
        } else if let (TypeKind::Row(declared), TypeKind::Row(wanted)) = (declared, wanted) {
            if parts.len() != declared.len() {
                return Err(Fault::new(format_args!(
                    "it has {} fields, not {}",
                    parts.len(),
                    declared.len()
                )));
            }
            let kept = parts
                .iter()
                .zip(declared.iter())
                .filter(|(_, field)| wanted.iter().any(|w| w.name == field.name));
            for ((part, field), out) in kept.zip(out.fields()) {
                self.value(part, &field.ty.kind, &field.ty.kind, out)
                    .map_err(|fault| fault.in_field(&field.name))?;
            }
        }
        out.close();
        Ok(())
    }
}

#[cold]
fn mismatch_hint(text: &[u8]) -> &'static str {
    match is_spelled_number(text) || std::str::from_utf8(text).is_err() {
        true => "",
        false if text.is_empty() => "; 'csv.empty-string-as-null' reads it as NULL",
        false => "; 'csv.null-literal' says what means NULL, and 'csv.skip-lines' skips a header",
    }
}

impl CsvDecoder {
    /// Fills `unquoted` and `ends`, with each field followed by one spare byte, as in an unquoted line.
    #[cold]
    fn unquote(&mut self, record: &[u8]) -> Result<(), Fault> {
        let (line, mut text, mut ends) =
            ([record, b"\n"].concat(), vec![0; record.len() + 1], vec![0; record.len() + 2]);
        self.reader.reset();
        let (ReadRecordResult::Record, .., fields) = self.reader.read_record(&line, &mut text, &mut ends)
        else {
            return Err(Fault::new("a quoted field is never closed"));
        };
        self.unquoted.clear();
        self.ends.clear();
        for (&start, &end) in [0].iter().chain(&ends).zip(&ends[..fields]) {
            self.unquoted.extend_from_slice(&text[start..end]);
            self.ends.push(self.unquoted.len());
            self.unquoted.push(self.csv.delimiter);
        }
        Ok(())
    }
}

impl Decoder for CsvDecoder {
    fn push_down(&mut self, pushdown: &Pushdown) {
        for (target, field) in self.targets.iter_mut().zip(&self.csv.fields) {
            let (Some(target), path) = (target, std::slice::from_ref(&field.name)) else { continue };
            (target.test, target.is_dispensable) = (pushdown.test_of(path), pushdown.is_dispensable(path));
        }
    }

    fn decode_lines(&mut self, text: &[u8], max: usize, columns: &mut [ColumnBuilder]) -> Lines {
        self.csv.plain_lines(&mut self.targets, text, if self.csv.trims { 0 } else { max }, columns)
    }

    fn decode(&mut self, record: &[u8], columns: &mut [ColumnBuilder]) -> Result<usize, Fault> {
        if self.csv.comments && record.starts_with(b"#") {
            return Ok(0);
        }
        let mut has_quote = false;
        self.ends.clear();
        for (index, &byte) in record.iter().enumerate() {
            has_quote |= Some(byte) == self.csv.quote;
            if byte == self.csv.delimiter {
                self.ends.push(index);
            }
        }
        self.ends.push(record.len());
        let is_rewritten = has_quote || self.csv.trims;
        if is_rewritten {
            self.unquote(&self.csv.without_blanks(record))?;
        }
        let record = if is_rewritten { &self.unquoted } else { record };
        let (found, expected) = (self.ends.len(), self.targets.len());
        let is_trailing = || {
            expected > 0 && record[self.ends[expected - 1] + 1..self.ends[expected]].trim_ascii().is_empty()
        };
        let may_be_longer = || {
            self.csv.ignores_extra_fields
                || (self.csv.allows_trailing_delimiter && found == expected + 1 && is_trailing())
        };
        if found < expected && self.csv.pads {
            warn_of_null(&self.csv.miscount(record, found));
        } else if found < expected || (found > expected && !may_be_longer()) {
            return Err(self.csv.miscount(record, found));
        }
        let mut start = 0;
        for (index, (target, field)) in self.targets.iter().zip(&self.csv.fields).enumerate() {
            match (target, self.ends.get(index)) {
                (Some(Target { column, ty, .. }), Some(&end)) => {
                    let decoded =
                        self.csv.value(&record[start..end], &field.ty.kind, ty, &mut columns[*column]);
                    decoded.map_err(|fault| fault.in_field(&field.name))?;
                }
                (Some(Target { column, .. }), None) => columns[*column].push_null(),
                (None, _) => {}
            }
            start = self.ends.get(index).map_or(start, |end| end + 1);
        }
        Ok(1)
    }
}
