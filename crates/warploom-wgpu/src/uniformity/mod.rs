//! Proves that all threads of a workgroup reach each barrier together.
//!
//! WGSL demands this and GPUs hang without it, but naga does not check it.
//!
//! Each function gets a graph whose nodes are its values, its local variables and the control flow
//! at its statements. A node is uniform unless it depends on [`graph::Node::VARYING`]. A call uses
//! only a summary of its callee, so the time is linear in the size of the module.
//!
//! The proof is coarser than WGSL's own in three ways:
//! - a local variable is uniform everywhere or nowhere;
//! - nothing is known about a local variable whose address is passed to a call;
//! - the result of a call depends on all of its arguments.

mod control;
mod divergent;
mod graph;
mod summary;
#[cfg(test)]
mod tests;
mod values;

use naga::{Module, ShaderStage};

pub(crate) use divergent::Divergent;
use summary::Summary;

/// Checks the compute entry points, and the functions that they call.
///
/// The proof holds only for a module that naga's validator accepts too.
pub(crate) fn check(module: &Module) -> Result<(), Divergent> {
    // naga puts each function after those that it calls.
    let mut summaries = Vec::with_capacity(module.functions.len());
    for (_, function) in module.functions.iter() {
        summaries.push(Summary::of_function(module, function, &summaries));
    }
    for entry in &module.entry_points {
        if entry.stage == ShaderStage::Compute {
            Summary::of_entry_point(module, &entry.function, &summaries)?;
        }
    }
    Ok(())
}
