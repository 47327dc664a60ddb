//! The forms that the state of a [folded](super::fold) aggregate can have.

use serde::{Deserialize, Serialize};
use weir_types::{Field, TypeKind, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Shape {
    /// Each row of arguments, in the order of arrival.
    Sequence,
    First,
    Last(usize),
    /// Each distinct row of arguments with its count, in the order of their values.
    Counts,
    /// The count, the mean and the sum of squared deviations, which lose less precision than a sum of squares.
    Moments,
    /// The count, the rank, the dense rank and the last row's value.
    Ranks,
}

impl Shape {
    pub fn field(self, arguments: &[TypeKind]) -> Field {
        let row = |types: &[TypeKind]| {
            TypeKind::row(
                types
                    .iter()
                    .enumerate()
                    .map(|(place, ty)| Field::new(place.to_string(), ty.clone().nullable())),
            )
        };
        let list = |item: TypeKind| TypeKind::array(item.nullable());
        let (name, ty) = match self {
            Self::Sequence => ("rows", list(row(arguments))),
            Self::First | Self::Last(_) => ("kept", list(row(arguments))),
            Self::Counts => ("counts", list(row(&[row(arguments), TypeKind::BigInt]))),
            Self::Moments => ("moments", list(TypeKind::Double)),
            Self::Ranks => {
                ("ranks", list(row(&[TypeKind::BigInt, TypeKind::BigInt, TypeKind::BigInt, row(arguments)])))
            }
        };
        Field::new(name, ty.nullable())
    }

    pub fn add(self, state: &mut Vec<Value>, row: Value, weight: i64) {
        match self {
            Self::Sequence if weight < 0 => {
                state
                    .iter()
                    .position(|known| *known == row)
                    .into_iter()
                    .for_each(|place| _ = state.remove(place));
            }
            Self::Sequence => state.push(row),
            Self::First => state.extend(state.is_empty().then_some(row)),
            Self::Last(most) => {
                state.push(row);
                state.drain(..state.len().saturating_sub(most));
            }
            Self::Counts => match state.binary_search_by(|entry| entry.children()[0].cmp(&row)) {
                Ok(place) => match counted(&state[place]).1 + weight {
                    ..=0 => _ = state.remove(place),
                    count => state[place] = Value::Row(vec![row, Value::Int(count)]),
                },
                Err(place) if weight > 0 => state.insert(place, Value::Row(vec![row, Value::Int(weight)])),
                Err(_) => {}
            },
            Self::Moments => {
                combine_moments(state, [weight as f64, float(&row.children()[0]).unwrap_or(0.0), 0.0])
            }
            Self::Ranks => {
                let last = state.pop().unwrap_or_default();
                let [count, rank, dense] =
                    [0, 1, 2].map(|place| last.children().get(place).and_then(Value::as_int).unwrap_or(0));
                let (rank, dense) =
                    if last.children().last() == Some(&row) { (rank, dense) } else { (count + 1, dense + 1) };
                state.push(Value::Row(vec![Value::Int(count + 1), Value::Int(rank), Value::Int(dense), row]));
            }
        }
    }

    pub fn merge(self, state: &mut Vec<Value>, later: Vec<Value>) {
        match self {
            _ if state.is_empty() => *state = later,
            Self::Moments => combine_moments(state, moments(&later)),
            Self::Counts => {
                later.iter().for_each(|entry| self.add(state, entry.children()[0].clone(), counted(entry).1))
            }
            _ => later.into_iter().for_each(|row| self.add(state, row, 1)),
        }
    }
}

/// The arguments and the count in an entry of [`Shape::Counts`].
pub(super) fn counted(entry: &Value) -> (&[Value], i64) {
    (entry.children()[0].children(), entry.children()[1].as_int().unwrap_or(0))
}

pub(super) fn moments(state: &[Value]) -> [f64; 3] {
    [0, 1, 2].map(|place| state.get(place).and_then(float).unwrap_or(0.0))
}

/// The pairwise update of Chan, Golub and LeVeque. A count of -1 takes a value out.
fn combine_moments(state: &mut Vec<Value>, [added, added_mean, added_squares]: [f64; 3]) {
    let [count, mean, squares] = moments(state);
    let (total, distance) = (count + added, added_mean - mean);
    state.clear();
    if total > 0.0 {
        let squares = squares + added_squares + distance * distance * count * added / total;
        state.extend([total, mean + distance * added / total, squares].map(Value::float));
    }
}

pub(super) fn float(value: &Value) -> Option<f64> {
    if let Value::Float(number) = value { Some(number.0) } else { None }
}
