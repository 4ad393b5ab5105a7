//! Writes the text of one LLVM function, in the syntax of LLVM 15, which later ones also read.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};
use std::rc::Rc;

use warploom_ir::{Constant, Type, WARP};

/// The LLVM type of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ty {
    pub scalar: Type,
    /// Whether it is a vector with an element for each lane.
    pub wide: bool,
}

impl Ty {
    pub const MASK: Self = Self::vector(Type::Bool);

    pub const fn scalar(scalar: Type) -> Self {
        let wide = false;
        Self { scalar, wide }
    }

    pub const fn vector(scalar: Type) -> Self {
        let wide = true;
        Self { scalar, wide }
    }

    /// The same width, with other elements.
    pub fn of(self, scalar: Type) -> Self {
        Self { scalar, ..self }
    }

    /// The type that holds this in memory, where a `bool` is a byte.
    pub fn stored(self) -> Self {
        match self.scalar {
            Type::Bool => self.of(Type::U8),
            _ => self,
        }
    }

    pub fn bytes(self) -> usize {
        self.scalar.size() * if self.wide { WARP } else { 1 }
    }

    /// The type as it appears in an intrinsic's name.
    pub fn suffix(self) -> String {
        let kind = if self.scalar.is_float() { 'f' } else { 'i' };
        let lanes = if self.wide {
            format!("v{WARP}")
        } else {
            String::new()
        };
        format!("{lanes}{kind}{}", self.scalar.bits())
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            _ if self.wide => write!(f, "<{WARP} x {}>", Self::scalar(self.scalar)),
            Type::F32 => f.write_str("float"),
            Type::F64 => f.write_str("double"),
            int => write!(f, "i{}", int.bits()),
        }
    }
}

/// A register or a constant. It prints with its type.
#[derive(Clone, Debug)]
pub(super) struct Reg {
    pub ty: Ty,
    pub name: Rc<str>,
}

impl Reg {
    pub fn named(ty: Ty, name: impl Into<Rc<str>>) -> Self {
        let name = name.into();
        Self { ty, name }
    }

    pub fn constant(value: impl Into<Constant>) -> Self {
        let value = value.into();
        let (ty, bits) = (value.ty(), value.bits());
        let name = match ty {
            Type::Bool => (bits != 0).to_string(),
            // From its bits, since LLVM would read a `float`'s literal through a `double`.
            Type::F32 => format!("bitcast (i32 {} to float)", bits as i32),
            Type::F64 => format!("0x{bits:016X}"),
            _ => ((bits << (64 - ty.bits())) as i64 >> (64 - ty.bits())).to_string(),
        };
        Self::named(Ty::scalar(ty), name)
    }

    /// The integer `value`, in every lane if `ty` is wide.
    pub fn int(ty: Ty, value: i64) -> Self {
        match ty.wide {
            true => Self::per_lane(ty.scalar, |_| value),
            false => Self::constant(Constant::from_bits(ty.scalar, value as u64)),
        }
    }

    /// A vector of integers.
    pub fn per_lane(scalar: Type, lane: impl Fn(i64) -> i64) -> Self {
        let element = |n| Self::int(Ty::scalar(scalar), lane(n as i64)).to_string();
        let elements: Vec<_> = (0..WARP).map(element).collect();
        Self::named(Ty::vector(scalar), format!("<{}>", elements.join(", ")))
    }

    pub fn zero(ty: Ty) -> Self {
        Self::named(ty, "zeroinitializer")
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

/// A pointer. It prints with its type.
#[derive(Clone, Debug)]
pub(super) struct Ptr(pub Rc<str>);

impl Display for Ptr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ptr {}", self.0)
    }
}

/// A stack variable, which LLVM turns into registers.
#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub ty: Ty,
    address: Ptr,
}

/// A basic block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target(usize);

/// Whether a branch expects its condition to hold.
#[derive(Clone, Copy)]
pub(super) enum Odds {
    Unknown,
    Likely,
}

