//! Prints a kernel as CUDA C++ that needs no header.
//!
//! This file prints what surrounds the kernel's own code: the signature, and the two ends of the
//! protocol that [`crate::status`] describes.

mod expression;
mod masks;
mod names;
mod statement;
mod writer;

use warploom_ir::{Access, Kernel, Memory, SharedLen};

use names::Names;
pub(crate) use names::entry_point;
use writer::Writer;

const PRELUDE: &str = include_str!("prelude.cuh");

/// The CUDA C++ for a valid kernel.
///
/// The entry point takes the launch's serial number and kernel id as one struct, then each param,
/// then the address and length of each buffer.
pub fn source(kernel: &Kernel) -> String {
    let mut out = Writer::new(format!("{PRELUDE}\n"));
    let names = Names(kernel);
    let inputs = buffers_where(names, Access::reads);
    let outputs = buffers_where(names, Access::writes);

    signature(&mut out, names);
    if let Some(first_output) = outputs.first() {
        skip_after_fault(&mut out, &inputs, &outputs);
        for buffer in buffers_where(names, |access| access == Access::Overwrite) {
            out.line(format!(
                "if (is_first_thread()) make_sound({buffer}, launch);"
            ));
        }
        shared_arrays(&mut out, names);
        if statement::can_fail(kernel) {
            // The braces keep `goto failed` from passing an initialisation.
            out.line("Fault fault;");
            out.open("{");
            statement::body(&mut out, kernel, Some(first_output));
            out.line("return;");
            out.close("}");
            record_fault(&mut out, first_output, &outputs);
        } else {
            statement::body(&mut out, kernel, None);
        }
    } else {
        out.line(
            "// The kernel writes no buffer, so neither its work nor its faults could be seen.",
        );
    }
    out.close("}");
    out.finish()
}

fn buffers_where(names: Names<'_>, test: impl Fn(Access) -> bool) -> Vec<String> {
    let buffers = names.0.buffers.iter();
    buffers
        .filter(|(_, buffer)| test(buffer.access))
        .map(|(handle, _)| names.array(Memory::Buffer(handle)))
        .collect()
}

fn signature(out: &mut Writer, names: Names<'_>) {
    let kernel = names.0;
    let (threads, entry) = (kernel.block_size, entry_point(kernel));
    out.open(format!(
        "extern \"C\" __global__ void __launch_bounds__({threads}) {entry}("
    ));
    let mut previous = "const Launch launch".to_owned();
    let params = kernel.params.iter();
    let params =
        params.map(|(handle, param)| format!("const {} {}", param.ty, names.param(handle)));
    let buffers = kernel.buffers.iter().map(|(handle, buffer)| {
        let element = names::stored(buffer.element);
        let (name, len) = (names.array(Memory::Buffer(handle)), names.len(handle));
        match buffer.access {
            Access::Read => format!("const {element}* __restrict__ {name}, const u64 {len}"),
            _ => format!("{element}* {name}, const u64 {len}"),
        }
    });
    for next in params.chain(buffers) {
        out.line(std::mem::replace(&mut previous, next) + ",");
    }
    out.line(previous);
    out.reopen(") {");
}

fn skip_after_fault(out: &mut Writer, inputs: &[String], outputs: &[String]) {
    if inputs.is_empty() {
        return;
    }
    let cause = format!("earlier_fault({{{}}}, launch)", inputs.join(", "));
    out.open(format!("if (const Status* cause = {cause}) {{"));
    out.line("if (!is_first_thread()) return;");
    for output in outputs {
        out.line(format!("*status({output}) = *cause;"));
    }
    out.line("return;");
    out.close("}");
}

fn shared_arrays(out: &mut Writer, names: Names<'_>) {
    for (handle, array) in names.0.shared.iter() {
        let element = names::stored(array.element);
        let name = names.array(Memory::Shared(handle));
        let SharedLen::Fixed(len) = array.len else {
            unimplemented!("shared memory that is sized at launch");
        };
        if len == 0 {
            // C++ has no empty arrays, and one element could take the block over its limit.
            out.line(format!("{element}* const {name} = nullptr;"));
        } else {
            out.line(format!("__shared__ {element} {name}[{len}];"));
            out.line(format!("unspecified({name});"));
        }
    }
}

fn record_fault(out: &mut Writer, first_output: &str, outputs: &[String]) {
    out.line("failed:");
    out.open(format!("if (is_first_to_fail({first_output}, launch)) {{"));
    for output in outputs {
        out.line(format!("record({output}, launch, fault);"));
    }
    out.close("}");
}
