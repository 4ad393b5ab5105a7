// The head of what one launch has printed. Its lines follow.
struct Log {
    u64 reserved_words;
    u64 lost_lines;
};

// A line that starts within the capacity is kept whole: the log has room for that.
template <class... Values> HELPER void print(Log* log, u64 site, Values... values) {
    const u64 line[] = {site << 32 | threadIdx.x, blockIdx.x, values...};
    u64 at = atomicAdd(&log->reserved_words, u64(sizeof line / 8));
    if (at >= LOG_CAPACITY) {
        atomicAdd(&log->lost_lines, 1ull);
        return;
    }
#pragma unroll
    for (const u64 word : line) as<u64>(log + 1)[at++] = word;
}
