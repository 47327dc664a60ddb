//! What a plan's state means, in words that an edit of the query changes only if it changes the meaning.

use std::collections::BTreeSet;

use weir_types::sink::Accepts;
use weir_types::state::StateDescription;

use crate::operator::State;
use crate::{Node, NodeId, Operator, Plan};

impl Plan {
    /// Every table of state, with its node.
    pub fn state(&self) -> Vec<(NodeId, StateDescription)> {
        let meanings = self.meanings();
        let mut tables = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            let State { essential, auxiliary } = node.operator.state(self, node);
            let essential = essential.into_iter().map(|schema| (schema, false));
            for (schema, auxiliary) in essential.chain(auxiliary.into_iter().map(|schema| (schema, true))) {
                let upstream = self.upstream(id, |_| true);
                let sources = self
                    .sources()
                    .filter(|(source, _)| upstream.contains(source))
                    .map(|(_, source)| source.identity.clone());
                let sinks = self
                    .sinks()
                    .filter(|(sink, _)| self.upstream(*sink, |_| true).contains(&id))
                    .map(|(_, sink)| sink.identity.clone());
                let (filters, derivation) =
                    (self.filters(&upstream, &meanings), self.derivation(id, &meanings));
                tables.push((
                    id,
                    StateDescription {
                        schema,
                        auxiliary,
                        sources: sources.collect(),
                        sinks: sinks.collect(),
                        filters,
                        derivation,
                    },
                ));
            }
        }
        tables
    }

    /// The nodes above one, going on past those that `passes`.
    pub fn upstream(&self, id: NodeId, passes: impl Fn(&Node) -> bool) -> BTreeSet<NodeId> {
        let (mut found, mut unvisited) = (BTreeSet::new(), vec![id]);
        while let Some(next) = unvisited.pop() {
            let inputs = self.nodes[next].inputs.iter().map(|edge| edge.from);
            unvisited.extend(inputs.filter(|&input| found.insert(input) && passes(&self.nodes[input])));
        }
        found
    }

    /// The nodes that a node's retractions come through, up to those whose state they come from.
    fn retraction_path(&self, id: NodeId) -> BTreeSet<NodeId> {
        let carries = |node: &Node| {
            matches!(node.operator, Operator::LocalAggregate(_) | Operator::Changelog(_))
                || (node.updating && !node.operator.originates_retractions())
        };
        self.upstream(id, carries).into_iter().filter(|&above| self.nodes[above].updating).collect()
    }

    /// The nodes whose state a node's retractions come from, and the sources that read them.
    pub fn retraction_origins(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.retraction_path(id)
            .into_iter()
            .filter(|&above| self.nodes[above].operator.originates_retractions())
    }

    /// What decides which rows are retracted at a node. If it changes, retractions no longer match what was inserted.
    fn derivation(&self, id: NodeId, meanings: &[Vec<String>]) -> Vec<String> {
        let origins = self.retraction_origins(id).map(|origin| &self.nodes[origin]);
        let origins =
            origins.flat_map(|node| node.operator.state(self, node).essential).map(|table| table.name);
        let mut derivation: Vec<_> =
            origins.chain(self.filters(&self.retraction_path(id), meanings)).collect();
        let Node { operator, inputs, .. } = &self.nodes[id];
        if operator.matches_whole_rows() {
            let updating = inputs
                .iter()
                .filter(|edge| self.nodes[edge.from].updating || matches!(operator, Operator::Changelog(_)));
            derivation.extend(updating.flat_map(|edge| meanings[edge.from].iter().cloned()));
        }
        derivation
    }

    /// The derivation of a sink's rows if it applies differences, and otherwise nothing.
    pub fn sink_derivation(&self, id: NodeId) -> Vec<String> {
        let changelog = self.nodes[id].inputs[0].from;
        match (&self.nodes[changelog].operator, &self.nodes[changelog].inputs[0].exchange) {
            (Operator::Changelog(crate::Changelog { form: Accepts::Retractions { .. }, .. }), Some(_)) => {
                self.derivation(changelog, &self.meanings())
            }
            _ => Vec::new(),
        }
    }

    fn filters(&self, nodes: &BTreeSet<NodeId>, meanings: &[Vec<String>]) -> BTreeSet<String> {
        let filters = |node: &Node| match &node.operator {
            Operator::Calc(calc) => {
                calc.filters.iter().map(|filter| filter.display(&meanings[node.inputs[0].from])).collect()
            }
            _ => Vec::new(),
        };
        nodes.iter().flat_map(|&id| filters(&self.nodes[id])).collect()
    }

    /// What each node's columns hold, whatever they are called and however the work is spread over nodes.
    fn meanings(&self) -> Vec<Vec<String>> {
        let mut meanings: Vec<Vec<String>> = Vec::new();
        for node in &self.nodes {
            meanings.push(match &node.operator {
                Operator::Calc(calc) => calc
                    .outputs
                    .iter()
                    .map(|output| weir_types::state::abridge(output.display(&meanings[node.inputs[0].from])))
                    .collect(),
                Operator::Remember(remember) => {
                    let input = &meanings[node.inputs[0].from];
                    [input.clone(), vec![weir_types::state::abridge(remember.value.display(input))]].concat()
                }
                Operator::Union(_) | Operator::Net(_) => meanings[node.inputs[0].from].clone(),
                _ => node.fields.iter().map(|field| field.name.clone()).collect(),
            });
        }
        meanings
    }
}
