kernel void tree_sum(global const float *RESTRICT x, global float *RESTRICT sums, int n) {
    local float tile[GROUP_WIDTH];
    index_t i = get_global_id(0), rank = get_local_id(0);
    tile[rank] = IN_RANGE(i < n) ? x[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (index_t width = GROUP_WIDTH / 2; width > 0; width /= 2) {
        if (rank < width) {
            tile[rank] += tile[rank + width];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (rank == 0) {
        sums[get_group_id(0)] = tile[0];
    }
}
