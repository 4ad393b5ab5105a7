//! Proves that a loop only retries: a thread that is left alone gets out within two rounds,
//! whatever memory holds. Such a thread fails only where another has succeeded, so it never waits.
//!
//! The proof follows each path through the rounds with symbols for values. So it does not depend
//! on how the retry is spelt.

use std::mem;

use rustc_hash::FxHashMap;

use super::{assigned_locals, contains, walk};
use crate::{
    Address, Arena, Block, CompareOp, Expr, Handle, Kernel, Label, Op, Operand, Type, Value, eval,
};

/// The first round finds what memory holds, and the second expects it.
const ROUNDS: usize = 2;

/// A proof that needs more is given up.
const MAX_FORKS: usize = 256;

pub(super) fn is_lock_free(kernel: &Kernel, body: &Block) -> bool {
    let mut prover = Prover {
        kernel,
        symbols: Arena::default(),
        broken: FxHashMap::default(),
        forks: 0,
        gave_up: false,
    };
    let mut paths = vec![Path::default()];
    for _ in 0..ROUNDS {
        paths = prover.block(body, paths);
    }
    paths.is_empty() && !prover.gave_up
}

/// What is known on one path. A symbol is a constant, an input or one of [`Prover::symbols`].
#[derive(Clone, Default)]
struct Path {
    values: FxHashMap<Handle<Value>, Operand>,
    /// The symbol for each local, element and pure expression of symbols.
    known: FxHashMap<Expr, Operand>,
    /// The conditions that this path has branched on.
    truths: FxHashMap<Operand, bool>,
}

impl Path {
    fn forget_memory(&mut self, written: Option<Address>) {
        let is_stale = |at: Address| written.is_none_or(|to| to.memory == at.memory);
        (self.known).retain(|expr, _| !expr.address().is_some_and(is_stale));
    }
}

struct Prover<'k> {
    kernel: &'k Kernel,
    symbols: Arena<Value>,
    /// The paths that have jumped to the end of each scope.
    broken: FxHashMap<Handle<Label>, Vec<Path>>,
    forks: usize,
    gave_up: bool,
}

