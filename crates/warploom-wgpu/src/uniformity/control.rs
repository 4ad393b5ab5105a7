//! What the control flow of a function depends on, and what its statements need to be uniform.

use naga::{Barrier, Block, Expression, Handle, Span, Statement, SwitchCase};

use super::divergent::{Divergent, Rule};
use super::graph::{Graph, Node};
use super::summary::Summary;
use super::values::Values;

/// A node that must be uniform, and the error if it is not.
pub(super) struct Demand {
    pub node: Node,
    pub otherwise: Divergent,
}

/// What the walk of a function's body found.
pub(super) struct Findings {
    pub demands: Vec<Demand>,
    /// What the function returns.
    pub result: Node,
}

/// Adds the statements to the graph, supposing that all threads enter `body` together.
///
/// Fails if `body` calls a function that diverges whatever its arguments are.
pub(super) fn walk(
    body: &Block,
    values: &Values,
    callees: &[Result<Summary, Divergent>],
    graph: &mut Graph,
) -> Result<Findings, Divergent> {
    let findings = Findings {
        demands: Vec::new(),
        result: graph.add(),
    };
    let mut walk = Walk {
        values,
        callees,
        graph,
        findings,
    };
    walk.block(body, Node::UNIFORM)?;
    Ok(walk.findings)
}

/// For each kind of jump out of a statement, what decides whether a thread takes one.
#[derive(Clone, Copy)]
struct Jumps {
    breaks: Node,
    continues: Node,
    returns: Node,
}

impl Jumps {
    const NONE: Self = Self {
        breaks: Node::UNIFORM,
        continues: Node::UNIFORM,
        returns: Node::UNIFORM,
    };

    fn nodes(self) -> [Node; 3] {
        [self.breaks, self.continues, self.returns]
    }
}

/// In each method, `control` is what decides whether a thread gets to the statement.
struct Walk<'a> {
    values: &'a Values,
    callees: &'a [Result<Summary, Divergent>],
    graph: &'a mut Graph,
    findings: Findings,
}

