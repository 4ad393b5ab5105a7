typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define HELPER static __device__ __forceinline__

// What has no meaning off a GPU.
#ifdef __CUDA_ARCH__
HELPER void fence_block() { asm volatile("fence.acq_rel.cta;" ::: "memory"); }
HELPER void fence_device() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
HELPER void fence_block_seq_cst() { asm volatile("fence.sc.cta;" ::: "memory"); }
HELPER void fence_device_seq_cst() { asm volatile("fence.sc.gpu;" ::: "memory"); }

// PTX defines a volatile access as a relaxed atomic one.
template <class T> HELPER T load_relaxed(const T* at) { return *(const volatile T*)at; }
template <class T> HELPER void store_relaxed(T* at, T value) { *(volatile T*)at = value; }

// Hides that an array is unwritten, or the compiler could drop a check on an index read from it.
template <class T, u64 N> HELPER void unspecified(T (&array)[N]) {
    asm volatile("" : : "l"(array) : "memory");
}
#endif

template <class To, class From> HELPER To bitcast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// Rust's cast from a float to an integer.
template <class To, class From> HELPER To saturate(From x, To least, To greatest) {
    return x != x ? To(0) : x <= From(least) ? least : x >= From(greatest) ? greatest : To(x);
}

// Replaces a float with `update` of it, and gives the old one.
template <class Word, class T, class Update> HELPER T atomic_update(T* at, Update update) {
    for (Word seen = load_relaxed((Word*)at);;) {
        const Word old = atomicCAS((Word*)at, seen, bitcast<Word>(update(bitcast<T>(seen))));
        if (old == seen) return bitcast<T>(old);
        seen = old;
    }
}

// The ballot finds the lanes that have exited. The shuffle may name those in its mask too, and
// compiles to far less where that mask is a constant.
template <class T> HELPER T shuffle(u32 active, T value, u32 lane) {
    const u32 present = __ballot_sync(active, true);
    return __shfl_sync(active, value, lane < 32 && (present >> lane & 1) ? lane : threadIdx.x % 32);
}

struct Launch {
    u64 serial;
    u64 kernel;
};

struct Fault {
    u64 site;
    u64 values[32];
};

// Lies just before a buffer's elements.
struct Status {
    u64 failed_launch;
    u64 kernel, block, thread;
    Fault fault;
};

HELPER Status* status(const void* buffer) { return (Status*)buffer - 1; }

HELPER bool is_first_thread() { return blockIdx.x == 0 && threadIdx.x == 0; }

// The status of the first input that another launch has marked, or null. The loads are plain, so
// that the SM's cache serves them: whatever this launch writes meanwhile, it is null for every
// thread or for none.
template <u64 N> HELPER const Status* earlier_fault(const void* const (&inputs)[N], Launch launch) {
    u64 any = 0;
#pragma unroll
    for (const void* input : inputs) any |= status(input)->failed_launch;
    if (any == 0) return nullptr;
#pragma unroll
    for (const void* input : inputs) {
        const u64 failed = status(input)->failed_launch;
        if (failed != 0 && failed != launch.serial) return status(input);
    }
    return nullptr;
}

HELPER bool failed_now(const void* buffer, Launch launch) {
    return load_relaxed(&status(buffer)->failed_launch) == launch.serial;
}

// Forgets an earlier fault, but never one that another block has just recorded.
HELPER void make_sound(void* buffer, Launch launch) {
    const u64 failed = load_relaxed(&status(buffer)->failed_launch);
    if (failed != 0 && failed != launch.serial) atomicCAS(&status(buffer)->failed_launch, failed, 0ull);
}

// Holds for one thread of the launch.
HELPER bool is_first_to_fail(void* buffer, Launch launch) {
    return atomicExch(&status(buffer)->failed_launch, launch.serial) != launch.serial;
}

HELPER void record(void* buffer, Launch launch, Fault fault) {
    Status* const to = status(buffer);
    store_relaxed(&to->failed_launch, launch.serial);
    to->kernel = launch.kernel;
    to->block = blockIdx.x;
    to->thread = threadIdx.x;
    to->fault = fault;
}
