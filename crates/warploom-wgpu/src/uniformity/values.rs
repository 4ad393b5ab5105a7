//! What the expressions of a function depend on.

use naga::{
    AddressSpace, Binding, BuiltIn, Expression, Function, Handle, Module, StorageAccess, Type,
    TypeInner,
};

use super::graph::{Graph, Node};

/// The nodes of one function's expressions.
pub(super) struct Values {
    /// For a pointer, this stands for the address alone.
    nodes: Vec<Node>,
    pointees: Vec<Pointee>,
}

/// What a pointer leads to.
#[derive(Clone, Copy)]
enum Pointee {
    /// A variable of this function. It is as uniform as the stores to it.
    Local(Node),
    ReadOnly,
    Unknown,
}

impl Pointee {
    fn in_space(space: AddressSpace) -> Self {
        match space {
            AddressSpace::Uniform | AddressSpace::Immediate => Self::ReadOnly,
            AddressSpace::Storage { access } if access == StorageAccess::LOAD => Self::ReadOnly,
            _ => Self::Unknown,
        }
    }

    fn contents(self) -> Node {
        match self {
            Self::Local(variable) => variable,
            Self::ReadOnly => Node::UNIFORM,
            Self::Unknown => Node::VARYING,
        }
    }
}

impl Values {
    pub fn new(
        module: &Module,
        function: &Function,
        parameters: &[Node],
        graph: &mut Graph,
    ) -> Self {
        // Initializers are constant, so only stores can make a variable vary.
        let locals: Vec<_> = (0..function.local_variables.len())
            .map(|_| graph.add())
            .collect();
        let mut values = Self {
            nodes: Vec::with_capacity(function.expressions.len()),
            pointees: Vec::with_capacity(function.expressions.len()),
        };
        // naga puts each expression after its operands.
        for (_, expression) in function.expressions.iter() {
            let pointee = match *expression {
                Expression::LocalVariable(local) => Pointee::Local(locals[local.index()]),
                Expression::GlobalVariable(global) => {
                    Pointee::in_space(module.global_variables[global].space)
                }
                Expression::FunctionArgument(index) => {
                    let ty = &module.types[function.arguments[index as usize].ty].inner;
                    ty.pointer_space()
                        .map_or(Pointee::Unknown, Pointee::in_space)
                }
                Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                    values.pointees[base.index()]
                }
                _ => Pointee::Unknown,
            };
            let node = values.node_for(expression, parameters, graph);
            values.nodes.push(node);
            values.pointees.push(pointee);
        }
        values
    }

    pub fn node(&self, expression: Handle<Expression>) -> Node {
        self.nodes[expression.index()]
    }

    /// Returns the local variable that `expression` points into, if it does.
    pub fn local_behind(&self, expression: Handle<Expression>) -> Option<Node> {
        match self.pointees[expression.index()] {
            Pointee::Local(variable) => Some(variable),
            Pointee::ReadOnly | Pointee::Unknown => None,
        }
    }

    fn node_for(&self, expression: &Expression, parameters: &[Node], graph: &mut Graph) -> Node {
        use Expression as E;
        let node = |operand| self.node(operand);
        match *expression {
            E::Literal(_)
            | E::Constant(_)
            | E::Override(_)
            | E::ZeroValue(_)
            | E::GlobalVariable(_)
            | E::LocalVariable(_)
            | E::WorkGroupUniformLoadResult { .. } => Node::UNIFORM,
            E::FunctionArgument(index) => parameters[index as usize],
            // The statement that makes the call adds the dependencies.
            E::CallResult(_) => graph.add(),
            E::Load { pointer } => {
                graph.join([node(pointer), self.pointees[pointer.index()].contents()])
            }
            E::AccessIndex { base: operand, .. }
            | E::Splat { value: operand, .. }
            | E::Swizzle {
                vector: operand, ..
            }
            | E::Unary { expr: operand, .. }
            | E::Relational {
                argument: operand, ..
            }
            | E::As { expr: operand, .. }
            | E::Bitcast { expr: operand, .. }
            | E::ArrayLength(operand) => node(operand),
            E::Access { base, index } => graph.join([base, index].map(node)),
            E::Binary { left, right, .. } => graph.join([left, right].map(node)),
            E::Select {
                condition,
                accept,
                reject,
            } => graph.join([condition, accept, reject].map(node)),
            E::Math {
                arg,
                arg1,
                arg2,
                arg3,
                ..
            } => {
                let operands = [Some(arg), arg1, arg2, arg3];
                graph.join(operands.into_iter().flatten().map(node))
            }
            E::Compose { ref components, .. } => graph.join(components.iter().copied().map(node)),
            // Atomics, subgroup operations, images, and whatever a later naga adds.
            _ => Node::VARYING,
        }
    }
}

/// As in WGSL, a structure of inputs is uniform only if all of its members are.
pub(super) fn is_uniform_input(
    module: &Module,
    ty: Handle<Type>,
    binding: Option<&Binding>,
) -> bool {
    match &module.types[ty].inner {
        TypeInner::Struct { members, .. } => members
            .iter()
            .all(|member| is_uniform_input(module, member.ty, member.binding.as_ref())),
        _ => matches!(
            binding,
            Some(Binding::BuiltIn(
                BuiltIn::WorkGroupId | BuiltIn::NumWorkGroups
            ))
        ),
    }
}
