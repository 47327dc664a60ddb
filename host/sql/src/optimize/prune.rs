//! Drops the columns that nothing reads, and merges filters and projections that follow one another.
//!
//! An aggregation keeps all its columns. The operators that keep rows store only the columns that are read, by name.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use weir_functions::Expr;
use weir_plan::{Calc, Operator};
use weir_types::settings::{Optimization, Optimizer};

use crate::rel::{Rel, RelInput};

/// Each tree without its columns. A join that several trees have keeps the columns that any of them reads, so that
/// they can share it.
pub(super) fn prune_all(trees: &[Arc<Rel>], optimizer: &Optimizer) -> Vec<Arc<Rel>> {
    let needed = [Optimization::SharedJoins, Optimization::SharedSubPlans, Optimization::SharedSources];
    let pruner = Pruner {
        joins: needed.into_iter().all(|optimization| optimizer.uses(optimization)).then(RefCell::default),
        has_widened: Cell::new(false),
    };
    loop {
        let pruned = trees.iter().map(|tree| pruner.prune(tree, &[])).collect();
        if !pruner.has_widened.take() {
            return pruned;
        }
    }
}

/// A join, and the columns of it that are read anywhere.
type Demand = (Arc<Rel>, Vec<usize>);

struct Pruner {
    joins: Option<RefCell<Vec<Demand>>>,
    /// Whether a join has gained a column since a tree was pruned.
    has_widened: Cell<bool>,
}

fn gives_same_rows(a: &Rel, b: &Rel) -> bool {
    let same_input =
        |(a, b): (&RelInput, &RelInput)| a.exchange == b.exchange && gives_same_rows(&a.rel, &b.rel);
    a.size == b.size && a.operator == b.operator && a.inputs.iter().zip(&b.inputs).all(same_input)
}

impl Pruner {
    fn wanted_by_all(&self, rel: &Arc<Rel>, wanted: &[usize]) -> Vec<usize> {
        let (Some(joins), Operator::Join(_)) = (&self.joins, &rel.operator) else { return wanted.to_vec() };
        let mut joins = joins.borrow_mut();
        let Some((_, known)) = joins.iter_mut().find(|(other, _)| gives_same_rows(rel, other)) else {
            joins.push((rel.clone(), sorted(wanted.iter().copied())));
            return wanted.to_vec();
        };
        let all = sorted(known.iter().chain(wanted).copied());
        self.has_widened.update(|has_widened| has_widened || all != *known);
        known.clone_from(&all);
        all
    }

    /// The tree with just these columns, in this order.
    fn prune(&self, rel: &Arc<Rel>, wanted: &[usize]) -> Arc<Rel> {
        let all: Vec<_> = (0..rel.columns.len()).collect();
        let (pruned, kept) =
            if rel.shared { self.prune_inputs(rel, &all) } else { self.prune_inputs(rel, wanted) };
        if kept == wanted {
            return pruned;
        }
        let outputs = wanted.iter().map(|column| pruned.column(place(&kept, *column))).collect();
        calc(pruned, Calc { filters: Vec::new(), outputs }, rel, wanted)
    }

    /// The tree with at least the wanted columns, and which of the original ones it has.
    fn prune_inputs(&self, rel: &Arc<Rel>, wanted: &[usize]) -> (Arc<Rel>, Vec<usize>) {
        if let Some(leading) = rel.operator.row_start() {
            return self.prune_rows(rel, leading, &self.wanted_by_all(rel, wanted));
        }
        let mut operator = rel.operator.clone();
        let (kept, needed) = match &mut operator {
            Operator::Calc(own) => {
                let outputs: Vec<_> = wanted.iter().map(|&column| &own.outputs[column]).collect();
                let needed =
                    sorted(own.filters.iter().chain(outputs.iter().copied()).flat_map(Expr::columns));
                let renumber = |expr: &Expr| expr.renumber(|column| place(&needed, column));
                let pruned = Calc {
                    filters: own.filters.iter().map(renumber).collect(),
                    outputs: outputs.into_iter().map(renumber).collect(),
                };
                return (calc(self.prune(&rel.inputs[0].rel, &needed), pruned, rel, wanted), wanted.to_vec());
            }
            Operator::Remember(_) if !wanted.contains(&(rel.columns.len() - 1)) => {
                return (self.prune(&rel.inputs[0].rel, wanted), wanted.to_vec());
            }
            Operator::Lookup(join) => {
                let width = rel.columns.len() - 1;
                let compared = join.condition.iter().flat_map(Expr::columns);
                let needed = sorted(
                    wanted.iter().chain(&join.arguments).copied().chain(compared).filter(|&c| c < width),
                );
                let renumber = |column: usize| place(&needed, column) + column.saturating_sub(width);
                join.arguments.iter_mut().for_each(|column| *column = renumber(*column));
                join.condition = join.condition.as_ref().map(|condition| condition.renumber(renumber));
                ([needed.clone(), vec![width]].concat(), Some(needed))
            }
            Operator::Union(_) => (wanted.to_vec(), Some(wanted.to_vec())),
            Operator::Unnest(unnest) => prune_kept(&mut unnest.keep, &mut unnest.collection, wanted, rel),
            Operator::AssignWindows(assign) => prune_kept(&mut assign.keep, &mut assign.time, wanted, rel),
            _ => ((0..rel.columns.len()).collect(), None),
        };
        let prune_input = |input: &RelInput| {
            let needed = needed.clone().unwrap_or_else(|| (0..input.rel.columns.len()).collect());
            RelInput { rel: self.prune(&input.rel, &needed), exchange: input.exchange.clone() }
        };
        let columns = kept.iter().map(|&column| rel.columns[column].clone()).collect();
        let pruned = Rel {
            operator,
            inputs: rel.inputs.iter().map(prune_input).collect(),
            columns,
            ..Rel::clone(rel)
        };
        (Arc::new(pruned), kept)
    }

