//! Puts a fault that a device has recorded into words.

use warploom_hal::{Cause, Fault};
use warploom_ir::Location;

/// Where a fault arose, if in the kernel's code, and what it was. A child has an `origin`, for the
/// faults that do not say which of its launches failed.
pub(super) fn explain(
    kernel: &warploom_ir::Kernel,
    fault: &Fault,
    origin: Option<&str>,
) -> Option<(Option<Location>, String)> {
    let (block, thread) = (fault.block, fault.thread);
    let (within, origin) = match origin {
        Some(origin) => ("one block".to_owned(), format!("; {origin}")),
        None => (format!("block {block}"), String::new()),
    };
    let locate = |all: &[Location], n: usize| all.get(fault.values[n] as usize).copied();
    let (location, problem) = match fault.cause {
        Cause::RollCall => {
            let problem = format!(
                "its launches on several places were not all running within {} ms, so they could not \
                 meet; leave the places free for it, and unset CUDA_LAUNCH_BLOCKING",
                fault.values[0]
            );
            return Some((None, problem));
        }
        Cause::Findings | Cause::Refusal => return None,
        Cause::Check(site) => {
            let site = kernel.fault_sites.get(site as usize)?;
            (
                site.location,
                site.message.describe(block, thread, &fault.values),
            )
        }
        Cause::SplitBarrier => {
            let barriers = kernel.barriers();
            let problem = format!(
                "in {within}, thread {thread} waits at this barrier while others wait at the \
                 one at {}; all must reach the same one{origin}",
                locate(&barriers, 1)?
            );
            (locate(&barriers, 0)?, problem)
        }
        Cause::Deadlock => {
            let problem = format!(
                "deadlock: in {within}, thread {thread} waits in this loop for a change that \
                 no thread can make{origin}"
            );
            (locate(&kernel.loops(), 0)?, problem)
        }
    };
    Some((Some(location), problem))
}
