//! Loads, stores and atomic operations, on scalars that may be a part of a cell or span two.

use warploom_ir::{Address, AtomicOp, Expr, Handle, Memory, Operand, Type, Value};

use super::arrays::Cell;
use super::emitter::Emitter;
use super::names;
use super::numbers::{expression, from_bits, from_halves, halves, to_bits, type_name};

/// Where a scalar is.
pub(super) struct Spot {
    array: String,
    cell: Cell,
    ty: Type,
    /// A `u32` that counts `ty`s from the start of the WGSL array, and is cheap to repeat.
    position: String,
}

impl Spot {
    /// The cell that holds it, or the first of two.
    fn place(&self) -> String {
        let (array, position) = (&self.array, &self.position);
        match self.cell.bytes / self.ty.size() {
            0 => format!("{array}[2u * {position}]"),
            1 => format!("{array}[{position}]"),
            per_cell => format!("{array}[{position} / {per_cell}u]"),
        }
    }

    fn second_place(&self) -> String {
        format!("{}[2u * {} + 1u]", self.array, self.position)
    }

    fn is_part(&self) -> bool {
        self.ty.size() < self.cell.bytes
    }

    fn shift(&self) -> String {
        let (size, position) = (self.ty.size(), &self.position);
        format!("({position} % {}u * {}u)", self.cell.bytes / size, 8 * size)
    }

    /// The scalar's bits, and perhaps others above them, given what its one cell holds.
    fn bits_in(&self, word: &str) -> String {
        match self.is_part() {
            true => format!("u32({word} >> {})", self.shift()),
            false => word.to_owned(),
        }
    }

    /// A cell that is zero but for these bits of a scalar that is a part of it.
    fn placed(&self, bits: &str) -> String {
        format!("({}({bits}) << {})", self.cell.word(), self.shift())
    }

    fn mask(&self) -> String {
        self.placed(&format!("{:#x}u", u32::MAX >> (32 - 8 * self.ty.size())))
    }

    /// What its one cell holds once the scalar in `word` has been replaced.
    fn replaced_in(&self, word: &str, bits: &str) -> String {
        match self.is_part() {
            true => format!("({word} & ~{}) | {}", self.mask(), self.placed(bits)),
            false => bits.to_owned(),
        }
    }

    pub fn load(&self) -> String {
        let word = self.cell.read(&self.place());
        let bits = if self.ty.size() > self.cell.bytes {
            from_halves(&word, &self.cell.read(&self.second_place()))
        } else {
            self.bits_in(&word)
        };
        from_bits(self.ty, &bits)
    }
}

