struct Launch {
    u64 serial;
    u64 kernel;
};

// It has room for what this kernel's checks show, and no more.
template <u64 N> struct Fault {
    u64 cause;
    u64 values[N];
};

constexpr u64 SPLIT_BARRIER = ~0ull;

// Lies just before a buffer's elements.
struct Status {
    u64 failed_launch;
    u64 kernel, block, thread, cause;
    u64 values[32];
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

// A word at a time, so that this rare path does not decide how many registers the kernel takes.
HELPER void pass_on(const Status* cause, void* buffer) {
#pragma unroll 1
    for (u32 i = 0; i < sizeof(Status) / 8; ++i) ((u64*)status(buffer))[i] = ((const u64*)cause)[i];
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

template <u64 N> HELPER void record(void* buffer, Launch launch, const Fault<N>& fault) {
    Status* const to = status(buffer);
    store_relaxed(&to->failed_launch, launch.serial);
    to->kernel = launch.kernel;
    to->block = blockIdx.x;
    to->thread = threadIdx.x;
    to->cause = fault.cause;
#pragma unroll
    for (u64 i = 0; i < N; ++i) to->values[i] = fault.values[i];
}
