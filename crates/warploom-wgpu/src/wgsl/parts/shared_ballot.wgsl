
// One barrier is enough for an exchange, because exchanges take turns with their memory. While one
// fills a mask, the last may still be read, and the next is cleared.
var<workgroup> exchange_masks: array<atomic<u32>, 3u * WARPS>;
var<private> exchange_turn: u32;

fn ballot(holds: bool) -> u32 {
    let own = exchange_turn % 3u * WARPS + rank / 32u;
    exchange_turn = (exchange_turn + 1u) % 6u;
    if holds { atomicOr(&exchange_masks[own], 1u << (rank % 32u)); }
    if rank % 32u == 0u { atomicStore(&exchange_masks[exchange_turn % 3u * WARPS + rank / 32u], 0u); }
    workgroupBarrier();
    return atomicLoad(&exchange_masks[own]);
}
