// The tiny tasks of `benchmarks/tasks.rs`.

extern "C" __global__ void chain_link(unsigned position, unsigned* cell) { *cell = mix(*cell, position); }

extern "C" __global__ void blend(const unsigned* left, const unsigned* middle, const unsigned* right, unsigned* cell) {
    *cell = mix(mix(*left, *middle), *right);
}