/// The module's one piece of metadata, to which a likely branch refers.
pub(super) const LIKELY: &str = "!0 = !{!\"branch_weights\", i32 2000, i32 1}";

#[derive(Default)]
pub(super) struct Text {
    /// The functions that the body calls.
    pub declarations: BTreeSet<String>,
    /// The stack slots, which belong in the entry block.
    pub slots: String,
    pub body: String,
    names: usize,
}

impl Text {
    /// Appends an instruction with no result.
    pub fn line(&mut self, instruction: impl Display) {
        writeln!(self.body, "  {instruction}").expect("a string takes any text");
    }

    /// Appends an instruction, and returns the name of its result.
    pub fn named(&mut self, instruction: impl Display) -> Rc<str> {
        self.names += 1;
        let name = format!("%t{}", self.names);
        self.line(format_args!("{name} = {instruction}"));
        name.into()
    }

    pub fn reg(&mut self, ty: Ty, instruction: impl Display) -> Reg {
        Reg::named(ty, self.named(instruction))
    }

    /// `opcode a, b`, of `a`'s type.
    pub fn op(&mut self, opcode: &str, a: &Reg, b: &Reg) -> Reg {
        self.reg(a.ty, format_args!("{opcode} {a}, {}", b.name))
    }

    /// `opcode a, b`, a comparison.
    pub fn test(&mut self, opcode: &str, a: &Reg, b: &Reg) -> Reg {
        self.reg(
            a.ty.of(Type::Bool),
            format_args!("{opcode} {a}, {}", b.name),
        )
    }

    pub fn not(&mut self, a: &Reg) -> Reg {
        self.op("xor", a, &Reg::int(a.ty, -1))
    }

    pub fn select(&mut self, condition: &Reg, a: &Reg, b: &Reg) -> Reg {
        self.reg(a.ty, format_args!("select {condition}, {a}, {b}"))
    }

    /// `opcode a to ty`.
    pub fn convert(&mut self, opcode: &str, a: &Reg, ty: Ty) -> Reg {
        self.reg(ty, format_args!("{opcode} {a} to {ty}"))
    }

    /// Declares and calls a function. Each argument prints with its type, as in `i32 4`.
    pub fn call(
        &mut self,
        result: Option<Ty>,
        function: &str,
        arguments: &[&dyn Display],
    ) -> Option<Reg> {
        let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        let type_of = |argument: &String| {
            let end = if argument.starts_with('<') { '>' } else { ' ' };
            let ty = argument.split_inclusive(end).next().unwrap_or_default();
            ty.trim_end().to_owned()
        };
        let types: Vec<_> = arguments.iter().map(type_of).collect();
        let returns = result.map_or("void".to_owned(), |ty| ty.to_string());
        let declaration = format!("declare {returns} @{function}({})", types.join(", "));
        self.declarations.insert(declaration);
        let call = format!("call {returns} @{function}({})", arguments.join(", "));
        if result.is_none() {
            self.line(&call);
        }
        result.map(|ty| self.reg(ty, &call))
    }

    /// Calls a function that has a result.
    pub fn apply(&mut self, result: Ty, function: &str, arguments: &[&dyn Display]) -> Reg {
        let result = self.call(Some(result), function, arguments);
        result.expect("it was asked for")
    }

    pub fn splat(&mut self, a: &Reg) -> Reg {
        let ty = Ty::vector(a.ty.scalar);
        let first = self.reg(ty, format_args!("insertelement {ty} poison, {a}, i32 0"));
        self.permute(&first, &Reg::zero(Ty::vector(Type::U32)))
    }

    /// The lanes of `a` that the constant `sources` names.
    pub fn permute(&mut self, a: &Reg, sources: &Reg) -> Reg {
        self.reg(
            a.ty,
            format_args!("shufflevector {a}, {} poison, {sources}", a.ty),
        )
    }

