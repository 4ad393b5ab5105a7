// What NVRTC has built in, and the prelude's GPU-only helpers, for g++.
#pragma once

#include "threads.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads)
// A host thread runs one block at a time.
#define __shared__ static thread_local

#define threadIdx emulator::thread_index()
#define blockIdx emulator::block_index()
#define gridDim emulator::block_count()
#define __barrier_sync(number) emulator::barrier()
#define __syncwarp emulator::warp_barrier
#define __ballot_sync emulator::ballot

#define memcpy __builtin_memcpy
#define __ffs __builtin_ffs
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll

// Declared here because <math.h> would double the time of each compile.
#define MATHS(name, ...)                          \
    extern "C" float name##f(__VA_ARGS__(float)); \
    extern "C" double name(__VA_ARGS__(double));
#define ONE(T) T
#define TWO(T) T, T
#define THREE(T) T, T, T
MATHS(fabs, ONE) MATHS(sqrt, ONE) MATHS(floor, ONE) MATHS(ceil, ONE) MATHS(trunc, ONE)
MATHS(round, ONE) MATHS(rint, ONE) MATHS(erf, ONE) MATHS(erfc, ONE)
MATHS(exp, ONE) MATHS(exp2, ONE) MATHS(expm1, ONE)
MATHS(log, ONE) MATHS(log1p, ONE) MATHS(log2, ONE) MATHS(log10, ONE)
MATHS(sin, ONE) MATHS(cos, ONE) MATHS(tan, ONE) MATHS(asin, ONE) MATHS(acos, ONE) MATHS(atan, ONE)
MATHS(sinh, ONE) MATHS(cosh, ONE) MATHS(tanh, ONE) MATHS(asinh, ONE) MATHS(acosh, ONE) MATHS(atanh, ONE)
MATHS(fmod, TWO) MATHS(fmin, TWO) MATHS(fmax, TWO) MATHS(copysign, TWO) MATHS(pow, TWO)
MATHS(atan2, TWO) MATHS(hypot, TWO) MATHS(fma, THREE)

// glibc's `cbrt` errs by more than CUDA's may.
inline float cbrtf(float x) { return __builtin_cbrtl(x); }
inline double cbrt(double x) { return __builtin_cbrtl(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }

inline float f32_from_f16(unsigned short x) { return __builtin_bit_cast(_Float16, x); }
inline unsigned short f16_from_f32(float x) { return __builtin_bit_cast(unsigned short, _Float16(x)); }

inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(emulator::Word x) { return x ? __builtin_clzll(x) : 64; }

inline emulator::Word __brevll(emulator::Word x) {
    emulator::Word reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}

inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

template <class T> T __shfl_sync(unsigned mask, T value, unsigned lane) {
    emulator::Word word = 0;
    memcpy(&word, &value, sizeof value);
    word = emulator::shuffle(mask, word, lane);
    memcpy(&value, &word, sizeof value);
    return value;
}

// Every atomic access is sequentially consistent, and first yields so that a spin loop ends.

inline void fence_block() {}
inline void fence_device() {}
inline void fence_system() {}
inline void fence_block_seq_cst() {}
inline void fence_device_seq_cst() {}
inline void fence_system_seq_cst() {}

template <class T> T load_relaxed(const T* at) {
    emulator::yield();
    T value;
    __atomic_load(at, &value, __ATOMIC_SEQ_CST);
    return value;
}

template <class T> void store_relaxed(T* at, T value) {
    emulator::yield();
    __atomic_store(at, &value, __ATOMIC_SEQ_CST);
}

template <class T, class Update> T emulated_update(T* at, Update update) {
    for (T old = load_relaxed(at);;) {
        T next = update(old);
        if (__atomic_compare_exchange(at, &old, &next, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) return old;
    }
}

// The hardware's atomic add flushes subnormal floats to zero.
template <class T> T flushed(T x) { return x; }
inline float flushed(float x) { return fabsf(x) < 0x1p-126f ? copysignf(0, x) : x; }

#define SCOPED(name, next, ...) \
    template <class T> T name(T* at, __VA_ARGS__) { return emulated_update(at, [=](T old) { return next; }); }
#define ATOMIC(name, ...) \
    SCOPED(name, __VA_ARGS__) SCOPED(name##_block, __VA_ARGS__) SCOPED(name##_system, __VA_ARGS__)
ATOMIC(atomicAdd, flushed(flushed(old) + flushed(value)), T value)
ATOMIC(atomicMin, value < old ? value : old, T value)
ATOMIC(atomicMax, old < value ? value : old, T value)
ATOMIC(atomicAnd, old & value, T value)
ATOMIC(atomicOr, old | value, T value)
ATOMIC(atomicXor, old ^ value, T value)
ATOMIC(atomicExch, value, T value)
ATOMIC(atomicCAS, old == expected ? value : old, T expected, T value)

using emulator::dynamic_shared;

template <class T, emulator::Word N> void unspecified(T (&array)[N]) { emulator::poison(array, sizeof array); }

// Describes an entry point to the driver.
template <auto entry> struct Emulated;
template <class... Arguments, void (*entry)(Arguments...)> struct Emulated<entry> {
    static constexpr unsigned sizes[] = {sizeof(Arguments)...};

    // Braces, unlike a call, evaluate their arguments in order.
    struct Call {
        Call(Arguments... arguments) { entry(arguments...); }
    };
    static void run(const emulator::Word* const* next) { Call{*(const Arguments*)*next++...}; }

    static constexpr emulator::Kernel describe(const char* name, unsigned max_threads) {
        return {name, max_threads, sizeof...(Arguments), sizes, run};
    }
};
