#ifdef __CUDA_ARCH__
HELPER f32 f32_from_f16(f16 x) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
    return wide;
}

HELPER f16 f16_from_f32(f32 x) {
    f16 narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
    return narrow;
}
#endif

HELPER f32 f32_from_bf16(bf16 x) { return bitcast<f32>(u32(x) << 16); }

// PTX has this conversion only from sm_80. A NaN is made quiet, or it could become an infinity.
HELPER bf16 bf16_from_f32(f32 x) {
    const u32 bits = bitcast<u32>(x), is_odd = bits >> 16 & 1;
    return (x != x ? bits | 0x400000 : bits + 0x7fff + is_odd) >> 16;
}