impl Emitter<'_> {
    pub fn spot(&mut self, Address { memory, ty, index }: Address) -> Spot {
        let index = self.narrow(index);
        self.spot_at(memory, ty, &index)
    }

    /// `index` is a `u32`.
    pub fn spot_at(&mut self, memory: Memory, ty: Type, index: &str) -> Spot {
        let (array, size) = (self.arrays.get(memory), ty.size());
        let position = match memory {
            Memory::Buffer(buffer) => format!("o{} / {size}u + {index}", buffer.index()),
            Memory::Table(_) => format!("{}u + {index}", array.start / size),
            Memory::Shared(_) | Memory::Private(_) => index.to_owned(),
        };
        // A constant index may be out of range, in code that a check guards, and naga refuses that.
        let position = match index.starts_with(|c: char| c.is_ascii_digit()) {
            true if !matches!(memory, Memory::Buffer(_)) => {
                let inside = array.bytes() / size;
                let is_inside = |n: usize| n < inside || matches!(memory, Memory::Table(_));
                match index.trim_end_matches('u').parse().is_ok_and(is_inside) {
                    true => position,
                    false => "args.zero".to_owned(),
                }
            }
            _ => position,
        };
        Spot {
            array: array.name.clone(),
            cell: array.cell,
            ty,
            position: match size == array.cell.bytes {
                true => position,
                false => self.temporary(&position),
            },
        }
    }

    pub fn store(&mut self, spot: &Spot, value: &str) {
        let (cell, place, bits) = (spot.cell, spot.place(), to_bits(spot.ty, value));
        if spot.ty.size() > cell.bytes {
            let [low, high] = halves(bits);
            self.out.line(cell.write(&place, &low));
            self.out.line(cell.write(&spot.second_place(), &high));
        } else if spot.is_part() && cell.is_atomic {
            // Threads that store one value agree, which they would not if each flipped the bits.
            let (mask, placed) = (spot.mask(), spot.placed(&bits));
            self.out
                .line(format!("atomicAnd(&{place}, ~{mask} | {placed});"));
            self.out.line(format!("atomicOr(&{place}, {placed});"));
        } else {
            self.out
                .line(cell.write(&place, &spot.replaced_in(&place, &bits)));
        }
    }

    /// An atomic store to a part of a cell must be one step.
    pub fn store_atomically(&mut self, spot: &Spot, value: &str) {
        match spot.is_part() {
            true => drop(self.retry(spot, |_| value.to_owned())),
            false => self.store(spot, value),
        }
    }

    /// Returns the expression for the old value, which the caller is to name `old`.
    pub fn atomic(
        &mut self,
        old: Handle<Value>,
        op: AtomicOp,
        at: Address,
        value: Operand,
    ) -> String {
        let (spot, operand, kernel) = (self.spot(at), self.operand(value), self.kernel);
        let is_unsigned = at.ty.is_int() && !at.ty.is_signed();
        let native = match op {
            _ if spot.is_part() => None,
            AtomicOp::Swap => Some("Exchange"),
            AtomicOp::Add if at.ty.is_int() => Some("Add"),
            AtomicOp::Min if is_unsigned => Some("Min"),
            AtomicOp::Max if is_unsigned => Some("Max"),
            AtomicOp::And => Some("And"),
            AtomicOp::Or => Some("Or"),
            AtomicOp::Xor => Some("Xor"),
            AtomicOp::Add | AtomicOp::Min | AtomicOp::Max => None,
        };
        if let Some(name) = native {
            let (place, bits) = (spot.place(), to_bits(at.ty, &operand));
            return from_bits(
                at.ty,
                &self.temporary(&format!("atomic{name}(&{place}, {bits})")),
            );
        }
        let old = Operand::Value(old);
        self.retry(&spot, |found| match op.binary() {
            Some(op) => expression(kernel, &Expr::Binary(op, old, value), |which| {
                if which == old { found } else { &operand }.to_owned()
            }),
            None => operand.clone(),
        })
    }

    /// Returns the expression for the old value.
    pub fn compare_exchange(&mut self, at: Address, expected: Operand, new: Operand) -> String {
        let spot = self.spot(at);
        let (expected, new) = (to_bits(at.ty, &self.operand(expected)), self.operand(new));
        self.retry(&spot, |found| {
            format!(
                "select({found}, {new}, {} == {expected})",
                to_bits(at.ty, found)
            )
        })
    }

    /// Replaces a scalar with what `change` makes of it, in one step, and returns the name of the old
    /// value. A thread goes round again only if another has succeeded, so none waits.
    fn retry(&mut self, spot: &Spot, change: impl Fn(&str) -> String) -> String {
        let (number, place, ty) = (self.number(), spot.place(), spot.ty);
        let [seen, old] = ["seen", "old"].map(|name| names::identifier('t', number, name));
        self.out.lines(format!(
            "
            var {seen} = atomicLoad(&{place});
            var {old}: {};
            loop {{
                {old} = {};
                let changed = {};
                let wanted = {};
                if wanted == {seen} {{ break; }}
                let attempt = atomicCompareExchangeWeak(&{place}, {seen}, wanted);
                if attempt.exchanged {{ break; }}
                {seen} = attempt.old_value;
            }}",
            type_name(ty),
            from_bits(ty, &spot.bits_in(&seen)),
            change(&old),
            spot.replaced_in(&seen, &to_bits(ty, "changed")),
        ));
        old
    }
}
