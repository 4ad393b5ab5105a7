//! How a kernel's names and operands are spelled.
//!
//! Each name starts with a letter for its kind and its index in its table, so no text from the source
//! can collide with a keyword or another name.

use warploom_ir::{Handle, Input, Kernel, Local, Memory, Operand, Param, Value};

use super::numbers::literal;

/// The most characters of a source name that are kept.
const MAX_NAME: usize = 48;

pub(super) fn identifier(kind: char, index: usize, name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let tail = words.filter(|word| !word.is_empty());
    let tail = tail.flat_map(|word| "_".chars().chain(word.chars()));
    format!("{kind}{index}{}", String::from_iter(tail.take(MAX_NAME)))
}

pub(super) fn value(value: Handle<Value>) -> String {
    format!("v{}", value.index())
}

pub(super) fn local(kernel: &Kernel, local: Handle<Local>) -> String {
    identifier('l', local.index(), &kernel.locals[local].name)
}

pub(super) fn param(kernel: &Kernel, param: Handle<Param>) -> String {
    identifier('p', param.index(), &kernel.params[param].name)
}

pub(super) fn array(kernel: &Kernel, memory: Memory) -> String {
    match memory {
        Memory::Buffer(buffer) => identifier('b', buffer.index(), &kernel.buffers[buffer].name),
        Memory::Shared(array) => identifier('s', array.index(), ""),
        Memory::Private(array) => identifier('a', array.index(), &kernel.private[array].name),
        Memory::Table(_) => "tables".to_owned(),
    }
}

pub(super) fn operand(kernel: &Kernel, operand: Operand) -> String {
    match operand {
        Operand::Value(handle) => value(handle),
        Operand::Constant(constant) => literal(constant),
        Operand::Input(Input::Param(handle)) => param(kernel, handle),
        Operand::Input(Input::Len(buffer)) => format!("u64(n{})", buffer.index()),
        Operand::Input(Input::ThreadRank) => "u64(rank)".to_owned(),
        Operand::Input(Input::Lane) => "u64(rank % 32u)".to_owned(),
        Operand::Input(Input::Warp) => "u64(rank / 32u)".to_owned(),
        Operand::Input(Input::BlockRank) => "block".to_owned(),
        Operand::Input(Input::BlockCount) => "args.block_count".to_owned(),
    }
}
