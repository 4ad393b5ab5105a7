//! Lets a kernel that indexes a whole array run on a window of it.

use std::mem;
use std::sync::Arc;

use crate::BinaryOp::{Mul, Sub};
use crate::{
    Address, Block, Buffer, Builder, CompareOp, Expr, FaultSite, Handle, Input, Kernel, Memory,
    Message, Op, Operand, Piece, Type,
};

/// The part of an array that a launch passes. Each is a `U64` input or constant that counts
/// elements.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// Where the part starts.
    pub start: Operand,
    /// Where it ends, which is not before that.
    pub end: Operand,
    /// The length of the whole array.
    pub whole_len: Operand,
}

/// Makes `buffer` hold only a window. The kernel sees the same length and indices as before, and
/// any access outside the window is a fault, even one that had no check.
pub fn confine(kernel: &mut Kernel, buffer: Handle<Buffer>, window: Window) {
    let body = mem::take(&mut kernel.body);
    let mut confiner = Confiner {
        builder: Builder {
            kernel: mem::take(kernel),
            location: Default::default(),
        },
        buffer,
        window,
    };
    let body = confiner.block(body);
    *kernel = Kernel {
        body,
        ..confiner.builder.kernel
    };
}

struct Confiner {
    builder: Builder,
    buffer: Handle<Buffer>,
    window: Window,
}

impl Confiner {
    fn block(&mut self, block: Block) -> Block {
        let enclosing = self.builder.open();
        for mut stmt in block {
            for inner in stmt.op.blocks_mut() {
                *inner = self.block(mem::take(inner));
            }
            stmt.op.map_operands(|operand| match operand {
                Operand::Input(Input::Len(of)) if of == self.buffer => self.window.whole_len,
                _ => operand,
            });
            self.builder.location = stmt.location;
            if let Some(address) = address_mut(&mut stmt.op)
                && address.memory == Memory::Buffer(self.buffer)
            {
                address.index = self.rebase(*address);
            }
            self.builder.push(stmt.op);
        }
        self.builder.close(enclosing)
    }

    /// Checks an address, and gives its index in the window.
    fn rebase(&mut self, Address { ty, index, .. }: Address) -> Operand {
        let (Window { start, end, .. }, b) = (self.window, &mut self.builder);
        let Buffer { name, element, .. } = b.kernel.buffers[self.buffer].clone();
        let per_element = (element.size() / ty.size()) as u64;
        let len = b.binary(Sub, end, start);
        let [first, count] = [start, len].map(|n| b.binary(Mul, n, Operand::constant(per_element)));
        // An index before the window wraps to beyond it.
        let rebased = b.binary(Sub, index, first);
        let holds = b.compare(CompareOp::Lt, rebased, count);

        let describe = move |values: &[u64]| {
            format!(
                "element {} of `{name}` is outside this place's part, {}..{}; widen the \
                 partitioner's halo, or pass it as `replicated()`",
                values[0] / per_element,
                values[1],
                values[2],
            )
        };
        let site = b.kernel.fault_sites.push(FaultSite {
            location: b.location,
            message: Message(vec![Piece::Formatted(
                vec![Type::U64; 3],
                Arc::new(describe),
            )]),
        });
        b.push(Op::Check {
            holds,
            site,
            values: vec![index, start, end],
        });
        rebased
    }
}

fn address_mut(op: &mut Op) -> Option<&mut Address> {
    match op {
        Op::Store(address, ..)
        | Op::Let(
            _,
            Expr::Load(address, _)
            | Expr::Atomic { address, .. }
            | Expr::CompareExchange { address, .. },
        ) => Some(address),
        _ => None,
    }
}
