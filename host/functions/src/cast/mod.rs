//! `CAST` and `TRY_CAST`.

pub(crate) mod read;

use weir_types::text;
use weir_types::time::{MILLIS_PER_DAY, Timestamp, Zone};
use weir_types::{ArrayRef, Column, ColumnBuilder, Error, Result, TypeKind, decimal};

use crate::coercion::parts_agree;

pub(crate) fn check(from: &TypeKind, to: &TypeKind) -> Result<()> {
    if is_castable(from, to) {
        return Ok(());
    }
    let error = Error::invalid(format_args!("cannot cast {from} to {to}"));
    Err(match (from.is_numeric(), to.is_timestamp()) {
        (true, true) => error.with_help("TO_TIMESTAMP_LTZ(number, 3) reads milliseconds since 1970"),
        _ => error,
    })
}

fn is_castable(from: &TypeKind, to: &TypeKind) -> bool {
    use TypeKind::*;
    match (from, to) {
        (Null, _) | (_, Char(_) | VarChar(_)) => true,
        (Char(_) | VarChar(_), _) => !to.is_nested() && !to.is_interval() && *to != Null,
        (Boolean, other) | (other, Boolean) if other.is_numeric() => true,
        (Date | Time(_), other) | (other, Date | Time(_)) if other.is_timestamp() => true,
        (Time(_), Time(_)) => true,
        _ if from.is_integer() && to.is_interval() => true,
        _ if from.is_nested() => parts_agree(from, to, is_castable),
        _ => {
            [TypeKind::is_numeric, TypeKind::is_binary, TypeKind::is_timestamp]
                .iter()
                .any(|family| family(from) && family(to))
                || from == to
        }
    }
}

pub(crate) fn needs_zone(from: &TypeKind, to: &TypeKind) -> bool {
    fn has_instant(ty: &TypeKind) -> bool {
        match ty {
            TypeKind::Row(fields) => fields.iter().any(|field| has_instant(&field.ty.kind)),
            _ => {
                matches!(ty, TypeKind::TimestampLtz(_))
                    || ty.item().is_some_and(|item| has_instant(&item.kind))
            }
        }
    }
    has_instant(from) || has_instant(to)
}

/// Whether the cast leaves every value, and its Arrow form, as it is.
pub(crate) fn is_identity(from: &TypeKind, to: &TypeKind) -> bool {
    use TypeKind::*;
    match (from, to) {
        (Char(from) | VarChar(from), VarChar(to)) | (Binary(from) | VarBinary(from), VarBinary(to)) => {
            from <= to
        }
        (Time(from), Time(to)) => from <= to,
        (Timestamp(a), Timestamp(b)) | (TimestampLtz(a), TimestampLtz(b)) => {
            a <= b && from.arrow() == to.arrow()
        }
        (Row(from), Row(to)) => from.iter().zip(to.iter()).all(|(a, b)| is_identity(&a.ty.kind, &b.ty.kind)),
        _ => from == to || from.item().zip(to.item()).is_some_and(|(a, b)| is_identity(&a.kind, &b.kind)),
    }
}

pub(crate) fn cast(
    array: &ArrayRef,
    from: &TypeKind,
    to: &TypeKind,
    null_on_error: bool,
    zone: &Zone,
) -> Result<ArrayRef> {
    let (column, mut out) = (Column::new(array), ColumnBuilder::new(to));
    if from.is_integer() && *to == TypeKind::BigInt {
        return Ok(weir_types::column::primitive(
            &to.arrow(),
            column.ints().into_owned(),
            array.nulls().cloned(),
        ));
    }
    for row in 0..array.len() {
        if let Err(error) = convert(&column, row, from, to, zone, &mut out) {
            if !null_on_error {
                return Err(error);
            }
            out.truncate(row);
            out.push_null();
        }
    }
    out.finish()
}

#[inline]
fn convert(
    column: &Column,
    row: usize,
    from: &TypeKind,
    to: &TypeKind,
    zone: &Zone,
    out: &mut ColumnBuilder,
) -> Result<()> {
    match to {
        _ if column.is_null(row) => out.push_null(),
        _ if from.is_integer() && to.is_integer() => out.push_int(column.int(row)),
        TypeKind::Char(length) | TypeKind::VarChar(length) => out.push_written(|out| {
            let start = out.len();
            text::write_value(column, row, from, zone, out);
            fit_characters(out, start, *length as usize, matches!(to, TypeKind::Char(_)));
        }),
        TypeKind::Binary(length) | TypeKind::VarBinary(length) => out.push_written(|out| {
            let end = out.len() + *length as usize;
            out.extend_from_slice(column.bytes(row));
            if matches!(to, TypeKind::Binary(_)) { out.resize(end, 0) } else { out.truncate(end) }
        }),
        _ if from.is_string() => {
            let text = column.str(row);
            from_string(text, to, zone, out).ok_or_else(|| read::failed(text, to))?;
        }
        _ if to.is_nested() => convert_nested(column, row, from, to, zone, out)?,
        TypeKind::Date | TypeKind::Time(_) | TypeKind::Timestamp(_) | TypeKind::TimestampLtz(_) => {
            convert_temporal(column, row, from, to, zone, out);
        }
        _ => convert_number(column, row, from, to, out),
    }
    Ok(())
}

fn convert_nested(
    column: &Column,
    row: usize,
    from: &TypeKind,
    to: &TypeKind,
    zone: &Zone,
    out: &mut ColumnBuilder,
) -> Result<()> {
    if let (TypeKind::Row(from), TypeKind::Row(to)) = (from, to) {
        for (index, out) in out.fields().iter_mut().enumerate() {
            convert(&column.fields()[index], row, &from[index].ty.kind, &to[index].ty.kind, zone, out)?;
        }
    } else if let Some((from, to)) = from.item().zip(to.item()) {
        let (items, mut range) = column.list(row);
        range.try_for_each(|item| convert(items, item, &from.kind, &to.kind, zone, out.items()))?;
    }
    out.close();
    Ok(())
}

