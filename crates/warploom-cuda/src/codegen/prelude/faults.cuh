struct Ledger;

// What differs from one run of a graph to the next. Any other launch is a run of its own.
struct Run {
    u64 serial;
    u64 oldest_guard;
    Ledger* ledger;
    u64* log_counts;
    u64* log_lines;
};

struct Guard {
    u64 step;
    // Null if the step is spoilt for certain.
    const u64* mark;
};

// Lies in the host's memory. A mark for each step follows it, and then their records.
struct Ledger {
    Run run;
    Ledger* next;
    const Guard* guards;
    u64 guard_count;
    u64 is_spoilt;
    u64 rounds;
};

constexpr u64 SKIPPED = 1, FAILED = 2;

struct Launch {
    u64* alarm;
    u64* claim;
    // Null outside a graph.
    const Run* graph_run;
    Run own_run;
    // How far each guard's mark is from the run's ledger, in bytes.
    const u64* guards;
    u64 guard_count;
    u64 step;
    // How far the step's record is from the first mark, in words.
    u64 record;
};

// It has room for what this kernel's checks show, and no more.
template <u64 N> struct Fault {
    u64 cause;
    u64 values[N];
};

constexpr u64 SPLIT_BARRIER = ~0ull;

// Starts the way out of a failed check. Without it, the compiler fills in the fault before each test.
HELPER void rarely() { asm volatile("" ::: "memory"); }

HELPER Run run_of(const Launch& launch) {
    Run run = launch.own_run;
    if (launch.graph_run) run = *launch.graph_run;
    return run;
}

HELPER u64* marks(const Run& run) { return (u64*)(run.ledger + 1); }

HELPER void spoil(u64* alarm, const Run& run, u64 step, u64 mark) {
    store_relaxed(marks(run) + step, mark);
    store_relaxed(&run.ledger->is_spoilt, 1ull);
    atomicMax(alarm, run.serial);
}

// The loads are plain, so that the SM's cache serves them: whatever is written meanwhile, the
// answer is the same for every thread.
HELPER bool is_skipped(const Launch& launch) {
    const Run run = run_of(launch);
    if (*launch.alarm < run.oldest_guard) return false;
    bool skips = marks(run)[launch.step] == SKIPPED;
#pragma unroll 1
    for (u64 i = 0; i < launch.guard_count; ++i) skips |= *(const u64*)(u64(run.ledger) + launch.guards[i]) != 0;
    if (skips && blockIdx.x == 0 && threadIdx.x == 0) spoil(launch.alarm, run, launch.step, SKIPPED);
    return skips;
}

HELPER bool has_failed(const Launch& launch) { return load_relaxed(launch.claim) == run_of(launch).serial; }

template <u64 N> HELPER void write_record(u64* record, const Fault<N>& fault, u64 member, u64 block) {
    record[0] = fault.cause;
    record[1] = block;
    record[2] = member << 32 | threadIdx.x;
#pragma unroll
    for (u64 i = 0; i < N; ++i) record[3 + i] = fault.values[i];
}

template <u64 N>
HELPER void record_fault(const Launch& launch, const Fault<N>& fault, u64 member = 0, u64 block = blockIdx.x) {
    const Run run = run_of(launch);
    if (atomicExch(launch.claim, run.serial) == run.serial) return;
    write_record(marks(run) + launch.record, fault, member, block);
    spoil(launch.alarm, run, launch.step, FAILED);
}
