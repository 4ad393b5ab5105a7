//! Shorthand for building IR.

use warploom_ir::{
    Access, Address, Atomicity, BinaryOp, Buffer, Builder, CompareOp, Element, Expr, FaultSite,
    Handle, Input, Kernel, Label, Memory, Message, Op, Operand, Param, Piece, PrivateArray,
    SharedArray, SharedLen, Table, Type, validate,
};

pub const THREAD: Operand = Operand::Input(Input::ThreadRank);
pub const LANE: Operand = Operand::Input(Input::Lane);

pub fn index(value: u64) -> Operand {
    Operand::constant(value)
}

pub trait Build {
    fn param(&mut self, name: &str, ty: Type) -> Operand;
    fn buffer(&mut self, name: &str, element: impl Into<Element>, access: Access) -> Memory;
    /// An array whose length is a constant or a param.
    fn shared(&mut self, element: impl Into<Element>, len: Operand) -> Memory;
    fn private(&mut self, name: &str, element: impl Into<Element>, len: usize) -> Memory;
    fn table(&mut self, element: impl Into<Element>, bytes: &[u8]) -> Memory;
    /// The thread's rank in the launch.
    fn rank(&mut self) -> Operand;
    /// The number of elements.
    fn len(&self, memory: Memory) -> Operand;
    /// An address in an array of scalars.
    fn at(&self, memory: Memory, index: Operand) -> Address;
    /// The same, with its index checked.
    fn checked(&mut self, memory: Memory, index: Operand) -> Address;
    fn load(&mut self, memory: Memory, index: Operand) -> Operand;
    fn store(&mut self, memory: Memory, index: Operand, value: Operand);
    fn atomic_load(&mut self, address: Address, order: impl Into<Atomicity>) -> Operand;
    fn atomic_store(&mut self, address: Address, value: Operand, order: impl Into<Atomicity>);
    fn check(&mut self, holds: Operand, values: &[Operand]);
    fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Self));
    fn either(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    );
    fn scope(&mut self, body: impl FnOnce(&mut Self, Handle<Label>));
    /// A loop, whose body is given the scope that leaves it.
    fn repeat(&mut self, body: impl FnOnce(&mut Self, Handle<Label>));
    /// A loop whose body is given each number below `end`.
    fn count_to(&mut self, end: Operand, body: impl FnOnce(&mut Self, Operand));
    fn finish(self) -> Kernel;
}

impl Build for Builder {
    fn param(&mut self, name: &str, ty: Type) -> Operand {
        let name = name.to_owned();
        Input::Param(self.kernel.params.push(Param { name, ty })).into()
    }

    fn buffer(&mut self, name: &str, element: impl Into<Element>, access: Access) -> Memory {
        Memory::Buffer(self.kernel.buffers.push(Buffer {
            name: name.to_owned(),
            element: element.into(),
            access,
        }))
    }

    fn shared(&mut self, element: impl Into<Element>, len: Operand) -> Memory {
        let len = match len {
            Operand::Input(Input::Param(param)) => SharedLen::Param(param),
            _ => SharedLen::Fixed(len.as_constant().unwrap().bits() as usize),
        };
        let element = element.into();
        Memory::Shared(self.kernel.shared.push(SharedArray { element, len }))
    }

    fn private(&mut self, name: &str, element: impl Into<Element>, len: usize) -> Memory {
        let (name, element) = (name.to_owned(), element.into());
        Memory::Private(
            self.kernel
                .private
                .push(PrivateArray { name, element, len }),
        )
    }

    fn table(&mut self, element: impl Into<Element>, bytes: &[u8]) -> Memory {
        let (element, bytes) = (element.into(), bytes.to_vec());
        Memory::Table(self.kernel.tables.push(Table { element, bytes }))
    }

    fn rank(&mut self) -> Operand {
        let block_size = index(self.kernel.block_size.into());
        let first = self.binary(BinaryOp::Mul, Input::BlockRank.into(), block_size);
        self.binary(BinaryOp::Add, first, THREAD)
    }

    fn len(&self, memory: Memory) -> Operand {
        match memory {
            Memory::Buffer(buffer) => Input::Len(buffer).into(),
            Memory::Shared(array) => match self.kernel.shared[array].len {
                SharedLen::Fixed(len) => Operand::constant(len),
                SharedLen::Param(param) => Input::Param(param).into(),
            },
            Memory::Private(array) => Operand::constant(self.kernel.private[array].len),
            Memory::Table(table) => {
                let Table { element, bytes } = &self.kernel.tables[table];
                Operand::constant(bytes.len() / element.size())
            }
        }
    }

    fn at(&self, memory: Memory, index: Operand) -> Address {
        let Element::Scalar(ty) = self.kernel.element_of(memory) else {
            panic!("a record has scalars of many types");
        };
        Address { memory, ty, index }
    }

    fn checked(&mut self, memory: Memory, index: Operand) -> Address {
        let len = self.len(memory);
        let in_range = self.compare(CompareOp::Lt, index, len);
        self.check(in_range, &[index, len]);
        self.at(memory, index)
    }

    fn load(&mut self, memory: Memory, index: Operand) -> Operand {
        let address = self.checked(memory, index);
        self.compute(Expr::Load(address, None))
    }

    fn store(&mut self, memory: Memory, index: Operand, value: Operand) {
        let address = self.checked(memory, index);
        self.push(Op::Store(address, value, None));
    }

    fn atomic_load(&mut self, address: Address, order: impl Into<Atomicity>) -> Operand {
        self.compute(Expr::Load(address, Some(order.into())))
    }

    fn atomic_store(&mut self, address: Address, value: Operand, order: impl Into<Atomicity>) {
        self.push(Op::Store(address, value, Some(order.into())));
    }

    fn check(&mut self, holds: Operand, values: &[Operand]) {
        let shown = values.iter().map(|&v| Piece::Value(self.kernel.type_of(v)));
        let (location, message) = (self.location, Message(shown.collect()));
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
        self.either(condition, then, |_| {});
    }

    fn either(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let (then, otherwise) = (self.block(then), self.block(otherwise));
        self.push(Op::If(condition, then, otherwise));
    }

    fn scope(&mut self, body: impl FnOnce(&mut Self, Handle<Label>)) {
        let label = self.label();
        let body = self.block(|builder| body(builder, label));
        self.push(Op::Scope(label, body));
    }

    fn repeat(&mut self, body: impl FnOnce(&mut Self, Handle<Label>)) {
        self.scope(|builder, exit| {
            let body = builder.block(|builder| body(builder, exit));
            builder.push(Op::Loop(body));
        });
    }

    fn count_to(&mut self, end: Operand, body: impl FnOnce(&mut Self, Operand)) {
        let counter = self.declare("counter", index(0));
        self.repeat(|builder, exit| {
            let count = builder.read(counter);
            let more = builder.compare(CompareOp::Lt, count, end);
            builder.break_unless(more, exit);
            let next = builder.binary(BinaryOp::Add, count, index(1));
            builder.push(Op::Assign(counter, next));
            body(builder, count);
        });
    }

    fn finish(self) -> Kernel {
        validate(&self.kernel).unwrap();
        self.kernel
    }
}
