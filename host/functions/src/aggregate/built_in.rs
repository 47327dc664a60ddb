//! Flink's aggregates, each with its type rule beside its result.

use std::sync::Arc;

use weir_types::decimal::{self, MAX_PRECISION};
use weir_types::text::excerpt;
use weir_types::time::Zone;
use weir_types::{Error, Result, TypeKind, Value};

use super::AggregateKind::{self, Avg, Count, Max, Min, Sum};
use super::definition::{Bound, Call, Definition, Finish};
use super::fold::Folded;
use super::shape::{Shape, counted, float, moments};
use crate::scalar::json::{write_array, write_object};
use crate::{Expr, constant_value};

pub(super) const AGGREGATES: &[Definition] = &[
    columnar(&["COUNT"], |call| Ok(Some((Count, TypeKind::BigInt.not_null(), call.args.to_vec())))),
    columnar(&["SUM"], |call| Ok(of_number(call, Sum, 0))),
    columnar(&["AVG"], |call| Ok(of_number(call, Avg, 6))),
    folded(&["MIN"], |call| Ok(of_any(call, Min)), |_, _, state| Ok(counted_value(state.first()))),
    folded(&["MAX"], |call| Ok(of_any(call, Max)), |_, _, state| Ok(counted_value(state.last()))),
    folded(
        &["FIRST_VALUE"],
        |call| Ok(of_any(call, Folded::new(call.name, Shape::First).or_retracting(Shape::Sequence).into())),
        |_, _, state| Ok(first_field(state.first())),
    ),
    folded(
        &["LAST_VALUE"],
        |call| Ok(of_any(call, Folded::new(call.name, Shape::Last(1)).or_retracting(Shape::Sequence).into())),
        |_, _, state| Ok(first_field(state.last())),
    ),
    SINGLE_VALUE,
    VARIANCE,
    COLLECT,
    ARRAY_AGG,
    LISTAGG,
    PERCENTILE,
    JSON_ARRAYAGG,
    JSON_OBJECTAGG,
    LAG,
    RANK,
];

type Bind = fn(&Call) -> Result<Option<Bound>>;

/// One with an accumulator of its own.
const fn columnar(names: &'static [&'static str], bind: Bind) -> Definition {
    Definition { names, needs_over: false, bind, finish: None }
}

const fn folded(names: &'static [&'static str], bind: Bind, finish: Finish) -> Definition {
    Definition { finish: Some(finish), ..columnar(names, bind) }
}

const fn over_only(definition: Definition) -> Definition {
    Definition { needs_over: true, ..definition }
}

fn of_any(call: &Call, kind: AggregateKind) -> Option<Bound> {
    let [any] = call.types else { return None };
    Some((kind, any.clone().nullable(), call.args.to_vec()))
}

/// A decimal gets all digits, and at least this scale.
fn of_number(call: &Call, kind: AggregateKind, least_scale: u8) -> Option<Bound> {
    let result = match call.types {
        [TypeKind::Decimal { scale, .. }] => {
            TypeKind::Decimal { precision: MAX_PRECISION, scale: least_scale.max(*scale) }
        }
        [number] if number.is_numeric() => number.clone(),
        _ => return None,
    };
    Some((kind, result.nullable(), call.args.to_vec()))
}

fn first_field(row: Option<&Value>) -> Value {
    row.map(|row| row.children()[0].clone()).unwrap_or_default()
}

fn first_fields(state: &[Value]) -> impl Iterator<Item = &Value> {
    state.iter().map(|row| &row.children()[0])
}

fn counted_value(entry: Option<&Value>) -> Value {
    entry.map(|entry| counted(entry).0[0].clone()).unwrap_or_default()
}

fn unless_empty(state: &[Value], result: impl FnOnce() -> Value) -> Result<Value> {
    Ok(if state.is_empty() { Value::Null } else { result() })
}

