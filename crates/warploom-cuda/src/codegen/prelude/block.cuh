#ifdef __CUDA_ARCH__
// Hides that an array is unwritten, or the compiler could drop a check on an index read from it.
template <class T, u64 N> HELPER void unspecified(T (&array)[N]) {
    asm volatile("" : : "l"(array) : "memory");
}

HELPER u8* dynamic_shared() {
    extern __shared__ __align__(16) u8 dynamic_bytes[];
    return dynamic_bytes;
}
#endif

// Takes the next array from dynamic shared memory.
template <class T> HELPER T* carve(u8*& rest, u32 bytes) {
    T* const array = (T*)rest;
    rest += (bytes + 7) / 8 * 8;
    return array;
}

// Waits for the block, and gives every thread the same one of the barriers that they are at. The
// caller waits again before the next call can overwrite the word.
HELPER u32 elect_barrier(u32 mine) {
    __shared__ u32 elected;
    store_relaxed(&elected, mine);
    __barrier_sync(0);
    return load_relaxed(&elected);
}
