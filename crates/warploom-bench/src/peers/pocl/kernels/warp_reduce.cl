// Two ways to sum each 32 consecutive values. On PoCL, a tree of `sub_group_shuffle_xor` is no faster
// than the first.

#define WARP 32

kernel void by_local_memory(global const float *RESTRICT x, global float *RESTRICT sums, int n) {
    local float tile[GROUP_WIDTH];
    index_t i = get_global_id(0), rank = get_local_id(0), lane = rank % WARP;
    tile[rank] = IN_RANGE(i < n) ? x[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (index_t distance = WARP / 2; distance > 0; distance /= 2) {
        if (lane < distance) {
            tile[rank] += tile[rank + distance];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lane == 0 && IN_RANGE(i < n)) {
        sums[i / WARP] = tile[rank];
    }
}

__attribute__((intel_reqd_sub_group_size(WARP)))
kernel void by_sub_groups(global const float *RESTRICT x, global float *RESTRICT sums, int n) {
    index_t i = get_global_id(0);
    float sum = sub_group_reduce_add(IN_RANGE(i < n) ? x[i] : 0.0f);
    if (i % WARP == 0 && IN_RANGE(i < n)) {
        sums[i / WARP] = sum;
    }
}
