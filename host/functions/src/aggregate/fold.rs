//! The aggregates whose state is one SQL value, in one of a few shapes.
//!
//! Rows wait until the stored state is known, and then go into it in their order. So a retraction always finds
//! the row that it takes back.

use serde::{Deserialize, Serialize};
use weir_types::column::from_values;
use weir_types::{ArrayRef, Batch, Column, ColumnBuilder, Error, Result, Value};

use super::definition::{self, Finish};
use super::shape::Shape;
use super::{Accumulator, Aggregate, AggregateKind};

/// One call of such an aggregate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folded {
    /// Finds its definition. Calls with one `name` must have the same, so that they are equal and share their state.
    pub(super) function: String,
    /// With its constant. It is part of the names of state, so frozen.
    pub(super) name: String,
    pub(super) constant: Value,
    pub(super) shape: Shape,
    /// For when its own state must be enough to take a row out again.
    pub(super) retracting_shape: Shape,
    pub(super) skips_null_in: Vec<usize>,
}

impl Folded {
    /// It skips the rows whose first argument is NULL.
    pub(super) fn new(function: &str, shape: Shape) -> Self {
        let (function, name) = (function.to_owned(), function.to_owned());
        Self { function, name, constant: Value::Null, shape, retracting_shape: shape, skips_null_in: vec![0] }
    }

    pub(super) fn or_retracting(self, retracting_shape: Shape) -> Self {
        Self { retracting_shape, ..self }
    }

    pub(super) fn keeping_nulls(self) -> Self {
        Self { skips_null_in: Vec::new(), ..self }
    }

    pub(super) fn shape_in(&self, aggregate: &Aggregate) -> Shape {
        if aggregate.retracts { self.retracting_shape } else { self.shape }
    }
}

impl From<Folded> for AggregateKind {
    fn from(folded: Folded) -> Self {
        Self::Folded(Box::new(folded))
    }
}

pub(super) struct Fold {
    aggregate: Aggregate,
    folded: Folded,
    shape: Shape,
    result: Finish,
    slots: Vec<Slot>,
    pending_bytes: usize,
}

#[derive(Default)]
struct Slot {
    state: Vec<Value>,
    pending: Vec<Pending>,
}

enum Pending {
    Row(Value, i64),
    State(Vec<Value>),
}

impl Slot {
    fn settled(&mut self, shape: Shape) -> &mut Vec<Value> {
        for pending in self.pending.drain(..) {
            match pending {
                Pending::Row(row, weight) => shape.add(&mut self.state, row, weight),
                Pending::State(later) => shape.merge(&mut self.state, later),
            }
        }
        &mut self.state
    }
}

fn items(states: &Column, row: usize) -> Vec<Value> {
    if let Value::List(items) = states.value(row) { items } else { Vec::new() }
}

impl Fold {
    pub fn new(aggregate: &Aggregate, folded: Folded) -> Result<Self> {
        let result = definition::find(&folded.function).and_then(|definition| definition.finish);
        let result = result.ok_or_else(|| Error::internal(format_args!("{} has no result", folded.name)))?;
        let shape = folded.shape_in(aggregate);
        Ok(Self { aggregate: aggregate.clone(), folded, shape, result, slots: Vec::new(), pending_bytes: 0 })
    }
}

impl Accumulator for Fold {
    fn grow(&mut self, slots: usize) {
        self.slots.resize_with(slots, Slot::default);
    }

    fn update(&mut self, slots: &[u32], arguments: &Batch) -> Result<()> {
        let columns = Column::all(arguments.columns());
        for (row, &slot) in slots.iter().enumerate() {
            if !self.folded.skips_null_in.iter().any(|&argument| columns[argument].is_null(row)) {
                let values = Value::Row(columns.iter().map(|column| column.value(row)).collect());
                self.slots[slot as usize].pending.push(Pending::Row(values, arguments.weight(row)));
            }
        }
        self.pending_bytes += slots.len() * 2 * size_of::<Pending>();
        Ok(())
    }

    fn merge(&mut self, slots: &[u32], state: &[ArrayRef]) -> Result<()> {
        let states = Column::new(&state[0]);
        for (row, &slot) in slots.iter().enumerate() {
            let later = items(&states, row);
            self.pending_bytes += size_of_val(&later[..]);
            self.slots[slot as usize].pending.push(Pending::State(later));
        }
        Ok(())
    }

    fn resume(&mut self, state: &[ArrayRef]) -> Result<()> {
        let states = Column::new(&state[0]);
        self.slots.iter_mut().enumerate().for_each(|(row, slot)| slot.state = items(&states, row));
        Ok(())
    }

    fn pending_bytes(&self) -> usize {
        self.pending_bytes
    }

    fn export(&mut self) -> Result<Vec<ArrayRef>> {
        let mut out = ColumnBuilder::new(&self.shape.field(&self.aggregate.arguments).ty.kind);
        for mut slot in self.slots.drain(..) {
            out.push_value(&Value::List(std::mem::take(slot.settled(self.shape))));
        }
        self.pending_bytes = 0;
        Ok(vec![out.finish()?])
    }

    fn finish(&mut self, state: &[ArrayRef]) -> Result<ArrayRef> {
        let states = Column::new(&state[0]);
        let results = (0..state[0].len())
            .map(|row| (self.result)(&self.aggregate, &self.folded.constant, &items(&states, row)));
        from_values(&self.aggregate.result.kind, &results.collect::<Result<Vec<_>>>()?)
    }

    fn current(&mut self, slots: &[u32]) -> Result<ArrayRef> {
        let result = |&slot: &u32| {
            (self.result)(
                &self.aggregate,
                &self.folded.constant,
                self.slots[slot as usize].settled(self.shape),
            )
        };
        let results = slots.iter().map(result).collect::<Result<Vec<_>>>()?;
        from_values(&self.aggregate.result.kind, &results)
    }
}
