// The ballot finds the lanes that have exited. The shuffle may name those in its mask too, and
// compiles to far less where that mask is a constant.
template <class T> HELPER T shuffle(u32 active, T value, u32 lane) {
    const u32 present = __ballot_sync(active, true);
    return __shfl_sync(active, value, lane < 32 && (present >> lane & 1) ? lane : threadIdx.x % 32);
}

// PTX lets the mask of a ballot name lanes that have exited, but does not say so of this barrier.
HELPER void warp_barrier(u32 active) { __syncwarp(__ballot_sync(active, true)); }
