//! Kernel nodes that remember what they do, so that an update touches only those which change.

use std::borrow::Cow;
use std::slice;

use crate::driver::{Call, Condition, Current, Executable, Node, Outcome, Scope, Template};

#[derive(Debug)]
struct KernelNode {
    node: Node,
    call: Call,
    /// That of the loop which it steers. Only the graph knows this last argument, so calls lack it.
    steers: Option<Condition>,
}

fn completed(call: &Call, steers: Option<Condition>) -> Cow<'_, Call> {
    let mut call = Cow::Borrowed(call);
    if let Some(condition) = steers {
        call.to_mut().words.push(condition.0);
    }
    call
}

/// A graph that is being built. Each kernel node that is added takes the next of a list of calls.
pub(crate) struct Draft<'c> {
    current: Current,
    pub template: Template,
    calls: slice::Iter<'c, Call>,
    nodes: Vec<KernelNode>,
}

impl<'c> Draft<'c> {
    pub fn new(current: Current, template: Template, calls: &'c [Call]) -> Self {
        Self {
            current,
            template,
            calls: calls.iter(),
            nodes: Vec::with_capacity(calls.len()),
        }
    }

    pub fn add_kernel(&mut self, scope: Scope, after: &[Node]) -> Outcome<Node> {
        self.add(scope, after, None)
    }

    /// Adds the nodes of a launch with waves, which take the calls that
    /// [`Waves::calls`](crate::waves::Waves::calls) gives, and gives the last.
    pub fn add_waves(&mut self, scope: Scope, after: &[Node], children: usize) -> Outcome<Node> {
        let condition = self.template.add_condition(self.current, scope)?;
        let open = self.add_kernel(scope, after)?;
        let root = self.add_kernel(scope, &[open])?;
        let steer = self.add(scope, &[root], Some(condition))?;
        let (waves, wave) = (self.template).add_loop(self.current, scope, steer, condition)?;
        let children = (0..children).map(|_| self.add_kernel(wave, &[]));
        let children = children.collect::<Outcome<Vec<_>>>()?;
        self.add(wave, &children, Some(condition))?;
        Ok(waves)
    }

    pub fn instantiate(self) -> Outcome<Nodes> {
        Ok(Nodes {
            executable: self.template.instantiate(self.current)?,
            nodes: self.nodes,
        })
    }

    fn add(&mut self, scope: Scope, after: &[Node], steers: Option<Condition>) -> Outcome<Node> {
        let call = self.calls.next().expect("each node has a call").clone();
        let whole = completed(&call, steers);
        let node = (self.template).add_kernel(self.current, scope, after, &whole)?;
        self.nodes.push(KernelNode { node, call, steers });
        Ok(node)
    }
}

/// A graph that can be launched, and its kernel nodes in the order of their calls.
#[derive(Debug)]
pub(crate) struct Nodes {
    pub executable: Executable,
    nodes: Vec<KernelNode>,
}

impl Nodes {
    /// Has later launches make these calls.
    pub fn switch_to(&mut self, current: Current, calls: &[Call]) -> Outcome {
        for (KernelNode { node, call, steers }, new) in self.nodes.iter_mut().zip(calls) {
            if call != new {
                (self.executable).update(current, *node, &completed(new, *steers))?;
                call.clone_from(new);
            }
        }
        Ok(())
    }
}
