// What a compiled kernel, the driver and the scheduler of threads know of each other.
#pragma once

namespace emulator {

using Word = unsigned long long;

constexpr unsigned WARP = 32, MAX_THREADS = 1024, MAX_BLOCK_DEPTH = 64;

// A module exports a `Kernel` for each entry point, under this prefix and the entry's name.
constexpr char KERNEL_PREFIX[] = "emulated_kernel_";

// Starts the name of a kernel that stays on the device until the host has it leave.
constexpr char RESIDENT_PREFIX[] = "resident_warploom";

// Starts the line of "PTX" that holds a module, as two letters from `a` to `p` for each byte.
constexpr char PTX_PAYLOAD[] = "// emulated module: ";

struct Parameter {
    unsigned bytes, alignment;
};

struct Kernel {
    const char* name;
    unsigned max_threads;
    unsigned parameter_count;
    const Parameter* parameters;
    void (*run)(const void* const* arguments);

    bool is_resident() const { return !__builtin_strncmp(name, RESIDENT_PREFIX, sizeof RESIDENT_PREFIX - 1); }

    // Where a parameter is when they are all packed in one buffer.
    unsigned offset_of(unsigned index) const {
        const unsigned end = index ? offset_of(index - 1) + parameters[index - 1].bytes : 0;
        return (end + parameters[index].alignment - 1) & -parameters[index].alignment;
    }
};

// Reports a broken rule and ends the process.
[[noreturn]] void fail(const char* problem);

struct Index {
    unsigned x, y, z;

    Word product() const { return Word(x) * y * z; }
};

struct Grid {
    Index blocks, threads;
    unsigned dynamic_shared_bytes;
};

enum class Concurrency : bool { Independent, Cooperative };

struct Conditions;

struct Job {
    const Kernel* kernel;
    const void* const* arguments;
    Grid grid;
    Concurrency concurrency;
    // Null outside a graph.
    Conditions* conditions;
    // The numbers of the multiprocessors that its blocks take in turn.
    const unsigned* multiprocessors;
    unsigned multiprocessor_count;
};

// Runs a launch to its end, or until any kernel traps. Several may run at once.
void run_grid(const Job& job);

// Once true, it stays so.
bool has_trapped();

// The rest is for a kernel's thread to call.

const Job& this_job();
Index thread_index();
Index block_index();

// PTX's special registers of these names.
unsigned smid();
Word globaltimer();

[[noreturn]] void trap();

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
