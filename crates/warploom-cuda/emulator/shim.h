// What NVRTC has built in, and the prelude's GPU-only helpers, for g++.
#pragma once

#include "threads.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
// A host thread runs one block at a time.
#define __shared__ static thread_local

#define threadIdx emulator::thread_index()
#define blockIdx emulator::block_index()
#define blockDim emulator::this_job().grid.threads
#define gridDim emulator::this_job().grid.blocks
#define __trap emulator::trap
#define __syncthreads emulator::barrier
#define __barrier_sync(number) emulator::barrier()
#define __ballot_sync emulator::ballot

using size_t = decltype(sizeof 0);
using dim3 = emulator::Index;
using uint3 = emulator::Index;

#define VECTORS(name, T)                                          \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };            \
    struct alignas(16) name##4 { T x, y, z, w; };                 \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }    \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(int, int) VECTORS(uint, unsigned) VECTORS(float, float) VECTORS(double, double)

constexpr int warpSize = emulator::WARP;

inline void __syncwarp(unsigned mask = ~0u) { emulator::warp_barrier(mask); }
inline void __nanosleep(unsigned) { emulator::yield(); }

template <class A, class B> auto min(A a, B b) { return b < a ? +b : +a; }
template <class A, class B> auto max(A a, B b) { return a < b ? +b : +a; }
template <class T> T __ldg(const T* at) { return *at; }

extern "C" int printf(const char*, ...);

#define memset __builtin_memset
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

inline emulator::Word wl_now() { return emulator::globaltimer(); }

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

inline unsigned emulated_lane() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize; }

template <class T> T __shfl_xor_sync(unsigned mask, T value, unsigned bits) {
    return __shfl_sync(mask, value, emulated_lane() ^ bits);
}

template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta) {
    const unsigned lane = emulated_lane();
    return __shfl_sync(mask, value, lane + delta < warpSize ? lane + delta : lane);
}

// Every atomic access is sequentially consistent, and first yields so that a spin loop ends.

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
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

// Keeps an operand out of deduction, so that it converts as it would for CUDA's overloads.
template <class T> struct Same {
    using Type = T;
};
template <class T> using Operand = typename Same<T>::Type;

#define SCOPED(name, next, ...) \
    template <class T> T name(T* at, __VA_ARGS__) { return emulated_update(at, [=](T old) { return next; }); }
#define ATOMIC(name, ...) \
    SCOPED(name, __VA_ARGS__) SCOPED(name##_block, __VA_ARGS__) SCOPED(name##_system, __VA_ARGS__)
ATOMIC(atomicAdd, flushed(flushed(old) + flushed(value)), Operand<T> value)
ATOMIC(atomicSub, T(unsigned(old) - unsigned(value)), Operand<T> value)
ATOMIC(atomicMin, value < old ? value : old, Operand<T> value)
ATOMIC(atomicMax, old < value ? value : old, Operand<T> value)
ATOMIC(atomicAnd, old & value, Operand<T> value)
ATOMIC(atomicOr, old | value, Operand<T> value)
ATOMIC(atomicXor, old ^ value, Operand<T> value)
ATOMIC(atomicExch, value, Operand<T> value)
ATOMIC(atomicCAS, old == expected ? value : old, Operand<T> expected, Operand<T> value)

using emulator::dynamic_shared;

// Stands for an `extern __shared__` array that is declared outside any function.
template <class T> struct DynamicShared {
    operator T*() const { return (T*)dynamic_shared(); }
};

template <class T, emulator::Word N> void unspecified(T (&array)[N]) { emulator::poison(array, sizeof array); }

// Describes an entry point to the driver.
template <auto entry> struct Emulated;
template <class... Arguments, void (*entry)(Arguments...)> struct Emulated<entry> {
    // The last only keeps the array from being empty.
    static constexpr emulator::Parameter parameters[] = {{sizeof(Arguments), alignof(Arguments)}..., {}};

    template <class T> static T read(const void* bytes) {
        struct Bytes {
            char all[sizeof(T)];
        };
        return __builtin_bit_cast(T, *(const Bytes*)bytes);
    }

    // Braces, unlike a call, evaluate their arguments in order.
    struct Call {
        Call(Arguments... arguments) { entry(arguments...); }
    };
    static void run(const void* const* next) { Call{read<Arguments>(*next++)...}; }

    static constexpr emulator::Kernel describe(const char* name, unsigned max_threads) {
        return {name, max_threads, sizeof...(Arguments), parameters, run};
    }
};
