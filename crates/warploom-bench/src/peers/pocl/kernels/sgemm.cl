// The side of the matrices is a multiple of the tile's.

#define TILE GROUP_WIDTH

kernel void tiled_product(global const float *RESTRICT a, global const float *RESTRICT b,
                          global float *RESTRICT c, int n) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    index_t x = get_local_id(0), y = get_local_id(1);
    index_t column = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (index_t first = 0; first < n; first += TILE) {
        a_tile[y][x] = a[row * n + first + x];
        b_tile[y][x] = b[(first + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL
        for (index_t k = 0; k < TILE; k++) {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