/// What a scalar subquery makes of its rows.
const SINGLE_VALUE: Definition = folded(
    &["SINGLE_VALUE"],
    |call| Ok(of_any(call, Folded::new(call.name, Shape::Counts).keeping_nulls().into())),
    |_, _, state| match state.iter().map(|entry| counted(entry).1).sum::<i64>() {
        ..=1 => Ok(counted_value(state.first())),
        _ => Err(Error::data("a subquery that stands for one value gave more than one row")),
    },
);

const VARIANCE: Definition = folded(
    &["STDDEV", "STDDEV_POP", "STDDEV_SAMP", "VARIANCE", "VAR_POP", "VAR_SAMP"],
    |call| {
        let (of_sample, is_root) = (!call.name.ends_with("POP"), call.name.starts_with("STDDEV"));
        let name =
            format!("{}_{}", if is_root { "STDDEV" } else { "VAR" }, if of_sample { "SAMP" } else { "POP" });
        let constant = Value::Row(vec![Value::Boolean(of_sample), Value::Boolean(is_root)]);
        let folded = Folded { name, constant, ..Folded::new("VARIANCE", Shape::Moments) };
        let Some((kind, result, _)) = of_number(call, folded.into(), 6) else { return Ok(None) };
        Ok(Some((kind, result, vec![call.args[0].clone().cast(&TypeKind::Double, call.zone)?])))
    },
    |aggregate, constant, state| {
        let [of_sample, is_root] = [0, 1].map(|place| constant.children()[place] == Value::Boolean(true));
        let [count, _, squares] = moments(state);
        let freedom = count - f64::from(u8::from(of_sample));
        if freedom <= 0.0 {
            return Ok(Value::Null);
        }
        // Taking values out can leave a rounding error below zero.
        let variance = if squares < 0.0 { 0.0 } else { squares / freedom };
        Ok(convert(if is_root { variance.sqrt() } else { variance }, &aggregate.result.kind))
    },
);

fn convert(number: f64, ty: &TypeKind) -> Value {
    match *ty {
        TypeKind::Decimal { precision, scale } => {
            decimal::from_float(number, precision, scale).map_or(Value::Null, Value::Wide)
        }
        TypeKind::Float | TypeKind::Double => Value::float(number),
        TypeKind::BigInt => Value::Int(number as i64),
        _ => Value::Int((number as i32).into()),
    }
}

const COLLECT: Definition = folded(
    &["COLLECT"],
    |call| {
        let [item] = call.args else { return Ok(None) };
        let result = TypeKind::Multiset(Arc::new(item.ty.clone())).not_null();
        Ok(Some((Folded::new(call.name, Shape::Counts).into(), result, call.args.to_vec())))
    },
    |_, _, state| {
        let entry =
            |(arguments, count): (&[Value], i64)| Value::Row(vec![arguments[0].clone(), Value::Int(count)]);
        Ok(Value::List(state.iter().map(counted).map(entry).collect()))
    },
);

const ARRAY_AGG: Definition = folded(
    &["ARRAY_AGG"],
    |call| {
        let [item] = call.args else { return Ok(None) };
        let folded = with_null_choice(Folded::new(call.name, Shape::Sequence), 0, !call.ignores_nulls);
        Ok(Some((folded, TypeKind::array(item.ty.clone()).nullable(), call.args.to_vec())))
    },
    |_, _, state| unless_empty(state, || Value::List(first_fields(state).cloned().collect())),
);

/// For one whose call says whether a NULL in an argument counts.
fn with_null_choice(folded: Folded, argument: usize, keeps_nulls: bool) -> AggregateKind {
    match keeps_nulls {
        true => folded.keeping_nulls(),
        false => {
            Folded { name: format!("{} WITHOUT NULLS", folded.name), skips_null_in: vec![argument], ..folded }
        }
    }
    .into()
}

