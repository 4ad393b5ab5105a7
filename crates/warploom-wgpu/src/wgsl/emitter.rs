//! What the parts of a shader's body share as they are written.

use rustc_hash::{FxHashMap, FxHashSet};
use warploom_ir::analysis::walk;
use warploom_ir::{Block, Handle, Input, Kernel, Local, Op, Operand, Stmt, Value};

use super::arrays::Arrays;
use super::exchange::{Exchanges, Warps};
use super::jumps::Jumps;
use super::names;
use super::needs::{Needs, acquires};
use super::writer::Writer;

pub(super) struct Emitter<'k> {
    pub kernel: &'k Kernel,
    pub arrays: &'k Arrays,
    pub out: Writer,
    /// Whether a barrier must order buffers too.
    pub shares_buffers: bool,
    synchronises: bool,
    pub exchanges: Exchanges,
    /// The jumps of one thread, and those of the whole block.
    pub own_jumps: Jumps,
    pub common_jumps: Jumps,
    pub uses: FxHashMap<Handle<Value>, u32>,
    /// What has been declared ahead of the statement that gives it its first value.
    pub declared: FxHashSet<Handle<Value>>,
    pub declared_locals: FxHashSet<Handle<Local>>,
    /// The most values that a fault shows, if there can be one.
    pub fault_values: Option<usize>,
    /// Whether a thread's fault must be told to the block, through `has_failed`.
    pub is_accompanied: bool,
    pub prints: bool,
    numbers: usize,
}

impl<'k> Emitter<'k> {
    pub fn new(
        kernel: &'k Kernel,
        bodies: &[&Block],
        arrays: &'k Arrays,
        needs: &Needs,
        warps: Warps,
    ) -> Self {
        let mut uses = FxHashMap::default();
        bodies.iter().for_each(|body| count_uses(body, &mut uses));
        Self {
            kernel,
            arrays,
            out: Writer::indented(),
            shares_buffers: needs.shares_buffers() || kernel.cycles.is_some(),
            synchronises: needs.synchronises(),
            exchanges: Exchanges::new(warps),
            own_jumps: Jumps::new("away"),
            common_jumps: Jumps::new("leaving"),
            uses,
            declared: FxHashSet::default(),
            declared_locals: FxHashSet::default(),
            fault_values: None,
            is_accompanied: false,
            prints: false,
            // Those below are the flag's values for jumps.
            numbers: kernel.labels.len() + 1,
        }
    }

    /// WGSL has no fence, so the whole block meets after an acquire. The thread that released has then
    /// been through the same barrier.
    pub fn meets_after(&self, op: &Op) -> bool {
        self.synchronises && acquires(op)
    }

    /// A number that nothing else in the shader has.
    pub fn number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    /// Computes an expression here, and returns its name.
    pub fn temporary(&mut self, expression: &str) -> String {
        let name = names::identifier('t', self.number(), "");
        self.out.line(format!("let {name} = {expression};"));
        name
    }

    pub fn operand(&self, operand: Operand) -> String {
        names::operand(self.kernel, operand)
    }

    /// The low 32 bits of a `U64`.
    pub fn narrow(&self, operand: Operand) -> String {
        match operand {
            Operand::Constant(constant) => format!("{}u", constant.bits() as u32),
            Operand::Input(Input::ThreadRank) => "rank".to_owned(),
            _ => format!("u32({})", self.operand(operand)),
        }
    }

    pub fn define(&mut self, value: Handle<Value>, expression: &str) {
        let keyword = if self.declared.contains(&value) {
            ""
        } else {
            "let "
        };
        (self.out).line(format!("{keyword}{} = {expression};", names::value(value)));
    }

    /// A barrier, after which each thread sees what the others wrote.
    pub fn meet(&mut self) {
        if self.shares_buffers {
            self.out.line("storageBarrier();");
        }
        self.out.line("workgroupBarrier();");
    }
}

pub(super) fn count_uses(block: &[Stmt], uses: &mut FxHashMap<Handle<Value>, u32>) {
    walk(block, |op| {
        op.for_each_operand(|operand| {
            if let Operand::Value(value) = operand {
                *uses.entry(value).or_default() += 1;
            }
        });
    });
}
