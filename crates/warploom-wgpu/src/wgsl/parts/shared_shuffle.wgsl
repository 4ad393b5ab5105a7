
var<workgroup> exchange_slots: array<Slot, 2u * THREADS>;

fn shuffle(bits: Slot, lane: u32, is_here: bool) -> Slot {
    let row = exchange_turn % 2u * THREADS;
    exchange_slots[row + rank] = bits;
    let here = ballot(is_here);
    let has_source = lane < 32u && ((here >> (lane % 32u)) & 1u) != 0u;
    return exchange_slots[row + select(rank, rank / 32u * 32u + lane, has_source)];
}

fn shuffle32(bits: u32, lane: u32, is_here: bool) -> u32 {
    return u32(shuffle(Slot(bits), lane, is_here));
}

fn shuffle64(bits: u64, lane: u32, is_here: bool) -> u64 {
    return u64(shuffle(Slot(bits), lane, is_here));
}
