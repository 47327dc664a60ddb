//! Has a local aggregation take the items of an array itself, so that no `UNNEST` copies the other columns for each.

use weir_functions::Expr;
use weir_plan::{Calc, LocalAggregate, NodeId, Operator, Plan, Unnest};
use weir_types::TypeKind;

use super::graph::{calc_at, private_input, remove_if_unread};

pub(super) fn fuse_unnests(plan: &mut Plan) {
    for id in (0..plan.nodes.len()).rev() {
        fuse(plan, id);
    }
}

/// The nodes are an `UNNEST`, a Calc, perhaps a Slice, and the aggregation.
fn fuse(plan: &mut Plan, local: NodeId) -> Option<()> {
    let Operator::LocalAggregate(LocalAggregate { unnests: None, .. }) = plan.nodes.get(local)?.operator
    else {
        return None;
    };
    let slice =
        private_input(plan, local).filter(|&id| matches!(plan.nodes[id].operator, Operator::Slice(_)));
    let calc_id = private_input(plan, slice.unwrap_or(local))?;
    let (calc, unnest_id) = (calc_at(plan, calc_id)?, plan.nodes[calc_id].inputs[0].from);
    let unnest = &plan.nodes[unnest_id];
    let Operator::Unnest(Unnest { keep, collection, outer: false, ordinality: false }) = &unnest.operator
    else {
        return None;
    };
    let arrays = plan.input_fields(unnest)[*collection].clone();
    let has_plain_items = arrays.ty.kind.item().is_some_and(|item| !matches!(item.kind, TypeKind::Row(_)));
    // A late row would be one dead letter, where each of its items was.
    if unnest.updating || !has_plain_items || (slice.is_some() && plan.settings.dead_letter_table.is_some()) {
        return None;
    }
    let item = keep.len();
    let place = calc.outputs.iter().position(|output| output.as_column() == Some(item));
    let others = calc.outputs.iter().enumerate().filter(|(index, _)| Some(*index) != place);
    let is_of_row = |expr: &Expr| expr.is_harmless() && !expr.columns().contains(&item);
    if !others.map(|(_, output)| output).chain(&calc.filters).all(is_of_row) {
        return None;
    }

    let (place, mut outputs) = (place.unwrap_or(calc.outputs.len()), calc.outputs.clone());
    outputs.drain(place..outputs.len().min(place + 1));
    let before =
        |exprs: &[Expr]| Vec::from_iter(exprs.iter().map(|expr| expr.renumber(|column| keep[column])));
    let mut fused = Calc { filters: before(&calc.filters), outputs: before(&outputs) };
    fused.outputs.insert(place, Expr::column(*collection, arrays.ty.clone()));
    let inputs = unnest.inputs.clone();
    (plan.nodes[calc_id].operator, plan.nodes[calc_id].inputs) = (Operator::Calc(fused), inputs);
    for id in slice.into_iter().chain([calc_id]) {
        let fields = &mut plan.nodes[id].fields;
        fields.splice(place..fields.len().min(place + 1), [arrays.clone()]);
    }
    if let Operator::LocalAggregate(local) = &mut plan.nodes[local].operator {
        local.unnests = Some(place);
    }
    remove_if_unread(plan, unnest_id);
    Some(())
}
