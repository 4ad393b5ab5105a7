// As in `script.rs`.
__device__ unsigned mix(unsigned state, unsigned value) {
    return ((state << 5 | state >> 27) ^ value) * 0x9e3779b9u;
}
