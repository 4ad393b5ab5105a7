kernel void spmv(global const uint *RESTRICT row_starts, global const uint *RESTRICT columns,
                 global const float *RESTRICT values, global const float *RESTRICT x,
                 global float *RESTRICT y, int rows) {
    index_t row = get_global_id(0);
    if (IN_RANGE(row < rows)) {
        index_t end = row_starts[row + 1];
        float sum = 0.0f;
        UNROLL_BY_4
        for (index_t entry = row_starts[row]; entry < end; entry++) {
            sum += values[entry] * x[columns[entry]];
        }
        y[row] = sum;
    }
}
