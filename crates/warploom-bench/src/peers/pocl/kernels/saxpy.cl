kernel void saxpy(global const float *RESTRICT x, global float *RESTRICT y, float a, int n) {
    index_t i = get_global_id(0);
    if (IN_RANGE(i < n)) {
        y[i] += a * x[i];
    }
}
