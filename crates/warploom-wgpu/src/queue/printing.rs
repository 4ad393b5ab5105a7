//! Turns the [records](crate::protocol::prints) of a dispatch's prints into text.

use std::io::Write;

use warploom_ir::Kernel;

use crate::protocol::prints;

pub(super) fn show(kernel: &Kernel, mut rest: &[u32], dropped: u32) {
    while let &[site, thread, ..] = rest
        && let Some(site) = kernel.print_sites.get(site as usize)
        && let Some(record) =
            rest.split_off(..prints::HEAD_WORDS + 2 * site.message.value_types().count())
    {
        let wide: Vec<u64> = bytemuck::pod_collect_to_vec(&record[2..]);
        warploom_hal::print(site, wide[0], thread, &wide[1..]);
    }
    if dropped > 0 {
        let (name, mebibytes) = (&kernel.name, (4 * prints::ROOM) >> 20);
        // A closed stream is no reason to fail a task.
        let _ = writeln!(
            std::io::stderr(),
            "warploom: {dropped} lines that `{name}` printed were dropped, as a dispatch has room \
                 for {mebibytes} MiB"
        );
    }
}
