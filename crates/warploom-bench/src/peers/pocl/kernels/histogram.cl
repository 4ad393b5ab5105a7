// Each group counts a run of the values in local memory, and adds its counts to the totals.

#define BINS 256

kernel void histogram(global const uint *RESTRICT values, global uint *RESTRICT totals, int run,
                      int n) {
    local uint counts[BINS];
    index_t rank = get_local_id(0), first = get_group_id(0) * run;
    for (index_t bin = rank; bin < BINS; bin += GROUP_WIDTH) {
        counts[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    index_t end = min(first + run, (index_t)n);
    UNROLL_BY_4
    for (index_t i = first + rank; i < end; i += GROUP_WIDTH) {
        atomic_inc(&counts[values[i] % BINS]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t bin = rank; bin < BINS; bin += GROUP_WIDTH) {
        atomic_add(&totals[bin], counts[bin]);
    }
}
