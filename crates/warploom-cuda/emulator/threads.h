// What a compiled kernel, the driver and the scheduler of threads know of each other.
#pragma once

namespace emulator {

using Word = unsigned long long;

// Each compiled kernel exports one of these, as `emulated_kernel`.
struct Kernel {
    const char* name;
    unsigned max_threads;
    unsigned argument_count;
    const unsigned* argument_sizes;
    void (*run)(const Word* const* arguments);
};

// Reports a broken rule and ends the process.
[[noreturn]] void fail(const char* problem);

struct Grid {
    unsigned blocks, threads, dynamic_shared_bytes;
};

// Runs a launch to its end.
void run_grid(const Kernel& kernel, const Word* const* arguments, Grid grid);

// The rest is for a kernel's thread to call.

struct Index {
    unsigned x;
};

Index thread_index();
Index block_index();
Index block_count();

// Lets the block's other threads run.
void yield();
void barrier();
void warp_barrier(unsigned mask);
unsigned ballot(unsigned mask, bool vote);
Word shuffle(unsigned mask, Word value, unsigned lane);

// Fills a shared array with junk, once in each block.
void poison(void* array, Word bytes);

// Starts as junk in each block.
unsigned char* dynamic_shared();

constexpr unsigned char JUNK = 0xa5;
constexpr unsigned SHARED_BYTES = 48 << 10, OPT_IN_SHARED_BYTES = 227 << 10;

}  // namespace emulator
