//! Which types meet where, by Flink's rules.

use weir_types::decimal::MAX_PRECISION;
use weir_types::time::Zone;
use weir_types::{Error, Field, Result, SqlType, TypeKind};

use crate::Expr;

/// The narrowest type that holds the values of both.
pub fn common_type(a: &SqlType, b: &SqlType) -> Option<SqlType> {
    Some(common_kind(&a.kind, &b.kind)?.nullable_if(a.nullable || b.nullable))
}

fn common_kind(a: &TypeKind, b: &TypeKind) -> Option<TypeKind> {
    use TypeKind::*;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if a.is_integer() && b.is_integer() => if a.as_decimal() > b.as_decimal() { a } else { b }.clone(),
        (Float, other) | (other, Float) if other.is_integer() => Float,
        _ if a.is_numeric() && b.is_numeric() => match a.as_decimal().zip(b.as_decimal()) {
            Some(((a_precision, a_scale), (b_precision, b_scale))) => {
                let whole = (a_precision - a_scale).max(b_precision - b_scale);
                let scale = a_scale.max(b_scale).min(MAX_PRECISION - whole);
                Decimal { precision: whole + scale, scale }
            }
            None => Double,
        },
        (Char(a) | VarChar(a), Char(b) | VarChar(b)) => VarChar(*a.max(b)),
        (Binary(a) | VarBinary(a), Binary(b) | VarBinary(b)) => VarBinary(*a.max(b)),
        (Time(a), Time(b)) => Time(*a.max(b)),
        (Timestamp(a), Timestamp(b)) => Timestamp(*a.max(b)),
        (Timestamp(a) | TimestampLtz(a), Timestamp(b) | TimestampLtz(b)) => TimestampLtz(*a.max(b)),
        (Date, other) | (other, Date) if other.is_timestamp() => other.clone(),
        (Array(a), Array(b)) => TypeKind::array(common_type(a, b)?),
        (Multiset(a), Multiset(b)) => Multiset(common_type(a, b)?.into()),
        (Map(a_key, a_value), Map(b_key, b_value)) => {
            TypeKind::map(common_type(a_key, b_key)?, common_type(a_value, b_value)?)
        }
        (Row(a), Row(b)) if a.len() == b.len() => {
            let field = |(a, b): (&Field, &Field)| Some(Field::new(&a.name, common_type(&a.ty, &b.ty)?));
            Row(a.iter().zip(b.iter()).map(field).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

pub fn common_type_of<'a>(types: impl IntoIterator<Item = &'a SqlType>) -> Result<SqlType> {
    fold(types, common_type)
}

/// The type of the branches of a CASE or the elements of an ARRAY. It is the common type, except that Flink ranks
/// FLOAT and DOUBLE alike here, and the two kinds of timestamp too: the first wins, unless precisions differ.
pub fn least_restrictive<'a>(types: impl IntoIterator<Item = &'a SqlType>) -> Result<SqlType> {
    use TypeKind::*;
    fold(types, |a, b| {
        let kind = match (&a.kind, &b.kind) {
            (Float, Double) => Float,
            (Timestamp(first) | TimestampLtz(first), Timestamp(next) | TimestampLtz(next))
                if first == next =>
            {
                a.kind.clone()
            }
            (Timestamp(first) | TimestampLtz(first), Timestamp(next)) => Timestamp(*first.max(next)),
            _ => return common_type(a, b),
        };
        Some(kind.nullable_if(a.nullable || b.nullable))
    })
}

fn fold<'a>(
    types: impl IntoIterator<Item = &'a SqlType>,
    merge: impl Fn(&SqlType, &SqlType) -> Option<SqlType>,
) -> Result<SqlType> {
    types.into_iter().try_fold(TypeKind::Null.not_null(), |common, ty| {
        merge(&common, ty).ok_or_else(|| {
            Error::invalid(format_args!("{} and {} have no common type", common.kind, ty.kind))
        })
    })
}

/// Casts the expressions to their common type, and returns it.
pub fn unify(exprs: &mut [Expr], zone: &Zone) -> Result<SqlType> {
    cast_all(common_type_of(exprs.iter().map(|expr| &expr.ty))?, exprs, zone)
}

/// Casts the expressions to their [`least_restrictive`] type, and returns it.
pub fn unify_branches(exprs: &mut [Expr], zone: &Zone) -> Result<SqlType> {
    cast_all(least_restrictive(exprs.iter().map(|expr| &expr.ty))?, exprs, zone)
}

fn cast_all(to: SqlType, exprs: &mut [Expr], zone: &Zone) -> Result<SqlType> {
    for expr in exprs {
        *expr = expr.clone().cast(&to.kind, zone)?;
    }
    Ok(to)
}

/// Whether a value converts with no CAST, as into a sink's column or a user function's parameter.
pub fn is_assignable(from: &TypeKind, to: &TypeKind) -> bool {
    use TypeKind::*;
    match (from, to) {
        (Null, _) => true,
        _ if to.is_integer() => from.is_integer() && from.as_decimal() <= to.as_decimal(),
        (_, Float) => from.is_numeric() && *from != Double,
        (_, Double | Decimal { .. }) => from.is_numeric(),
        (Time(_), Time(_)) => true,
        _ if from.is_nested() => parts_agree(from, to, is_assignable),
        _ => {
            [TypeKind::is_string, TypeKind::is_binary, TypeKind::is_timestamp]
                .iter()
                .any(|family| family(from) && family(to))
                || from == to
        }
    }
}

/// Whether two nested types have one form, and the rule holds for each pair of their parts.
pub(crate) fn parts_agree(from: &TypeKind, to: &TypeKind, rule: fn(&TypeKind, &TypeKind) -> bool) -> bool {
    use TypeKind::*;
    let inner = |from: &SqlType, to: &SqlType| rule(&from.kind, &to.kind);
    match (from, to) {
        (Array(from), Array(to)) | (Multiset(from), Multiset(to)) => inner(from, to),
        (Map(from_key, from_value), Map(to_key, to_value)) => {
            inner(from_key, to_key) && inner(from_value, to_value)
        }
        (Row(from), Row(to)) => {
            from.len() == to.len() && from.iter().zip(to.iter()).all(|(a, b)| inner(&a.ty, &b.ty))
        }
        _ => false,
    }
}

/// The type without limits on the lengths of strings and bytes. A cast to it neither pads nor cuts.
pub fn without_lengths(ty: &TypeKind) -> TypeKind {
    let inner = |ty: &SqlType| without_lengths(&ty.kind).nullable_if(ty.nullable);
    match ty {
        _ if ty.is_string() => TypeKind::STRING,
        _ if ty.is_binary() => TypeKind::BYTES,
        TypeKind::Array(element) => TypeKind::array(inner(element)),
        TypeKind::Multiset(element) => TypeKind::Multiset(inner(element).into()),
        TypeKind::Map(key, value) => TypeKind::map(inner(key), inner(value)),
        TypeKind::Row(fields) => {
            TypeKind::row(fields.iter().map(|field| Field::new(&field.name, inner(&field.ty))))
        }
        other => other.clone(),
    }
}
