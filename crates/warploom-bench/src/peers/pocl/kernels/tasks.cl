// The kernels of benchmarks/tasks.rs.

uint mix_in(uint state, uint value) {
    return (rotate(state, 5u) ^ value) * 0x9e3779b9u;
}

kernel void chain_link(uint position, global uint *cell) {
    *cell = mix_in(*cell, position);
}

kernel void blend(global const uint *left, global const uint *middle, global const uint *right,
                  global uint *cell) {
    *cell = mix_in(mix_in(*left, *middle), *right);
}
