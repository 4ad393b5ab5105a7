//! Shorthand for building IR.

use warploom_ir::{
    Access, Address, BinaryOp, Buffer, Builder, CompareOp, Expr, FaultSite, Input, Kernel, Memory,
    Op, Operand, Param, Piece, SharedArray, Type, validate,
};

pub const THREAD: Operand = Operand::Input(Input::ThreadRank);

pub fn index(value: u64) -> Operand {
    Operand::constant(value)
}

pub fn at(memory: Memory, index: Operand) -> Address {
    Address { memory, index }
}

pub trait Build {
    fn param(&mut self, name: &str, ty: Type) -> Operand;
    fn buffer(&mut self, name: &str, element: Type, access: Access) -> Memory;
    fn shared(&mut self, element: Type, len: usize) -> Memory;
    /// The thread's rank in the launch.
    fn rank(&mut self) -> Operand;
    /// An address whose index is checked.
    fn checked(&mut self, memory: Memory, index: Operand) -> Address;
    fn load(&mut self, memory: Memory, index: Operand) -> Operand;
    fn store(&mut self, memory: Memory, index: Operand, value: Operand);
    fn check(&mut self, holds: Operand, values: &[Operand]);
    fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Self));
    fn finish(self) -> Kernel;
}

impl Build for Builder {
    fn param(&mut self, name: &str, ty: Type) -> Operand {
        let name = name.to_owned();
        Input::Param(self.kernel.params.push(Param { name, ty })).into()
    }

    fn buffer(&mut self, name: &str, element: Type, access: Access) -> Memory {
        Memory::Buffer(self.kernel.buffers.push(Buffer {
            name: name.to_owned(),
            element,
            access,
        }))
    }

    fn shared(&mut self, element: Type, len: usize) -> Memory {
        Memory::Shared(self.kernel.shared.push(SharedArray { element, len }))
    }

    fn rank(&mut self) -> Operand {
        let block_size = index(self.kernel.block_size.into());
        let first = self.binary(BinaryOp::Mul, Input::BlockRank.into(), block_size);
        self.binary(BinaryOp::Add, first, THREAD)
    }

    fn checked(&mut self, memory: Memory, position: Operand) -> Address {
        let len = match memory {
            Memory::Buffer(buffer) => Input::Len(buffer).into(),
            Memory::Shared(array) => index(self.kernel.shared[array].len as u64),
        };
        let in_range = self.compare(CompareOp::Lt, position, len);
        self.check(in_range, &[position, len]);
        at(memory, position)
    }

    fn load(&mut self, memory: Memory, index: Operand) -> Operand {
        let address = self.checked(memory, index);
        self.compute(Expr::Load(address, None))
    }

    fn store(&mut self, memory: Memory, index: Operand, value: Operand) {
        let address = self.checked(memory, index);
        self.push(Op::Store(address, value, None));
    }

    fn check(&mut self, holds: Operand, values: &[Operand]) {
        let shown = values.iter().map(|&v| Piece::Value(self.kernel.type_of(v)));
        let (location, message) = (self.location, shown.collect());
        let site = self
            .kernel
            .fault_sites
            .push(FaultSite { location, message });
        self.push(Op::Check {
            holds,
            site,
            values: values.to_vec(),
        });
    }

    fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Self)) {
        let then = self.block(then);
        self.push(Op::If(condition, then, Vec::new()));
    }

    fn finish(self) -> Kernel {
        validate(&self.kernel).unwrap();
        self.kernel
    }
}