    /// For an operator that keeps rows, which follow `leading` columns in each input.
    fn prune_rows(&self, rel: &Arc<Rel>, leading: usize, wanted: &[usize]) -> (Arc<Rel>, Vec<usize>) {
        let widths = Vec::from_iter(rel.inputs.iter().map(|input| input.rel.width() - leading));
        let (mut operator, mut passed, mut own_end) = (rel.operator.clone(), widths[0], rel.width());
        // The columns that it needs itself, counted through all inputs' rows.
        let mut read = Vec::new();
        match &mut operator {
            Operator::Join(join) => {
                passed += if join.kind.pairs() { widths[1] } else { 0 };
                read.extend(join.condition.iter().flat_map(Expr::columns));
            }
            Operator::TemporalJoin(_) => read.extend(passed..passed + widths[1]),
            Operator::Rank(rank) if !wanted.contains(&passed) => (rank.numbered, own_end) = (false, passed),
            _ => {}
        }
        let used = sorted(wanted.iter().copied().filter(|&column| column < passed).chain(read));
        if let Operator::Join(join) = &mut operator {
            join.condition =
                join.condition.as_ref().map(|condition| condition.renumber(|column| place(&used, column)));
        }
        let prune_input = |(input, first): (&RelInput, usize)| {
            let row = used
                .iter()
                .filter_map(|column| Some(leading + column.checked_sub(first)?))
                .filter(|&column| column < input.rel.width());
            RelInput {
                rel: self.prune(&input.rel, &Vec::from_iter((0..leading).chain(row))),
                exchange: input.exchange.clone(),
            }
        };
        let inputs = rel.inputs.iter().zip([0, widths[0]]).map(prune_input).collect();
        let kept =
            Vec::from_iter(used.iter().copied().filter(|&column| column < passed).chain(passed..own_end));
        let columns = kept.iter().map(|&column| rel.columns[column].clone()).collect();
        (Arc::new(Rel { operator, inputs, columns, ..Rel::clone(rel) }), kept)
    }
}

/// For an operator that passes on the columns `keep`, reads the column `read`, and appends its own.
fn prune_kept(
    keep: &mut Vec<usize>,
    read: &mut usize,
    wanted: &[usize],
    rel: &Rel,
) -> (Vec<usize>, Option<Vec<usize>>) {
    let passed = sorted(wanted.iter().copied().filter(|&column| column < keep.len()));
    let needed = sorted(passed.iter().map(|&column| keep[column]).chain([*read]));
    let kept = passed.iter().copied().chain(keep.len()..rel.columns.len()).collect();
    *keep = passed.iter().map(|&column| place(&needed, keep[column])).collect();
    *read = place(&needed, *read);
    (kept, Some(needed))
}

/// Applies `outer` to `input`, within the input's own Calc where that evaluates nothing twice. The result has
/// the `wanted` columns of `original`.
fn calc(mut input: Arc<Rel>, mut outer: Calc, original: &Rel, wanted: &[usize]) -> Arc<Rel> {
    while let Operator::Calc(inner) = &input.operator {
        let uses: Vec<_> = outer.filters.iter().chain(&outer.outputs).flat_map(Expr::columns).collect();
        let repeats_work = |(column, expr): (usize, &Expr)| {
            !expr.is_trivial() && uses.iter().filter(|&&used| used == column).count() > 1
        };
        if input.shared || inner.outputs.iter().enumerate().any(repeats_work) {
            break;
        }
        let inline = |expr: &Expr| expr.inline(&inner.outputs);
        let filters = inner.filters.iter().cloned().chain(outer.filters.iter().map(inline)).collect();
        outer = Calc { filters, outputs: outer.outputs.iter().map(inline).collect() };
        input = input.inputs[0].rel.clone();
    }
    let columns = wanted.iter().map(|&column| original.columns[column].clone()).collect();
    let shared = original.shared && wanted.iter().copied().eq(0..original.columns.len());
    Arc::new(Rel { shared, ..Rel::new(Operator::Calc(outer), [input], columns) })
}

fn sorted(columns: impl Iterator<Item = usize>) -> Vec<usize> {
    columns.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// Where a column is among some that are in order.
fn place(columns: &[usize], column: usize) -> usize {
    columns.partition_point(|&other| other < column)
}
