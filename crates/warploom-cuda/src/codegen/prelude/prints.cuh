// A line that starts within the capacity is kept whole: the log has room for that.
template <class... Values> HELPER void print(const Launch& launch, u64 block, u64 site, Values... values) {
    const Run run = run_of(launch);
    u64 *const reserved_words = run.log_counts, *const lost_lines = run.log_counts + 1;
    const u64 line[] = {site << 32 | threadIdx.x, launch.step << 40 | block, values...};
    u64 at = atomicAdd(reserved_words, u64(sizeof line / 8));
    if (at >= LOG_CAPACITY) {
        atomicAdd(lost_lines, 1ull);
        return;
    }
#pragma unroll
    for (const u64 word : line) run.log_lines[at++] = word;
}
