//! A join multiplies each change by its matches, so the changes that cancel within a round go before it.

use weir_plan::{Net, Operator, Plan};

use super::graph::insert_after;

pub(super) fn net_before_joins(plan: &mut Plan) {
    let mut id = 0;
    while let Some(node) = plan.nodes.get(id) {
        // Under a time to live, an update that changes nothing still keeps its row alive.
        let sides = match &node.operator {
            Operator::Join(join) => Vec::from_iter((0..2).filter(|&side| join.states[side].ttl.is_none())),
            _ => Vec::new(),
        };
        for side in sides {
            let input = plan.nodes[id].inputs[side].from;
            if plan.nodes[input].updating {
                let net = insert_after(plan, input, Operator::Net(Net), plan.nodes[input].fields.clone());
                id += 1;
                plan.nodes[id].inputs[side].from = net;
            }
        }
        id += 1;
    }
}