const LISTAGG: Definition = folded(
    &["LISTAGG"],
    |call| {
        if !matches!(call.types, [_] | [_, _]) || !call.types.iter().all(TypeKind::is_string) {
            return Ok(None);
        }
        let separator = call.args.get(1).map(constant_value).transpose()?;
        let separator = separator.as_ref().and_then(Value::as_str).unwrap_or(",");
        let (name, constant) = (format!("LISTAGG['{separator}']"), Value::String(separator.to_owned()));
        let folded = Folded { name, constant, ..Folded::new(call.name, Shape::Sequence) };
        Ok(Some((folded.into(), TypeKind::STRING.nullable(), call.args[..1].to_vec())))
    },
    |_, separator, state| {
        let texts = Vec::from_iter(first_fields(state).filter_map(Value::as_str));
        unless_empty(state, || Value::String(texts.join(separator.as_str().unwrap_or_default())))
    },
);

/// Of a value and its frequency. It has one fraction, or a list of them.
const PERCENTILE: Definition = folded(
    &["PERCENTILE"],
    |call| {
        let [number, _, frequency @ ..] = call.types else { return Ok(None) };
        if !number.is_numeric() || frequency.len() > 1 || !frequency.iter().all(TypeKind::is_integer) {
            return Ok(None);
        }
        let (constant, result) = fractions(&call.args[1], call.zone)?;
        let all = [&constant].into_iter().chain(constant.children()).filter_map(float);
        let name = format!("PERCENTILE{:?}", Vec::from_iter(all));
        let folded =
            Folded { name, constant, skips_null_in: vec![0, 1], ..Folded::new(call.name, Shape::Counts) };
        let value = call.args[0].clone().cast(&TypeKind::Double, call.zone)?;
        let frequency = call.args.get(2).cloned().unwrap_or(Expr::literal(Value::Int(1), TypeKind::Int));
        Ok(Some((folded.into(), result.nullable(), vec![value, frequency])))
    },
    |_, fractions, state| {
        unless_empty(state, || match fractions {
            Value::List(all) => Value::List(all.iter().map(|one| percentile(state, one)).collect()),
            one => percentile(state, one),
        })
    },
);

/// The second argument of `PERCENTILE`, and the type of the result.
fn fractions(given: &Expr, zone: &Zone) -> Result<(Value, TypeKind)> {
    let ty = match given.ty.kind {
        TypeKind::Array(_) => TypeKind::array(TypeKind::Double.nullable()),
        _ => TypeKind::Double,
    };
    let fractions = constant_value(&given.clone().cast(&ty, zone)?)?;
    let is_fraction = |value: &Value| float(value).is_some_and(|number| (0.0..=1.0).contains(&number));
    match &fractions {
        Value::List(all) if all.iter().all(is_fraction) => Ok((fractions, ty)),
        one if is_fraction(one) => Ok((fractions, ty)),
        _ => Err(Error::invalid("a percentage of PERCENTILE must be from 0 to 1")),
    }
}

/// Interpolates between the two nearest values. A frequency below one does not count.
fn percentile(state: &[Value], fraction: &Value) -> Value {
    let weighted = || {
        let weigh = |(arguments, count): (&[Value], i64)| {
            (float(&arguments[0]), arguments[1].as_int().unwrap_or(0).max(0) as f64 * count as f64)
        };
        state.iter().map(counted).map(weigh).filter(|(_, weight)| *weight > 0.0)
    };
    let position = float(fraction).unwrap_or(0.0) * (weighted().map(|(_, weight)| weight).sum::<f64>() - 1.0);
    let at = |index: f64| {
        let mut passed = 0.0;
        weighted()
            .find(|(_, weight)| {
                passed += weight;
                passed > index
            })?
            .0
    };
    match at(position.floor()).zip(at(position.ceil())) {
        Some((low, high)) if low == high => Value::float(low),
        Some((low, high)) => {
            Value::float((position.ceil() - position) * low + (position - position.floor()) * high)
        }
        None => Value::Null,
    }
}

/// The parser puts whether it keeps NULLs first.
const JSON_ARRAYAGG: Definition = folded(
    &["JSON_ARRAYAGG"],
    |call| match call.args {
        [_, value] => of_json(call, Shape::Sequence, &[], value),
        _ => Ok(None),
    },
    |_, _, state| Ok(json(|out| write_array(first_fields(state), out, write_json))),
);

