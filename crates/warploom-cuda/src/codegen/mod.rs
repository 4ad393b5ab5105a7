//! Prints a kernel as CUDA C++ that needs no header.
//!
//! This file prints what surrounds the kernel's own code: the signature, and the two ends of the
//! protocol that [`crate::status`] describes.

mod arrays;
mod atomics;
mod barriers;
mod expression;
mod landmarks;
mod masks;
mod names;
mod prelude;
mod rendezvous;
mod statement;
mod writer;

use warploom_ir::analysis::{contains, walk};
use warploom_ir::{Access, Kernel, Memory, Op};

pub(crate) use arrays::{OWN_SHARED_BYTES, Placement, private_bytes};
use barriers::Barriers;
use landmarks::Landmarks;
use masks::Masks;
use names::Names;
pub(crate) use names::entry_point;
use writer::Writer;

/// The argument through which a kernel prints.
const LOG: &str = "print_log";

/// The CUDA C++ for a valid kernel.
///
/// The entry point takes the launch's serial number and kernel id as one struct, then each param,
/// then the address and length of each buffer, and last, if it prints, the address of a log.
pub fn source(kernel: &Kernel) -> String {
    let outline = Outline::of(kernel);
    let mut out = Writer::new(prelude::text(&outline));
    let names = Names(kernel);
    let inputs = buffers_where(names, Access::reads);
    let mut outputs = buffers_where(names, Access::writes);
    if outputs.is_empty() && outline.prints {
        // Threads learn of each other's faults through an output, and the log has a status too.
        outputs.push(LOG.to_owned());
    }

    arrays::tables(&mut out, names);
    signature(&mut out, &outline);
    if let Some(first_output) = outputs.first() {
        skip_after_fault(&mut out, &inputs, &outputs);
        for buffer in buffers_where(names, |access| access == Access::Overwrite) {
            out.line(format!(
                "if (is_first_thread()) make_sound({buffer}, launch);"
            ));
        }
        arrays::shared(&mut out, names);
        arrays::private(&mut out, names);
        if let Some(values) = outline.most_fault_values() {
            // C++ has no empty arrays, and the braces keep `goto failed` from passing an
            // initialisation.
            out.line(format!("Fault<{}> fault;", values.max(1)));
            out.open("{");
            statement::body(&mut out, &outline, Some(first_output));
            out.line("return;");
            out.close("}");
            record_fault(&mut out, first_output, &outputs);
        } else {
            statement::body(&mut out, &outline, None);
        }
    } else {
        out.line(
            "// The kernel writes no buffer, so neither its work nor its faults could be seen.",
        );
    }
    out.close("}");
    out.finish()
}

/// Whether the kernel's entry point takes a log.
pub(crate) fn prints(kernel: &Kernel) -> bool {
    contains(&kernel.body, |op| matches!(op, Op::Print { .. }))
}

/// What is decided for a kernel as a whole.
struct Outline<'k> {
    kernel: &'k Kernel,
    lanes: Lanes<'k>,
    barriers: Barriers,
    prints: bool,
}

/// How a shuffle, a ballot or a warp barrier learns its active lanes.
enum Lanes<'k> {
    /// From a mask that ballots keep up to date wherever the lanes part and meet.
    Tracked(Masks),
    /// By asking the other lanes where they are. This costs more, but is safe beside a lock.
    Gathered(Landmarks<'k>),
}

impl<'k> Outline<'k> {
    fn of(kernel: &'k Kernel) -> Self {
        let (masks, landmarks) = (Masks::of(kernel), Landmarks::of(kernel));
        Self {
            kernel,
            lanes: if rendezvous::is_needed(kernel, &masks, &landmarks) {
                Lanes::Gathered(landmarks)
            } else {
                Lanes::Tracked(masks)
            },
            barriers: Barriers::of(kernel),
            prints: prints(kernel),
        }
    }

    /// The most values that one of the kernel's faults shows, or `None` if it cannot fail.
    fn most_fault_values(&self) -> Option<usize> {
        let mut most = (self.barriers == Barriers::MaySplit).then_some(2);
        walk(&self.kernel.body, |op| {
            if let Op::Check { values, .. } = op {
                most = most.max(Some(values.len()));
            }
        });
        most
    }
}

fn buffers_where(names: Names<'_>, test: impl Fn(Access) -> bool) -> Vec<String> {
    let buffers = names.0.buffers.iter();
    buffers
        .filter(|(_, buffer)| test(buffer.access))
        .map(|(handle, _)| names.array(Memory::Buffer(handle)))
        .collect()
}

fn signature(out: &mut Writer, outline: &Outline<'_>) {
    let (kernel, names) = (outline.kernel, Names(outline.kernel));
    let (threads, entry) = (kernel.block_size, entry_point(kernel));
    out.open(format!(
        "extern \"C\" __global__ void __launch_bounds__({threads}) {entry}("
    ));
    let mut previous = "const Launch launch".to_owned();
    let params = kernel.params.iter();
    let params =
        params.map(|(handle, param)| format!("const {} {}", param.ty, names.param(handle)));
    let buffers = kernel.buffers.iter().map(|(handle, buffer)| {
        let memory = Memory::Buffer(handle);
        let (unit, name, len) = (names.unit(memory), names.array(memory), names.len(handle));
        match buffer.access {
            Access::Read => format!("const {unit}* __restrict__ {name}, const u64 {len}"),
            _ => format!("{unit}* {name}, const u64 {len}"),
        }
    });
    let log = outline.prints.then(|| format!("Log* {LOG}"));
    for next in params.chain(buffers).chain(log) {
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
        out.line(format!("pass_on(cause, {output});"));
    }
    out.line("return;");
    out.close("}");
}

fn record_fault(out: &mut Writer, first_output: &str, outputs: &[String]) {
    out.line("failed:");
    out.open(format!("if (is_first_to_fail({first_output}, launch)) {{"));
    for output in outputs {
        out.line(format!("record({output}, launch, fault);"));
    }
    out.close("}");
}
