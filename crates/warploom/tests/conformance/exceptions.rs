//! The tests that a wgpu adapter cannot pass. Each still runs there, and must end in the error for what
//! the adapter lacks.

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};

use warploom::{Capability, Context};

const ORDER_BETWEEN_BLOCKS: [&str; 12] = [
    "a_fault_in_the_holder_releases_the_rest",
    "a_fault_releases_threads_that_spin",
    "a_message_passes_from_block_to_block",
    "a_thread_waits_for_one_lock_while_it_holds_another",
    "an_element_kernel_locks_and_reduces",
    "each_operation_counts_every_thread",
    "each_ordering_in_each_scope",
    "each_ticket_is_taken_once",
    "lanes_and_blocks_share_a_lock_and_then_meet",
    "no_update_is_lost",
    "the_last_block_sees_what_the_others_wrote",
    "while_holding_a_lock",
];

const STRICT_FLOATS: [&str; 1] = ["on_sums_that_must_not_be_regrouped"];

/// These want 60,000 bytes of it, which some adapters have.
const SHARED_MEMORY: [&str; 2] = [
    "a_fixed_array_may_exceed_48_kib",
    "one_kernel_serves_every_length",
];

/// Runs the test with this name on wgpu.
pub fn allowing_for(ctx: &Context, name: &str, test: impl FnOnce()) {
    let must_lack = [
        (&ORDER_BETWEEN_BLOCKS[..], Capability::OrderBetweenBlocks),
        (&STRICT_FLOATS, Capability::StrictFloats),
    ];
    let must_lack =
        (must_lack.iter()).find_map(|(tests, lack)| tests.contains(&name).then_some(*lack));
    let Err(panic) = panic::catch_unwind(AssertUnwindSafe(test)) else {
        return assert_eq!(must_lack, None, "it is no exception after all");
    };
    let message = panic.downcast_ref::<String>().map_or("", String::as_str);
    let is_for = |lack: Capability| {
        ctx.require(lack).is_err()
            && message.contains(&lack.to_string())
            && message.contains("the adapter `")
    };
    if must_lack.is_some_and(is_for)
        || (SHARED_MEMORY.contains(&name) && message.contains("bytes of shared memory"))
    {
        return;
    }
    // Any test may use these, and lavapipe has both.
    match [Capability::F64, Capability::Atomics64]
        .into_iter()
        .find(|&lack| is_for(lack))
    {
        Some(lack) => drop(writeln!(
            std::io::stderr(),
            "skipped {name}: wgpu:0 lacks {lack}"
        )),
        None => panic::resume_unwind(panic),
    }
}
