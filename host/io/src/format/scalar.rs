//! Single values as the formats spell them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use weir_types::text::{self, Fraction, excerpt};
use weir_types::time::{CivilDate, SECONDS_PER_DAY, Timestamp};
use weir_types::{Column, ColumnBuilder, TypeKind, decimal};

use super::{Fault, warn_once};

#[derive(Clone, Copy)]
pub(super) struct Style {
    /// Between a date and a time: a space in SQL, and `T` in ISO 8601.
    pub separator: u8,
    /// Whether decimals keep their trailing zeros and have no exponent.
    pub plain_decimals: bool,
    /// Whether to read [other spellings](super::dates) of dates. Not where Flink gives NULL for them.
    pub any_dates: bool,
}

impl Style {
    #[inline]
    pub fn parse(self, text: &[u8], ty: &TypeKind, out: &mut ColumnBuilder) -> Result<(), Fault> {
        self.try_parse(text, ty, out).map_or_else(|| self.parse_unusual(text, ty, out), Ok)
    }

    #[cold]
    fn parse_unusual(self, text: &[u8], ty: &TypeKind, out: &mut ColumnBuilder) -> Result<(), Fault> {
        self.any_dates
            .then(|| super::dates::parse(text, ty, out))
            .flatten()
            .ok_or_else(|| self.mismatch(text, ty))
    }

    fn mismatch(self, text: &[u8], ty: &TypeKind) -> Fault {
        let form = match ty {
            _ if std::str::from_utf8(text).is_err() => return Fault::new("the text is not UTF-8"),
            TypeKind::Date => ", as in 2024-01-31; TO_DATE reads other patterns from a STRING".to_owned(),
            TypeKind::Timestamp(_) | TypeKind::TimestampLtz(_) => format!(
                ", as in 2024-01-31{}23:59:59.999{}; TO_TIMESTAMP reads other patterns from a STRING",
                char::from(self.separator),
                if matches!(ty, TypeKind::TimestampLtz(_)) { "Z" } else { "" }
            ),
            _ if ty.is_numeric() && is_spelled_number(text) => format!(
                ", as in -1250{}; for other spellings, declare a STRING, and CAST it after a REPLACE",
                if ty.is_integer() { "" } else { ".5" }
            ),
            _ => String::new(),
        };
        Fault::new(format_args!("'{}' is not a valid {ty}{form}", excerpt(text)))
    }

    #[inline]
    fn try_parse(self, text: &[u8], ty: &TypeKind, out: &mut ColumnBuilder) -> Option<()> {
        let string = || std::str::from_utf8(text).ok();
        match *ty {
            TypeKind::Char(_) | TypeKind::VarChar(_) => {
                out.push_bytes((text.is_ascii() || string().is_some()).then_some(text)?)
            }
            TypeKind::BigInt | TypeKind::IntervalMillis => out.push_int(integer(text)?),
            TypeKind::TinyInt | TypeKind::SmallInt | TypeKind::Int | TypeKind::IntervalMonths => {
                out.push_int(
                    integer(text)
                        .filter(|value| ty.integer_range().is_none_or(|range| range.contains(value)))?,
                );
            }
            TypeKind::Boolean => out.push_boolean(boolean(text)),
            TypeKind::Float | TypeKind::Double => out.push_float(text::parse_float(string()?, ty)?),
            TypeKind::Decimal { precision, scale } => {
                let value = decimal::parse(string()?.trim_ascii(), precision, scale)?;
                if value.is_none() {
                    warn_once!("'{}' is too large for {ty}, and so NULL, as in Flink", excerpt(text));
                }
                out.push_option(value, ColumnBuilder::push_wide);
            }
            TypeKind::Binary(_) | TypeKind::VarBinary(_) => {
                out.push_bytes(&BASE64_STANDARD.decode(text).ok()?)
            }
            TypeKind::Date => out.push_int(date(text).filter(|date| date.clamped() == *date)?.days()),
            TypeKind::Time(precision) => out.push_int(time(text, false)?.truncate(precision).millis()),
            TypeKind::Timestamp(precision) => out.push_timestamp(self.timestamp(text)?.truncate(precision)),
            TypeKind::TimestampLtz(precision) => {
                out.push_timestamp(self.timestamp(text.strip_suffix(b"Z")?)?.truncate(precision))
            }
            _ => return None,
        }
        Some(())
    }

    #[inline]
    fn timestamp(self, text: &[u8]) -> Option<Timestamp> {
        let (day, [separator, rest @ ..]) = text.split_at_checked(10)? else { return None };
        let time = time(rest, self.separator == b'T').filter(|_| *separator == self.separator)?;
        Some(Timestamp { seconds: day_of_timestamp(day)? * SECONDS_PER_DAY + time.seconds, ..time })
    }

