// The grid is n by n inside a border of one cell.

kernel void diffuse(global const float *RESTRICT old, global float *RESTRICT new, float rate, int n) {
    index_t x = get_global_id(0), y = get_global_id(1), side = n + 2;
    if (IN_RANGE(x < n && y < n)) {
        index_t i = (y + 1) * side + x + 1;
        float around = old[i - side] + old[i + side] + old[i - 1] + old[i + 1];
        new[i] = old[i] + rate * (around - 4.0f * old[i]);
    }
}
