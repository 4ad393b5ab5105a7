//! Memory that no other thread writes: inputs, tables, private arrays and a thread's own record.

use warploom_ir::BinaryOp::{Add, Mul};
use warploom_ir::{
    Access, Address, CompareOp, Element, Expr, FaultSite, Location, Memory, Message, Op, Operand,
    PrivateArray, Table, Type,
};

use super::{BLOCKS, Feature, Generator, at, word};

const INPUT_LEN: u64 = 4096;
const TABLE_LEN: u64 = 16;

/// The arrays here that there is one of. Each is made when it is first needed.
#[derive(Default)]
pub(super) struct Arrays {
    input: Option<Memory>,
    records: Option<Array>,
}

/// What each element of an array holds.
#[derive(Clone)]
pub(super) struct Layout {
    pub element: Element,
    /// Each scalar, with its offset in bytes.
    pub fields: Vec<(Type, usize)>,
}

#[derive(Clone)]
pub(super) struct Array {
    pub memory: Memory,
    pub layout: Layout,
    pub len: u64,
}

impl Generator {
    /// A record, or a scalar.
    pub(super) fn layout(&mut self) -> Layout {
        if self.has(Feature::Records) {
            return self.record_layout();
        }
        let ty = self.any_type();
        let (element, fields) = (ty.into(), vec![(ty, 0)]);
        Layout { element, fields }
    }

    fn record_layout(&mut self) -> Layout {
        let (mut fields, mut end) = (Vec::new(), 0_usize);
        for _ in 0..self.rng.u8(2..=3) {
            let ty = self.any_type();
            let offset = end.next_multiple_of(ty.size());
            fields.push((ty, offset));
            end = offset + ty.size();
        }
        let element = Element::Record(end.next_multiple_of(8));
        Layout { element, fields }
    }

    /// One of the scalars of an element.
    pub(super) fn field(&mut self, array: &Array, index: Operand, field: (Type, usize)) -> Address {
        let ((ty, offset), memory) = (field, array.memory);
        let per_element = Operand::constant(array.layout.element.size() / ty.size());
        let first = self.b.binary(Mul, index, per_element);
        let index = self
            .b
            .binary(Add, first, Operand::constant(offset / ty.size()));
        Address { memory, ty, index }
    }

    fn any_field(&mut self, array: &Array, index: Operand) -> Address {
        let field = self.pick(&array.layout.fields);
        self.field(array, index, field)
    }

    /// Often strided, and then now and again out of range.
    pub(super) fn checked_element(&mut self) -> Address {
        let input = self.memory.input.unwrap_or_else(|| {
            let words = self.noise(INPUT_LEN);
            self.buffer("input", Type::U64.into(), Access::Read, words)
        });
        self.memory.input = Some(input);
        let mut index = self.below(INPUT_LEN / 2);
        if self.rng.bool() {
            let stride = self.pick(&[1, 1, 1, 1, 2, 3, 19]);
            let step = self.b.binary(Mul, self.rank, word(stride));
            index = self.b.binary(Add, index, step);
        }
        let (location, message) = (Location::default(), Message(Vec::new()));
        let check = Op::Check {
            holds: self.b.compare(CompareOp::Lt, index, word(INPUT_LEN)),
            site: self
                .b
                .kernel
                .fault_sites
                .push(FaultSite { location, message }),
            values: Vec::new(),
        };
        self.b.push(check);
        at(input, index)
    }

    pub(super) fn table_element(&mut self) -> Address {
        let (layout, len) = (self.layout(), TABLE_LEN);
        let mut bytes = vec![0; len as usize * layout.element.size()];
        bytes.fill_with(|| self.rng.u8(..) >> self.pick(&[0, 0, 7]));
        let element = layout.element;
        let memory = Memory::Table(self.b.kernel.tables.push(Table { element, bytes }));
        let index = self.below(len);
        self.any_field(
            &Array {
                memory,
                layout,
                len,
            },
            index,
        )
    }

    /// A scalar of the thread's own record in a buffer.
    pub(super) fn own_field(&mut self) -> Address {
        let records = self.memory.records.clone().unwrap_or_else(|| {
            let (layout, len) = (self.record_layout(), BLOCKS * self.block_size());
            let words = self.noise(len * layout.element.size() as u64 / 8);
            let memory = self.buffer("records", layout.element, Access::ReadWrite, words);
            Array {
                memory,
                layout,
                len,
            }
        });
        self.memory.records = Some(records.clone());
        self.any_field(&records, self.rank)
    }

    pub(super) fn store_field(&mut self) {
        let address = self.own_field();
        let value = self.operand(address.ty);
        let value = self.without_nan(value);
        self.b.push(Op::Store(address, value, None));
    }

    pub(super) fn private_element(&mut self) -> Address {
        let array = self.rng.choice(&self.scope.private).unwrap().clone();
        let index = self.below(array.len);
        self.any_field(&array, index)
    }

    /// Changes a scalar of a private array, perhaps a new one, and shows another.
    pub(super) fn store_private(&mut self) {
        if self.scope.private.is_empty() || self.rng.u8(..4) == 0 {
            self.declare_private();
        }
        let address = self.private_element();
        self.store_any(address);
        let address = self.private_element();
        self.keep_load(address);
    }

    fn declare_private(&mut self) {
        let (layout, len) = (self.layout(), self.pick(&[1, 2, 2, 4]));
        let memory = Memory::Private(self.b.kernel.private.push(PrivateArray {
            name: "private".to_owned(),
            element: layout.element,
            len: len as usize,
        }));
        let array = Array {
            memory,
            layout,
            len,
        };
        for index in 0..len {
            for &field in &array.layout.fields {
                let address = self.field(&array, word(index), field);
                self.store_any(address);
            }
        }
        self.scope.private.push(array);
    }

    pub(super) fn store_any(&mut self, address: Address) {
        let value = self.operand(address.ty);
        self.b.push(Op::Store(address, value, None));
    }

    pub(super) fn keep_load(&mut self, address: Address) {
        let value = self.b.compute(Expr::Load(address, None));
        self.keep(value);
    }
}
