// The bits of a block's state, above the count of its threads that have not exited.
constexpr u32 STOPPING = 1 << 16, FAULTED = 1 << 17;

HELPER u32* block_state() {
    __shared__ u32 state;
    return &state;
}

// A thread of a resident kernel. None exits until its block is stopping.
struct ResidentThread {
    const Launch& launch;
    const Stay& stay;
    u64& cycle_began;
    const u64& cycle_end;
    Stopwatch time;
    u64 next_poll = LOOK_PERIOD;
    // Only thread 0 uses it.
    Pacer pacer;

    __device__ ResidentThread(const Launch& launch, const Stay& stay, u64& cycle_began, const u64& cycle_end)
        : launch(launch), stay(stay), cycle_began(cycle_began), cycle_end(cycle_end), pacer{stay} {
        if (threadIdx.x == 0) {
            *block_state() = blockDim.x;
            atomicCAS(&stay.commons->start, 0ull, wl_now());
        }
        __barrier_sync(0);
        time.last_reading = load_relaxed(&stay.commons->start);
        time.advance();
        if (threadIdx.x == 0) cycle_began = time.elapsed;
        __barrier_sync(0);
    }

    __device__ ~ResidentThread() {
        fence_block();
        const u32 state = atomicSub(block_state(), 1u);
        if (state % STOPPING != 1) return;
        fence_system();
        if (state & FAULTED) {
            store_relaxed((u64*)(stay.signals + 1) + blockIdx.x, 1ull);
            store_relaxed(&stay.signals->has_faults, 1ull);
            fence_system();
        }
        if (count_as(stay, LEAVER).leavers + 1 == gridDim.x) end_launch();
    }

    __device__ bool is_stopping() const { return load_relaxed(block_state()) & STOPPING; }

    // Is for a loop, which the host may want to abort.
    __device__ bool must_stop() {
        time.advance();
        if (time.elapsed >= next_poll) {
            next_poll = time.elapsed + LOOK_PERIOD;
            if (hear(stay, time.elapsed) == ABORT) stop();
        }
        return is_stopping();
    }

    // Comes once the whole block has ended a cycle, and says whether there is another.
    __device__ bool begin_cycle() {
        if (threadIdx.x == 0 && !is_stopping()) {
            time.advance();
            if (!pacer.goes_on(time, CycleEnd(cycle_end), cycle_began)) stop();
            cycle_began = time.elapsed;
        }
        __barrier_sync(0);
        return !is_stopping();
    }

    // What goes wrong in a block that is already stopping follows from that, and is no fault.
    template <u64 N> __device__ void fail(const Fault<N>& fault) const {
        if (!stop()) return;
        write_record(stay.records + blockIdx.x * (3 + N), fault, 0, blockIdx.x);
        atomicOr(block_state(), FAULTED);
    }

private:
    // Says whether this is news.
    __device__ bool stop() const { return !(atomicOr(block_state(), STOPPING) & STOPPING); }

    // Is called by the last thread of the last block.
    __device__ void end_launch() const {
        fence_system();
        if (u64* const lines = launch.own_run.log_lines) {
            lines[-2] = stay.commons->log_counts[0];
            lines[-1] = stay.commons->log_counts[1];
        }
        *stay.commons = {};
        fence_system();
        store_relaxed(&stay.signals->has_ended, 1ull);
    }
};