impl Walk<'_> {
    fn block(&mut self, block: &Block, mut control: Node) -> Result<Jumps, Divergent> {
        let mut all = Jumps::NONE;
        for (statement, &span) in block.span_iter() {
            let jumps = self.statement(statement, span, control)?;
            control = self.past(jumps, control);
            all = self.either(all, jumps);
        }
        Ok(all)
    }

    fn statement(
        &mut self,
        statement: &Statement,
        span: Span,
        control: Node,
    ) -> Result<Jumps, Divergent> {
        let mut jumps = Jumps::NONE;
        match *statement {
            Statement::Block(ref block) => jumps = self.block(block, control)?,
            Statement::If {
                condition,
                ref accept,
                ref reject,
            } => {
                let inside = self.graph.join([control, self.values.node(condition)]);
                let (accept, reject) = (self.block(accept, inside)?, self.block(reject, inside)?);
                jumps = self.either(accept, reject);
            }
            Statement::Switch {
                selector,
                ref cases,
            } => jumps = self.switch(selector, cases, control)?,
            Statement::Loop {
                ref body,
                ref continuing,
                break_if,
            } => jumps = self.repeat(body, continuing, break_if, control)?,
            Statement::Break => jumps.breaks = control,
            Statement::Continue => jumps.continues = control,
            Statement::Return { value } => {
                if let Some(value) = value {
                    let sources = [control, self.values.node(value)];
                    self.graph.depend(self.findings.result, sources);
                }
                jumps.returns = control;
            }
            Statement::Store { pointer, value } => {
                if let Some(variable) = self.values.local_behind(pointer) {
                    let sources = [control, self.values.node(pointer), self.values.node(value)];
                    self.graph.depend(variable, sources);
                }
            }
            Statement::Call {
                function,
                ref arguments,
                result,
            } => {
                let callee = self.callees[function.index()].as_ref();
                let callee = callee.map_err(Divergent::clone)?;
                self.call(callee, arguments, result, span, control);
            }
            Statement::ControlBarrier(Barrier::SUB_GROUP) => {}
            Statement::ControlBarrier(_) => self.demand(control, Rule::Barrier, span),
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                self.demand(control, Rule::UniformLoad, span);
                self.demand(self.values.node(pointer), Rule::UniformLoadAddress, span);
            }
            // Only fragment shaders may discard.
            Statement::Kill => {}
            // These do not jump, wait for the workgroup, or write a local that can be loaded.
            Statement::Emit(_)
            | Statement::MemoryBarrier(_)
            | Statement::Atomic { .. }
            | Statement::ImageStore { .. }
            | Statement::ImageAtomic { .. }
            | Statement::SubgroupBallot { .. }
            | Statement::SubgroupBallotFindBit { .. }
            | Statement::SubgroupGather { .. }
            | Statement::SubgroupCollectiveOperation { .. }
            | Statement::RayQuery { .. }
            | Statement::RayPipelineFunction(_)
            | Statement::HitObject { .. }
            | Statement::DebugPrintf { .. } => {}
            Statement::CooperativeStore { ref data, .. } => self.give_up_on(data.pointer),
        }
        Ok(jumps)
    }

    fn switch(
        &mut self,
        selector: Handle<Expression>,
        cases: &[SwitchCase],
        control: Node,
    ) -> Result<Jumps, Divergent> {
        let selected = self.graph.join([control, self.values.node(selector)]);
        let (mut all, mut inside) = (Jumps::NONE, selected);
        for case in cases {
            let jumps = self.block(&case.body, inside)?;
            all = self.either(all, jumps);
            inside = if case.fall_through {
                self.past(jumps, inside)
            } else {
                selected
            };
        }
        // Threads that broke out meet the others here.
        all.breaks = Node::UNIFORM;
        Ok(all)
    }

    fn repeat(
        &mut self,
        body: &Block,
        continuing: &Block,
        break_if: Option<Handle<Expression>>,
        control: Node,
    ) -> Result<Jumps, Divergent> {
        // One node serves the whole loop: a jump parts the threads for all later iterations.
        let inside = self.graph.add();
        let (body, continuing) = (self.block(body, inside)?, self.block(continuing, inside)?);
        let jumps = self.either(body, continuing);
        let last_test = break_if.map(|condition| self.values.node(condition));
        let sources = jumps.nodes().into_iter().chain([control]).chain(last_test);
        self.graph.depend(inside, sources);
        Ok(Jumps {
            returns: jumps.returns,
            ..Jumps::NONE
        })
    }

    fn call(
        &mut self,
        callee: &Summary,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
        span: Span,
        control: Node,
    ) {
        let values = self.values;
        if callee.has_barrier {
            self.demand(control, Rule::Call, span);
        }
        for (index, &argument) in arguments.iter().enumerate() {
            if callee.uniform_parameters.get(index) == Some(&true) {
                self.demand(values.node(argument), Rule::Argument(index), span);
            }
            self.give_up_on(argument);
        }
        if let Some(result) = result {
            let sources = arguments.iter().map(|&argument| values.node(argument));
            let own = callee.result_varies.then_some(Node::VARYING);
            self.graph.depend(values.node(result), sources.chain(own));
        }
    }

    /// If `expression` points into a local variable, supposes that anything may be written there.
    fn give_up_on(&mut self, expression: Handle<Expression>) {
        if let Some(variable) = self.values.local_behind(expression) {
            self.graph.depend(variable, [Node::VARYING]);
        }
    }

    fn demand(&mut self, node: Node, rule: Rule, span: Span) {
        let otherwise = Divergent { span, rule };
        self.findings.demands.push(Demand { node, otherwise });
    }

    /// Returns the control flow of the threads that took none of `jumps`.
    fn past(&mut self, jumps: Jumps, control: Node) -> Node {
        self.graph.join(jumps.nodes().into_iter().chain([control]))
    }

    fn either(&mut self, first: Jumps, second: Jumps) -> Jumps {
        Jumps {
            breaks: self.graph.join([first.breaks, second.breaks]),
            continues: self.graph.join([first.continues, second.continues]),
            returns: self.graph.join([first.returns, second.returns]),
        }
    }
}