const JSON_OBJECTAGG: Definition = folded(
    &["JSON_OBJECTAGG"],
    |call| match call.args {
        [_, key, value] if key.ty.kind.is_string() => {
            of_json(call, Shape::Counts, std::slice::from_ref(key), value)
        }
        _ => Ok(None),
    },
    |_, _, state| json_object(state),
);

fn of_json(call: &Call, shape: Shape, key: &[Expr], value: &Expr) -> Result<Option<Bound>> {
    let keeps_nulls = call.args[0].as_literal() == Some(&Value::Boolean(true));
    let args = [key, &[Expr::call("JSON_STRING", vec![value.clone()], call.zone)?]].concat();
    Ok(Some((
        with_null_choice(Folded::new(call.name, shape), key.len(), keeps_nulls),
        TypeKind::VarChar(2000).not_null(),
        args,
    )))
}

fn json(write: impl FnOnce(&mut Vec<u8>)) -> Value {
    let mut text = Vec::new();
    write(&mut text);
    Value::String(String::from_utf8_lossy(&text).into_owned())
}

fn write_json(text: &Value, out: &mut Vec<u8>) {
    out.extend(text.as_str().unwrap_or("null").as_bytes());
}

fn json_object(state: &[Value]) -> Result<Value> {
    let mut members: Vec<(&str, &Value)> = Vec::new();
    for (arguments, count) in state.iter().map(counted) {
        let key = arguments[0].as_str().ok_or_else(|| Error::data("a key of JSON_OBJECTAGG is NULL"))?;
        if count > 1 || members.last().is_some_and(|(last, _)| *last == key) {
            return Err(Error::data(format_args!("JSON_OBJECTAGG got the key '{}' twice", excerpt(key))));
        }
        members.push((key, &arguments[1]));
    }
    Ok(json(|out| write_object(members, out, write_json)))
}

/// Of a value and its default. The binder turns the order around for `LEAD`.
const LAG: Definition = over_only(folded(
    &["LAG", "LEAD"],
    |&Call { name, args, types, zone, .. }| {
        if !(1..=3).contains(&types.len()) || !types.get(1).is_none_or(TypeKind::is_integer) {
            return Ok(None);
        }
        let constant = args.get(1).map_or(Ok(Value::Int(1)), constant_value)?;
        let offset = constant.as_int().and_then(|offset| usize::try_from(offset).ok());
        let offset =
            offset.ok_or_else(|| Error::invalid(format_args!("the offset of {name} cannot be negative")))?;
        let default = args.get(2).cloned().unwrap_or(Expr::null(TypeKind::Null)).cast(&types[0], zone)?;
        // With such a default the result is NOT NULL in Flink, so it stands in for a NULL too.
        let value = match args.get(2) {
            Some(given) if given.columns().is_empty() && !given.ty.nullable => {
                Expr::call("COALESCE", vec![args[0].clone(), default.clone()], zone)?
            }
            _ => args[0].clone(),
        };
        let folded = Folded::new("LAG", Shape::Last(offset.saturating_add(1))).keeping_nulls();
        let folded = Folded { name: format!("LAG[{offset}]"), constant, ..folded };
        Ok(Some((folded.into(), types[0].clone().nullable(), vec![value, default])))
    },
    |_, offset, state| match offset.as_int().is_some_and(|offset| state.len() as i64 > offset) {
        true => Ok(first_field(state.first())),
        false => unless_empty(state, || state[state.len() - 1].children()[1].clone()),
    },
));

/// Of the values that the rows are ordered by, which the binder gives it.
const RANK: Definition = over_only(folded(
    &["RANK", "DENSE_RANK"],
    |call| {
        let constant = Value::Boolean(call.name == "DENSE_RANK");
        let folded = Folded { constant, ..Folded::new(call.name, Shape::Ranks).keeping_nulls() };
        Ok(Some((folded.into(), TypeKind::BigInt.not_null(), call.args.to_vec())))
    },
    |_, is_dense, state| {
        unless_empty(state, || {
            state[0].children()[1 + usize::from(*is_dense == Value::Boolean(true))].clone()
        })
    },
));