fn convert_number(column: &Column, row: usize, from: &TypeKind, to: &TypeKind, out: &mut ColumnBuilder) {
    if from.is_approximate() {
        let value = column.float(row);
        return match *to {
            TypeKind::Boolean => out.push_boolean(value != 0.0),
            TypeKind::Float | TypeKind::Double => out.push_float(value),
            TypeKind::Decimal { precision, scale } => {
                out.push_option(decimal::from_float(value, precision, scale), ColumnBuilder::push_wide);
            }
            TypeKind::BigInt => out.push_int(value as i64),
            // Java saturates to an int, and wraps from there.
            _ => out.push_int((value as i32).into()),
        };
    }
    let value = if *from == TypeKind::Boolean { column.boolean(row).into() } else { column.wide(row) };
    let from_scale = from.as_decimal().map_or(0, |(_, scale)| scale);
    match *to {
        TypeKind::Boolean => out.push_boolean(value != 0),
        TypeKind::Float | TypeKind::Double if from_scale == 0 => out.push_float(value as f64),
        TypeKind::Float | TypeKind::Double => out.push_float(decimal::to_float(value, from_scale)),
        TypeKind::Decimal { precision, scale } => {
            let value =
                decimal::rescale(value, from_scale, scale).and_then(|value| decimal::fit(value, precision));
            out.push_option(value, ColumnBuilder::push_wide);
        }
        _ => out.push_int((value / decimal::pow10(from_scale)) as i64),
    }
}

fn convert_temporal(
    column: &Column,
    row: usize,
    from: &TypeKind,
    to: &TypeKind,
    zone: &Zone,
    out: &mut ColumnBuilder,
) {
    let local = match (from, to) {
        // Flink divides toward zero here, so a time before 1970 has the next day's date.
        (TypeKind::Timestamp(_), TypeKind::Date) => {
            return out.push_int(column.timestamp(row).millis() / MILLIS_PER_DAY);
        }
        (TypeKind::Timestamp(_), TypeKind::Timestamp(precision))
        | (TypeKind::TimestampLtz(_), TypeKind::TimestampLtz(precision)) => {
            return out.push_timestamp(coarsen(column.timestamp(row), *precision));
        }
        (TypeKind::Timestamp(_), TypeKind::TimestampLtz(precision)) => {
            return out.push_timestamp(coarsen(zone.to_instant(column.timestamp(row)), *precision));
        }
        (TypeKind::TimestampLtz(_), TypeKind::Timestamp(precision)) => {
            return out.push_timestamp(coarsen(zone.to_local(column.timestamp(row)), *precision));
        }
        (TypeKind::Date, _) => Timestamp::from_days(column.int(row)),
        (TypeKind::Time(_), _) => Timestamp::from_millis(column.int(row)),
        (TypeKind::TimestampLtz(_), _) => zone.to_local(column.timestamp(row)),
        _ => column.timestamp(row),
    };
    push_local(local, to, zone, out);
}

/// Milliseconds are dropped toward 1970, which for an earlier time is forward.
fn coarsen(time: Timestamp, precision: u8) -> Timestamp {
    if precision >= 3 {
        return time.truncate(precision);
    }
    let unit = 10i64.pow(3 - u32::from(precision));
    Timestamp::from_millis(time.millis() / unit * unit)
}

fn push_local(local: Timestamp, to: &TypeKind, zone: &Zone, out: &mut ColumnBuilder) {
    match *to {
        TypeKind::Time(precision) => out.push_int(local.truncate(precision).millis_of_day()),
        TypeKind::Timestamp(precision) => out.push_timestamp(local.truncate(precision)),
        TypeKind::TimestampLtz(precision) => out.push_timestamp(zone.to_instant(local).truncate(precision)),
        _ => out.push_int(local.days()),
    }
}

fn from_string(text: &str, to: &TypeKind, zone: &Zone, out: &mut ColumnBuilder) -> Option<()> {
    match *to {
        TypeKind::Boolean => out.push_boolean(match text.to_ascii_lowercase().as_str() {
            "t" | "true" | "y" | "yes" | "1" => true,
            "f" | "false" | "n" | "no" | "0" => false,
            _ => return None,
        }),
        TypeKind::Float | TypeKind::Double => out.push_float(text::parse_float(text, to)?),
        TypeKind::Decimal { precision, scale } => {
            out.push_wide(read::decimal(text, precision, scale)?);
        }
        TypeKind::Date => out.push_int(read::date(text)?),
        TypeKind::Time(_) => push_local(Timestamp::from_millis(read::time(text)?), to, zone, out),
        TypeKind::Timestamp(_) | TypeKind::TimestampLtz(_) => {
            push_local(read::timestamp(text)?, to, zone, out)
        }
        _ => out.push_int(
            read::integer(text)
                .filter(|value| to.integer_range().is_some_and(|range| range.contains(value)))?,
        ),
    }
    Some(())
}

/// Cuts the text from `start` on to `length` characters, or pads it to that many.
fn fit_characters(text: &mut Vec<u8>, start: usize, length: usize, pad: bool) {
    if !pad && text.len() - start <= length {
        return;
    }
    let starts = || (start..text.len()).filter(|&index| text[index] & 0xc0 != 0x80);
    let end =
        starts().nth(length).unwrap_or_else(|| text.len() + if pad { length - starts().count() } else { 0 });
    text.resize(end, b' ');
}
