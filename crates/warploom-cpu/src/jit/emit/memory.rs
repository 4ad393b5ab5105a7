//! Loads and stores.

use warploom_ir::analysis::Shape;
use warploom_ir::{Address, Input, Memory, Operand, Type, WARP};

use super::text::{Ptr, Reg, Ty};
use super::{Emitter, signature};

/// Before AVX-512, LLVM turns a masked scatter into a branch for each lane, and its register
/// allocator takes seconds over a few dozen of those. Storing a struct makes one for each field.
pub(super) const SCATTER_BUDGET: usize = 8;

impl Emitter<'_> {
    /// How the lanes' elements lie in memory.
    pub(super) fn spread(&self, address: Address) -> Shape {
        match (address.memory, self.shape(address.index)) {
            (Memory::Private(_), Shape::Uniform) => self.in_this_mode(Shape::Strided(1)),
            (Memory::Private(_), _) => Shape::Varying,
            (_, shape) => shape,
        }
    }

    /// Whether the lanes' elements are consecutive, and those of inactive lanes may be touched. In
    /// a private array they may, since the lanes share one index and no other warp is near.
    fn is_whole_vector(&self, address: Address) -> bool {
        self.spread(address) == Shape::Strided(1)
            && (self.all_active() || matches!(address.memory, Memory::Private(_)))
    }

    pub(super) fn is_masked_scatter(&self, address: Address) -> bool {
        !self.all_active() && !matches!(self.spread(address), Shape::Uniform | Shape::Strided(1))
    }

    /// The address of a uniform element, or of lane 0's if the lanes' are consecutive.
    pub(super) fn address(&mut self, address: Address) -> Ptr {
        let (base, index) = self.locate(address, Shape::Uniform);
        self.text.offset(&base, address.ty, &index)
    }

    /// The start of an array, and the position in it of the element, held as `shape`.
    fn locate(&mut self, Address { memory, index, .. }: Address, shape: Shape) -> (Ptr, Reg) {
        let (base, index) = (signature::base(memory), self.held_as(shape, index));
        let Memory::Private(_) = memory else {
            return (base, index);
        };
        let stride = Reg::constant(self.frame.private.stride);
        let earlier_warps = self.text.op("mul", &self.warp, &stride);
        let base = self.text.offset(&base, Type::U8, &earlier_warps);
        let row = self
            .text
            .op("mul", &index, &Reg::int(index.ty, WARP as i64));
        let lane = self.held_as(shape, Input::Lane.into());
        (base, self.text.op("add", &row, &lane))
    }

    /// Each lane's address, with its type.
    pub(super) fn addresses(&mut self, base: &Ptr, element: Type, index: &Reg) -> String {
        let Ptr(addresses) = self.text.offset(base, element, index);
        format!("<{WARP} x ptr> {addresses}")
    }

    /// How a masked intrinsic reaches the lanes' elements: the end of its name, and its operand.
    fn vector_address(&mut self, address: Address, names: [&str; 2]) -> (String, String) {
        let element = address.ty;
        let (suffix, [consecutive, apart]) = (Ty::vector(element).stored().suffix(), names);
        if self.spread(address) == Shape::Strided(1) {
            let name = format!("llvm.masked.{consecutive}.{suffix}.p0");
            return (name, self.address(address).to_string());
        }
        let (base, index) = self.locate(address, Shape::Varying);
        let name = format!("llvm.masked.{apart}.{suffix}.v{WARP}p0");
        (name, self.addresses(&base, element, &index))
    }

    pub(super) fn load(&mut self, address: Address) -> Reg {
        let element = address.ty;
        let shape = self.spread(address);
        let mut stored = if shape == Shape::Uniform {
            let address = self.address(address);
            self.text.load_stored(Ty::scalar(element), &address)
        } else if self.is_whole_vector(address) {
            let address = self.address(address);
            self.text.load_stored(Ty::vector(element), &address)
        } else if let Some(rows) = self.load_rows(address) {
            rows
        } else {
            let (function, from) = self.vector_address(address, ["load", "gather"]);
            let (ty, align) = (Ty::vector(element).stored(), alignment(element));
            (self.text).apply(
                ty,
                &function,
                &[&from, &align, &self.mask(), &Reg::zero(ty)],
            )
        };
        // A load that races is undefined to LLVM, and must be one value from its check to its use.
        if matches!(address.memory, Memory::Buffer(_)) && self.kernel.is_writable(address.memory) {
            stored = self.text.reg(stored.ty, format_args!("freeze {stored}"));
        }
        self.text.decode(stored, element)
    }

    pub(super) fn store(&mut self, address: Address, value: Operand) {
        let shape = self.spread(address);
        if shape == Shape::Uniform {
            // If several lanes are active they race, and any may win.
            let (lanes, lane) = (self.lanes(value), self.first_active());
            let (value, address) = (self.in_lane(lanes, &lane), self.address(address));
            return self.text.store(&value, &address);
        }
        let mut value = self.vector(value);
        if self.is_whole_vector(address) {
            let address = self.address(address);
            if !self.all_active() {
                let old = self.text.load(value.ty, &address);
                value = self.text.select(&self.mask(), &value, &old);
            }
            return self.text.store(&value, &address);
        }
        if self.store_rows(address, &value) {
            return;
        }
        self.scatter_budget -= usize::from(self.is_masked_scatter(address));
        let (function, to) = self.vector_address(address, ["store", "scatter"]);
        let (align, value) = (alignment(value.ty.scalar), self.text.encode(&value));
        (self.text).call(None, &function, &[&value, &to, &align, &self.mask()]);
    }
}

pub(super) fn alignment(element: Type) -> Reg {
    Reg::constant(element.size() as u32)
}