    pub fn write(self, column: &Column, row: usize, ty: &TypeKind, out: &mut Vec<u8>) {
        match ty {
            TypeKind::Boolean => out.extend(if column.boolean(row) { &b"true"[..] } else { b"false" }),
            TypeKind::Float | TypeKind::Double => text::write_float(column.float(row), ty, out),
            TypeKind::Decimal { scale, .. } if self.plain_decimals => {
                text::write_decimal(column.wide(row), *scale, out)
            }
            TypeKind::Decimal { scale, .. } => write_stripped(column.wide(row), *scale, out),
            TypeKind::Char(_) | TypeKind::VarChar(_) => out.extend(column.bytes(row)),
            TypeKind::Binary(_) | TypeKind::VarBinary(_) => {
                out.extend(BASE64_STANDARD.encode(column.bytes(row)).as_bytes())
            }
            TypeKind::Date => text::write_date(column.int(row), out),
            TypeKind::Time(_) => {
                text::write_time(Timestamp::from_millis(column.int(row)), Fraction::Shortest, out)
            }
            TypeKind::Timestamp(_) | TypeKind::TimestampLtz(_) => {
                text::write_timestamp(column.timestamp(row), self.separator, Fraction::Shortest, out);
                out.extend(matches!(ty, TypeKind::TimestampLtz(_)).then_some(b'Z'));
            }
            _ => text::write_int(column.int(row), out),
        }
    }
}

/// A decimal's unscaled value from its bytes, big-endian and in two's complement, if it has room in 128 bits.
pub(super) fn unscaled_from_bytes(bytes: &[u8]) -> Option<i128> {
    let (first, rest) = bytes.split_first()?;
    rest.iter()
        .try_fold(i128::from(*first as i8), |value, &byte| Some(value.checked_mul(256)? | i128::from(byte)))
}

/// The fewest bytes that hold a value in two's complement.
pub(super) fn unscaled_width(value: i128) -> usize {
    (128 - (value ^ (value >> 127)).leading_zeros() as usize) / 8 + 1
}

/// As Java prints a decimal without its trailing zeros: `1.5`, and `1E+2` for a hundred.
fn write_stripped(mut value: i128, scale: u8, out: &mut Vec<u8>) {
    let mut scale = if value == 0 { 0 } else { i32::from(scale) };
    while value != 0 && value % 10 == 0 {
        (value, scale) = (value / 10, scale - 1);
    }
    let fraction_digits = value.unsigned_abs().checked_ilog10().unwrap_or(0);
    let exponent = fraction_digits as i32 - scale;
    if scale >= 0 && exponent >= -6 {
        return text::write_decimal(value, scale as u8, out);
    }
    text::write_decimal(value, fraction_digits as u8, out);
    out.extend(format!("E{exponent:+}").as_bytes());
}

/// Whether a text that is no valid number was meant as one, unlike a title or `n/a`.
pub(super) fn is_spelled_number(text: &[u8]) -> bool {
    std::str::from_utf8(text).is_ok_and(|text| text.contains(char::is_numeric))
}

#[inline]
fn boolean(text: &[u8]) -> bool {
    let is = |word: &[u8]| text.trim_ascii().eq_ignore_ascii_case(word);
    if is(b"true") {
        return true;
    } else if !is(b"false") {
        warn_once!("'{}' is a BOOLEAN false, as any text but 'true' is in Flink", excerpt(text));
    }
    false
}

#[inline]
pub(super) fn day_of_timestamp(text: &[u8]) -> Option<i64> {
    let given = date(text)?;
    let day = given.clamped();
    if day != given {
        warn_once!("{} does not exist, and is its month's last day, as in Flink", excerpt(text));
    }
    Some(day.days())
}

#[inline]
fn integer(text: &[u8]) -> Option<i64> {
    digits(text).or_else(|| std::str::from_utf8(text).ok()?.trim_ascii().parse().ok())
}

/// Up to 18 digits, which cannot overflow.
#[inline]
fn digits(text: &[u8]) -> Option<i64> {
    let start = (1..=18).contains(&text.len()).then_some(0)?;
    text.iter()
        .try_fold(start, |value, byte| byte.is_ascii_digit().then(|| value * 10 + i64::from(byte - b'0')))
}

#[inline]
fn date(text: &[u8]) -> Option<CivilDate> {
    let [year @ .., b'-', m1, m2, b'-', d1, d2] = text else { return None };
    let (month, day) = (digits(&[*m1, *m2])? as u32, digits(&[*d1, *d2])? as u32);
    (year.len() == 4 && (1..=12).contains(&month) && (1..=31).contains(&day)).then_some(CivilDate {
        year: digits(year)?,
        month,
        day,
    })
}

#[inline]
fn time(text: &[u8], seconds_optional: bool) -> Option<Timestamp> {
    let [h1, h2, b':', m1, m2, rest @ ..] = text else { return None };
    let (second, subsec_nanos) = match rest {
        [] if seconds_optional => (0, 0),
        [b':', s1, s2] => (digits(&[*s1, *s2])?, 0),
        [b':', s1, s2, b'.', fraction @ ..] if fraction.len() <= 9 => {
            (digits(&[*s1, *s2])?, digits(fraction)? as u32 * decimal::pow10(9 - fraction.len() as u8) as u32)
        }
        _ => return None,
    };
    let (hour, minute) = (digits(&[*h1, *h2])?, digits(&[*m1, *m2])?);
    (hour < 24 && minute < 60 && second < 60)
        .then_some(Timestamp { seconds: hour * 3600 + minute * 60 + second, subsec_nanos })
}
