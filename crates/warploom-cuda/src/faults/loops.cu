extern "C" __device__ void cudaGraphSetConditional(u64 condition, u32 holds);

extern "C" __global__ void warploom_begin_loop(u64* alarm, GraphState* state, u64 condition, const u8* flag) {
    const bool is_spoilt = begin(alarm, state);
    cudaGraphSetConditional(condition, !is_spoilt && *flag != 0);
}

extern "C" __global__ void warploom_end_round(u64* alarm, GraphState* state, u64 condition, const u8* flag) {
    const Run run = state->run;
    const bool is_spoilt = load_relaxed(alarm) >= run.serial && run.ledger->is_spoilt != 0;
    const bool goes_on = !is_spoilt && *flag != 0;
    state->rounds += 1;
    if (!goes_on) run.ledger->rounds = state->rounds;
    cudaGraphSetConditional(condition, goes_on);
}
