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

// Runs a launch to its end.
void run_grid(const Kernel& kernel, const Word* const* arguments, unsigned blocks, unsigned threads);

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
unsigned ballot(unsigned mask, bool vote);
Word shuffle(unsigned mask, Word value, unsigned lane);

// Fills a shared array with junk, once in each block.
void poison(void* array, Word bytes);

constexpr unsigned char JUNK = 0xa5;

}  // namespace emulator