    pub fn extract(&mut self, vector: &Reg, lane: &Reg) -> Reg {
        let ty = Ty::scalar(vector.ty.scalar);
        self.reg(ty, format_args!("extractelement {vector}, {lane}"))
    }

    /// Stack memory for a `ty`.
    pub fn slot(&mut self, ty: Ty) -> Ptr {
        self.names += 1;
        let name = format!("%s{}", self.names);
        self.slots += &format!("  {name} = alloca {ty}, align {}\n", ty.bytes().min(64));
        Ptr(name.into())
    }

    pub fn variable(&mut self, first: &Reg) -> Variable {
        let (ty, address) = (first.ty, self.slot(first.ty));
        let variable = Variable { ty, address };
        self.set(&variable, first);
        variable
    }

    pub fn get(&mut self, Variable { ty, address }: &Variable) -> Reg {
        self.reg(*ty, format_args!("load {ty}, {address}, align 1"))
    }

    pub fn set(&mut self, variable: &Variable, value: &Reg) {
        self.line(format_args!("store {value}, {}, align 1", variable.address));
    }

    /// The address `index` elements of `ty` past `base`. It may lie outside the array.
    pub fn offset(&mut self, base: &Ptr, ty: Type, index: &Reg) -> Ptr {
        let ty = Ty::scalar(ty).stored();
        Ptr(self.named(format_args!("getelementptr {ty}, {base}, {index}")))
    }

    /// `value` in the form that memory holds.
    pub fn encode(&mut self, value: &Reg) -> Reg {
        match value.ty.scalar {
            Type::Bool => self.convert("zext", value, value.ty.stored()),
            _ => value.clone(),
        }
    }

    /// The value of type `ty` that was read from memory as `stored`.
    pub fn decode(&mut self, stored: Reg, ty: Type) -> Reg {
        match ty {
            Type::Bool => self.test("icmp ne", &stored, &Reg::zero(stored.ty)),
            _ => stored,
        }
    }

    pub fn load_stored(&mut self, ty: Ty, address: &Ptr) -> Reg {
        let (ty, align) = (ty.stored(), ty.scalar.size());
        self.reg(ty, format_args!("load {ty}, {address}, align {align}"))
    }

    pub fn load(&mut self, ty: Ty, address: &Ptr) -> Reg {
        let stored = self.load_stored(ty, address);
        self.decode(stored, ty.scalar)
    }

    pub fn store(&mut self, value: &Reg, address: &Ptr) {
        let (value, align) = (self.encode(value), value.ty.scalar.size());
        self.line(format_args!("store {value}, {address}, align {align}"));
    }

    pub fn target(&mut self) -> Target {
        self.names += 1;
        Target(self.names)
    }

    /// Starts a basic block. The one before has ended with a jump.
    pub fn begin(&mut self, Target(number): Target) {
        self.body += &format!("b{number}:\n");
    }

    pub fn jump(&mut self, Target(number): Target) {
        self.line(format_args!("br label %b{number}"));
    }

    /// Starts a basic block that the current one falls into.
    pub fn enter(&mut self, target: Target) {
        self.jump(target);
        self.begin(target);
    }

    pub fn branch(&mut self, condition: &Reg, odds: Odds, Target(yes): Target, Target(no): Target) {
        let weights = match odds {
            Odds::Unknown => "",
            Odds::Likely => ", !prof !0",
        };
        self.line(format_args!(
            "br {condition}, label %b{yes}, label %b{no}{weights}"
        ));
    }

    /// Carries on if `condition` holds, and else jumps to `otherwise`.
    pub fn proceed_if(&mut self, condition: &Reg, odds: Odds, otherwise: Target) {
        let next = self.target();
        self.branch(condition, odds, next, otherwise);
        self.begin(next);
    }

    /// Jumps to `target` if `condition` holds, and else carries on.
    pub fn jump_if(&mut self, condition: &Reg, odds: Odds, target: Target) {
        let next = self.target();
        self.branch(condition, odds, target, next);
        self.begin(next);
    }
}
