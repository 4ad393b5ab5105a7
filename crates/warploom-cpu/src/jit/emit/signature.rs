//! The two functions of a module. The entry unpacks the arguments, and passes them to the body as
//! parameters, where they can carry `noalias`.

use std::fmt::Write;

use warploom_ir::passes::Resumable;
use warploom_ir::{Input, Kernel, Memory, MemoryOrder, Op, Type};

use super::blocks::FrameLayout;
use super::text::{LIKELY, Ptr, Reg, Text, Ty};
use crate::jit::ENTRY_NAME;

const WORD: Ty = Ty::scalar(Type::U64);

/// The parameter that holds an input which is the same for the whole launch.
pub(super) fn argument(kernel: &Kernel, input: Input) -> Reg {
    let name = match input {
        Input::Param(param) => format!("%param{}", param.index()),
        Input::Len(buffer) => format!("%len{}", buffer.index()),
        Input::BlockCount => "%block_count".to_owned(),
        _ => unreachable!("{input:?} differs between threads"),
    };
    Reg::named(Ty::scalar(kernel.type_of(input.into())), name)
}

/// The start of an array.
pub(super) fn base(memory: Memory) -> Ptr {
    Ptr(match memory {
        Memory::Buffer(buffer) => format!("%buffer{}", buffer.index()).into(),
        Memory::Shared(array) => format!("%shared{}", array.index()).into(),
        Memory::Private(array) => format!("%private{}", array.index()).into(),
        Memory::Table(table) => format!("@table{}", table.index()).into(),
    })
}

/// The first block to run, and the one after the last.
pub(super) fn batch() -> (Reg, Reg) {
    (Reg::named(WORD, "%first"), Reg::named(WORD, "%end"))
}

pub(super) fn records() -> Ptr {
    Ptr("%records".into())
}

pub(super) fn report() -> Ptr {
    Ptr("%report".into())
}

pub(super) fn print_sites() -> Ptr {
    Ptr("%print_sites".into())
}

pub(super) fn step() -> Ptr {
    Ptr("%step".into())
}

/// The body's parameters, each with the entry's argument for it.
#[derive(Default)]
struct Call {
    entry: Text,
    parameters: Vec<String>,
    arguments: Vec<String>,
}

impl Call {
    fn pass(&mut self, parameter: impl ToString, argument: impl ToString) {
        self.parameters.push(parameter.to_string());
        self.arguments.push(argument.to_string());
    }

    /// The address of the entry's `position`th `ty` at the pointer called `name`.
    fn field(&mut self, name: &str, ty: Type, position: usize) -> Ptr {
        (self.entry).offset(&Ptr(name.into()), ty, &Reg::constant(position))
    }

    fn pass_frame(&mut self, Ptr(name): Ptr, offset: &Reg) {
        let part = self.entry.offset(&Ptr("%frame".into()), Type::U8, offset);
        self.pass(format!("ptr noalias {name}"), part);
    }
}

/// The definitions of the tables that the kernel reads.
fn tables(resumable: &Resumable) -> String {
    let mut text = String::new();
    for (handle, table) in resumable.kernel.tables.iter() {
        let memory = Memory::Table(handle);
        if resumable.accesses(memory) {
            let (Ptr(name), len) = (base(memory), table.bytes.len());
            text += &format!("{name} = private unnamed_addr constant [{len} x i8] c\"");
            for byte in &table.bytes {
                write!(text, "\\{byte:02X}").expect("a string takes any text");
            }
            text += "\", align 64\n";
        }
    }
    text
}

/// The module's text, given the body's.
pub(super) fn wrap(resumable: &Resumable, frame: &FrameLayout, body: Text) -> String {
    let (kernel, mut call) = (&resumable.kernel, Call::default());
    for (param, declared) in kernel.params.iter() {
        // The low bytes of the word, since each target is little-endian.
        let word = call.field("%params", Type::U64, param.index());
        let value = call.entry.load(Ty::scalar(declared.ty), &word);
        call.pass(argument(kernel, Input::Param(param)), value);
    }
    // `noalias` would let LLVM move an access across an atomic that is there to order it.
    let synchronises = resumable.contains(|op| {
        matches!(op, Op::Fence(_)) || op.order().is_some_and(|a| a.order != MemoryOrder::Relaxed)
    });
    for (buffer, declared) in kernel.buffers.iter() {
        let memory = Memory::Buffer(buffer);
        let is_atomic = resumable.contains(|op| {
            op.order().is_some() && op.address().is_some_and(|a| a.memory == memory)
        });
        let is_shared = declared.access.writes() && (synchronises || is_atomic);
        let [start, len] =
            [0, 1].map(|n| call.field("%buffers", Type::U64, 2 * buffer.index() + n));
        let start = Ptr(call.entry.named(format_args!("load ptr, {start}")));
        let attribute = if is_shared { "" } else { "noalias " };
        call.pass(format!("ptr {attribute}{}", base(memory).0), start);
        let len = call.entry.load(WORD, &len);
        call.pass(argument(kernel, Input::Len(buffer)), len);
    }
    for (array, _) in kernel.shared.iter() {
        let extent = call.field("%shared", Type::U64, 2 * array.index());
        let offset = call.entry.load(WORD, &extent);
        call.pass_frame(base(Memory::Shared(array)), &offset);
    }
    for (&array, extent) in &frame.private.arrays {
        call.pass_frame(base(Memory::Private(array)), &Reg::constant(extent.offset));
    }
    call.pass_frame(records(), &Reg::constant(frame.records));

    let (block_count, (first, end)) = (argument(kernel, Input::BlockCount), batch());
    let (report, print_sites, step) = (report(), print_sites(), step());
    let common = format!("{report}, {print_sites}, {step}, {block_count}, {first}, {end}");
    call.pass(&common, &common);
    let (parameters, arguments) = (call.parameters.join(", "), call.arguments.join(", "));
    let declarations = Vec::from_iter(body.declarations).join("\n");
    let tables = tables(resumable);
    let (unpack, slots, code) = (call.entry.body, body.slots, body.body);
    format!(
        "define i32 @{ENTRY_NAME}(ptr %params, ptr %buffers, ptr %shared, ptr %frame, {common}) nounwind {{
{unpack}  %status = call i32 @body({arguments})
  ret i32 %status
}}

define internal i32 @body({parameters}) noinline nounwind \"probe-stack\"=\"inline-asm\" {{
{slots}{code}}}

{tables}{declarations}
{LIKELY}
"
    )
}
