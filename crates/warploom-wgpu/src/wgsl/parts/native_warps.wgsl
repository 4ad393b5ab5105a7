
// A subgroup may hold several warps.
var<private> subgroup_rank: u32;

fn ballot(holds: bool) -> u32 {
    return subgroupBallot(holds)[subgroup_rank / 32u];
}

fn shuffle_source(lane: u32, is_here: bool) -> u32 {
    let here = ballot(is_here);
    let has_source = lane < 32u && ((here >> (lane % 32u)) & 1u) != 0u;
    return select(subgroup_rank, subgroup_rank / 32u * 32u + lane, has_source);
}

fn shuffle32(bits: u32, lane: u32, is_here: bool) -> u32 {
    return subgroupShuffle(bits, shuffle_source(lane, is_here));
}

fn shuffle64(bits: u64, lane: u32, is_here: bool) -> u64 {
    let source = shuffle_source(lane, is_here);
    return u64(subgroupShuffle(u32(bits), source)) | (u64(subgroupShuffle(u32(bits >> 32u), source)) << 32u);
}
