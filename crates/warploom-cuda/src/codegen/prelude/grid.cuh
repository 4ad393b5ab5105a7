// Device memory that no other launch uses meanwhile. It is zero before the launch, and after it.
struct Grid {
    u64 tallies;
    u64 departed;
    // The rest serve a meeting.
    u64 present;
    u64 is_roll_called;
    u64 herald;
    u64 rounds;
};

// The grid's barriers are stages 1, 2, 3, 1 and so on, and each stage has a tally. A block is counted
// in all the tallies but that of its next stage, and once it has left, in all three. So a stage is
// open when its tally has every block, and it stays so until every block has come to the next.
constexpr u64 TALLY_BITS = 21, EACH_TALLY = 1 | 1ull << TALLY_BITS | 1ull << 2 * TALLY_BITS;

HELPER u32 tally_shift(u32 stage) { return stage % 3 * TALLY_BITS; }
HELPER u64 counted_at(u32 stage) { return stage == 0 ? 0 : EACH_TALLY - (1ull << tally_shift(stage + 1)); }

struct Block {
    u32 live_threads;
    u16 leader;
    u16 stage;
};

HELPER Block& this_block() {
    __shared__ Block block;
    return block;
}

// Every thread of the block calls this first. One of them calls `prepare` before any goes on.
template <class Prepare> HELPER void enter_block(Prepare prepare) {
    if (threadIdx.x == 0) {
        this_block() = {blockDim.x, 0, 0};
        prepare();
    }
    __barrier_sync(0);
}

// Every thread that has entered calls this as it returns. Says whether it is the last of its block.
HELPER bool leave_block() {
    fence_block();
    return atomicSub(&this_block().live_threads, 1u) == 1;
}

// Waits for the block, and has one of the threads that are left call `errand` while the rest wait.
template <class Errand> HELPER void for_block(Errand errand) {
    Block& block = this_block();
    store_relaxed(&block.leader, u16(threadIdx.x));
    __barrier_sync(0);
    if (load_relaxed(&block.leader) == threadIdx.x) {
        // With the fence that the errand starts with, this acquires what returned threads wrote.
        load_relaxed(&block.live_threads);
        errand();
    }
    __barrier_sync(0);
}

// Is called by one thread for its block.
HELPER void await_grid(Grid* grid) {
    const u32 last = this_block().stage, stage = last % 3 + 1;
    this_block().stage = stage;
    fence_device();
    atomicAdd(&grid->tallies, counted_at(stage) - counted_at(last));
    while ((load_relaxed(&grid->tallies) >> tally_shift(stage)) % (1 << TALLY_BITS) != gridDim.x) {}
    fence_device();
}

// Every thread calls this last. Says whether it is the last of the grid, which has seen all writes.
HELPER bool leave_grid(Grid* grid) {
    if (!leave_block()) return false;
    fence_device();
    atomicAdd(&grid->tallies, EACH_TALLY - counted_at(this_block().stage));
    fence_device();
    if (atomicAdd(&grid->departed, 1ull) + 1 != gridDim.x) return false;
    fence_device();
    *grid = {};
    return true;
}

// A thread of a kernel with grid barriers. However it returns, it is no longer waited for.
struct GridThread {
    Grid* const grid;

    __device__ GridThread(Grid* grid) : grid(grid) { enter_block([] {}); }
    __device__ ~GridThread() { leave_grid(grid); }

    __device__ void sync_grid() const { for_block([&] { await_grid(grid); }); }
};
