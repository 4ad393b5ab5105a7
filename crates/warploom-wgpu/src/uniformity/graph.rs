//! What depends on what, within one function.

/// A value, a local variable, or the control flow at some statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Node(usize);

impl Node {
    /// Depends on nothing.
    pub const UNIFORM: Self = Self(0);
    /// Stands for everything that may differ between threads.
    pub const VARYING: Self = Self(1);
}

pub(super) struct Graph {
    dependencies: Vec<Vec<Node>>,
}

impl Graph {
    pub fn new() -> Self {
        Self {
            dependencies: vec![Vec::new(); [Node::UNIFORM, Node::VARYING].len()],
        }
    }

    /// Adds a node whose dependencies are not known yet.
    pub fn add(&mut self) -> Node {
        self.dependencies.push(Vec::new());
        Node(self.dependencies.len() - 1)
    }

    /// Gives more dependencies to a node from [`Self::add`]. Any other node may be shared.
    pub fn depend(&mut self, node: Node, on: impl IntoIterator<Item = Node>) {
        self.dependencies[node.0].extend(on);
    }

    /// Returns a node that is uniform when all of `nodes` are.
    pub fn join(&mut self, nodes: impl IntoIterator<Item = Node>) -> Node {
        nodes.into_iter().fold(Node::UNIFORM, |joined, node| {
            if joined == Node::UNIFORM || joined == node {
                node
            } else if node == Node::UNIFORM {
                joined
            } else {
                let both = self.add();
                self.depend(both, [joined, node]);
                both
            }
        })
    }

    pub fn search(&self) -> Search<'_> {
        Search {
            graph: self,
            reached: vec![false; self.dependencies.len()],
        }
    }
}

/// All that some nodes depend on. It visits a node once, however many starts it is given.
pub(super) struct Search<'a> {
    graph: &'a Graph,
    reached: Vec<bool>,
}

impl Search<'_> {
    pub fn spread_from(&mut self, start: Node) {
        let mut pending = vec![start];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut self.reached[node.0], true) {
                pending.extend(&self.graph.dependencies[node.0]);
            }
        }
    }

    pub fn has_reached(&self, node: Node) -> bool {
        self.reached[node.0]
    }
}