impl Prover<'_> {
    /// Returns the paths that reach the end of `block`.
    fn block(&mut self, block: &Block, mut paths: Vec<Path>) -> Vec<Path> {
        for stmt in block {
            for path in mem::take(&mut paths) {
                paths.extend(self.statement(&stmt.op, path));
            }
        }
        paths
    }

    fn statement(&mut self, op: &Op, mut path: Path) -> Vec<Path> {
        self.gave_up |= self.forks > MAX_FORKS;
        match *op {
            _ if self.gave_up => return Vec::new(),
            Op::Let(value, expr) => return self.define(value, expr, path),
            Op::Declare(local, value) | Op::Assign(local, value) => {
                let symbol = self.symbol(value, &mut path);
                path.known.insert(Expr::Read(local), symbol);
            }
            Op::Store(address, ..) => path.forget_memory(Some(address)),
            Op::If(condition, ref then, ref otherwise) => {
                let condition = self.symbol(condition, &mut path);
                let arms = self.fork(condition, path).into_iter();
                let run =
                    |(truth, path)| self.block(if truth { then } else { otherwise }, vec![path]);
                return arms.flat_map(run).collect();
            }
            Op::Scope(label, ref body) => {
                let mut paths = self.block(body, vec![path]);
                paths.extend(self.broken.remove(&label).into_iter().flatten());
                return paths;
            }
            Op::Loop(ref body) => {
                self.skip_loop(body, path);
                return Vec::new();
            }
            Op::Break(label) => {
                self.broken.entry(label).or_default().push(path);
                return Vec::new();
            }
            Op::Return => return Vec::new(),
            // Other threads run meanwhile.
            Op::Barrier(_) => path.forget_memory(None),
            _ => {}
        }
        vec![path]
    }

    /// Sends a path to each way out of an inner loop, knowing nothing of what the loop changes.
    fn skip_loop(&mut self, body: &Block, mut path: Path) {
        for local in assigned_locals(body) {
            path.known.remove(&Expr::Read(local));
        }
        let only_loads = |op: &Op| matches!(op, Op::Let(_, Expr::Load(_, None)));
        if contains(body, |op| {
            matches!(op, Op::Barrier(_)) || (op.address().is_some() && !only_loads(op))
        }) {
            path.forget_memory(None);
        }
        walk(body, |op| {
            if let Op::Break(label) = op {
                self.forks += 1;
                self.broken.entry(*label).or_default().push(path.clone());
            }
        });
    }

    /// The ways that a path can go on a condition.
    fn fork(&mut self, condition: Operand, path: Path) -> Vec<(bool, Path)> {
        if let Some(constant) = condition.as_constant() {
            return vec![(constant.bits() != 0, path)];
        }
        self.forks += 1;
        let assume = |(truth, mut path): (bool, Path)| {
            path.truths.insert(condition, truth);
            (truth, path)
        };
        [(true, path.clone()), (false, path)].map(assume).into()
    }

    fn define(&mut self, value: Handle<Value>, expr: Expr, mut path: Path) -> Vec<Path> {
        let expr = expr.map(|operand| self.symbol(operand, &mut path));
        let ty = self.kernel.values[value].ty;
        let result = match expr {
            Expr::CompareExchange {
                address, expected, ..
            } => return self.compare_exchange(value, address, expected, path),
            Expr::Load(address, _) => self.look_up(Expr::Load(address, None), ty, &mut path),
            Expr::Atomic { address, .. } => {
                path.forget_memory(Some(address));
                self.fresh(ty)
            }
            _ if expr.is_collective() => self.fresh(ty),
            _ => self.compute(expr, ty, &mut path),
        };
        path.values.insert(value, result);
        vec![path]
    }

    fn compare_exchange(
        &mut self,
        value: Handle<Value>,
        address: Address,
        expected: Operand,
        mut path: Path,
    ) -> Vec<Path> {
        let found = self.look_up(Expr::Load(address, None), address.ty, &mut path);
        let mut success = path.clone();
        success.forget_memory(Some(address));
        success.values.insert(value, expected);
        if found == expected {
            return vec![success];
        }
        self.forks += 1;
        path.values.insert(value, found);
        let [found, expected] = [found, expected].map(|symbol| self.bits(symbol, &mut path));
        for (a, b) in [(found, expected), (expected, found)] {
            for (op, truth) in [(CompareOp::Eq, false), (CompareOp::Ne, true)] {
                (path.known).insert(Expr::Compare(op, a, b), Operand::constant(truth));
            }
        }
        vec![success, path]
    }

    /// The integer with the bits of `symbol`, which are what a compare-exchange compares.
    fn bits(&mut self, symbol: Operand, path: &mut Path) -> Operand {
        let ty = match self.type_of(symbol) {
            Type::F32 => Type::U32,
            Type::F64 => Type::U64,
            _ => return symbol,
        };
        self.compute(Expr::Bitcast(ty, symbol), ty, path)
    }

    /// The symbol for a read, or for a pure expression of symbols.
    fn compute(&mut self, expr: Expr, ty: Type, path: &mut Path) -> Operand {
        if let Some(constant) = eval::fold(&expr) {
            return constant.into();
        }
        match expr {
            Expr::Select(Operand::Constant(condition), a, b) => {
                if condition.bits() != 0 {
                    a
                } else {
                    b
                }
            }
            Expr::Compare(op @ (CompareOp::Eq | CompareOp::Ne), a, b)
                if a == b && !self.type_of(a).is_float() =>
            {
                Operand::constant(op == CompareOp::Eq)
            }
            Expr::Bitcast(_, a) => {
                let cast = self.look_up(expr, ty, path);
                path.known.insert(Expr::Bitcast(self.type_of(a), cast), a);
                cast
            }
            _ => self.look_up(expr, ty, path),
        }
    }

    fn look_up(&mut self, expr: Expr, ty: Type, path: &mut Path) -> Operand {
        *path.known.entry(expr).or_insert_with(|| self.fresh(ty))
    }

    fn symbol(&mut self, operand: Operand, path: &mut Path) -> Operand {
        let symbol = match operand {
            Operand::Value(value) => *path
                .values
                .entry(value)
                .or_insert_with(|| self.fresh(self.kernel.values[value].ty)),
            _ => operand,
        };
        (path.truths.get(&symbol)).map_or(symbol, |&truth| Operand::constant(truth))
    }

    fn fresh(&mut self, ty: Type) -> Operand {
        Operand::Value(self.symbols.push(Value { ty }))
    }

    fn type_of(&self, symbol: Operand) -> Type {
        match symbol {
            Operand::Value(symbol) => self.symbols[symbol].ty,
            _ => self.kernel.type_of(symbol),
        }
    }
}
