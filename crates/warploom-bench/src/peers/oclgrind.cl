// The kernels of benchmarks/checker.rs, statement for statement.

#define WIDTH 256
#define TILE 16

kernel void tree_sum(global const float *x, global float *sums) {
    local float tile[WIDTH];
    size_t rank = get_local_id(0);
    tile[rank] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t width = WIDTH / 2; width > 0; width /= 2) {
        if (rank < width) {
            tile[rank] += tile[rank + width];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (rank == 0) {
        sums[get_group_id(0)] = tile[0];
    }
}

kernel void tiled_product(global const float *a, global const float *b, global float *c) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    size_t n = get_global_size(0), x = get_local_id(0), y = get_local_id(1);
    size_t column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (size_t first = 0; first < n; first += TILE) {
        a_tile[y][x] = a[row * n + first + x];
        b_tile[y][x] = b[(first + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t k = 0; k < TILE; k++) {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
