//! Checks one function, and keeps what its callers need to know.

use naga::{Function, Module};

use super::control;
use super::divergent::Divergent;
use super::graph::{Graph, Node};
use super::values::{Values, is_uniform_input};

/// What a function asks of its callers, and what it gives them.
pub(super) struct Summary {
    /// Whether it or a callee waits for the workgroup, as `workgroupUniformLoad` does too.
    pub has_barrier: bool,
    /// For each parameter, whether a barrier needs it to be uniform.
    pub uniform_parameters: Vec<bool>,
    /// Whether the result may vary although all arguments are uniform.
    pub result_varies: bool,
}

impl Summary {
    /// Fails if the function diverges however it is called.
    pub fn of_function(
        module: &Module,
        function: &Function,
        callees: &[Result<Self, Divergent>],
    ) -> Result<Self, Divergent> {
        let mut graph = Graph::new();
        let parameters: Vec<_> = function.arguments.iter().map(|_| graph.add()).collect();
        Self::new(module, function, callees, &parameters, graph)
    }

    pub fn of_entry_point(
        module: &Module,
        function: &Function,
        callees: &[Result<Self, Divergent>],
    ) -> Result<Self, Divergent> {
        let inputs = function.arguments.iter().map(|input| {
            if is_uniform_input(module, input.ty, input.binding.as_ref()) {
                Node::UNIFORM
            } else {
                Node::VARYING
            }
        });
        let inputs: Vec<_> = inputs.collect();
        Self::new(module, function, callees, &inputs, Graph::new())
    }

    fn new(
        module: &Module,
        function: &Function,
        callees: &[Result<Self, Divergent>],
        parameters: &[Node],
        mut graph: Graph,
    ) -> Result<Self, Divergent> {
        let values = Values::new(module, function, parameters, &mut graph);
        let findings = control::walk(&function.body, &values, callees, &mut graph)?;

        let mut demanded = graph.search();
        for demand in &findings.demands {
            demanded.spread_from(demand.node);
            if demanded.has_reached(Node::VARYING) {
                return Err(demand.otherwise.clone());
            }
        }
        let mut returned = graph.search();
        returned.spread_from(findings.result);
        Ok(Self {
            has_barrier: !findings.demands.is_empty(),
            uniform_parameters: parameters
                .iter()
                .map(|&parameter| demanded.has_reached(parameter))
                .collect(),
            result_varies: returned.has_reached(Node::VARYING),
        })
    }
}
