// What one launch tells the others. It lies in the host's memory.
struct Seat {
    u64 answer;
    // The barriers across places that it has come to.
    u64 rounds;
};

constexpr u64 ABSENT = 0, PRESENT = 1, AYE = 2, NO = 3, GONE = ~0ull;
constexpr u64 ROLL_CALL = ~1ull, ABANDONED = 3;

struct Meeting {
    // Null if the launch has no seat.
    Seat* seats;
    u64* has_failed;
    u64 size;
    u64 rank;
    // The blocks that must be running for the launch to be present.
    u64 quorum;
    u64 patience_ms;
};

// A thread of a kernel that may wait for other places.
struct MeetingThread {
    const Launch& launch;
    Grid* const grid;
    const Meeting& meeting;

    __device__ MeetingThread(const Launch& launch, Grid* grid, const Meeting& meeting)
        : launch(launch), grid(grid), meeting(meeting) {
        enter_block([&] {
            if (meeting.seats) await_roll_call();
        });
    }

    __device__ ~MeetingThread() {
        if (!leave_grid(grid) || !meeting.seats) return;
        fence_system();
        store_relaxed(&meeting.seats[meeting.rank].rounds, GONE);
    }

    __device__ bool must_stop() const { return meeting.seats && has_failed(launch); }

    // Looks across the bus too.
    __device__ bool has_any_failed() const {
        if (meeting.seats && load_relaxed(meeting.has_failed)) abandon();
        return has_failed(launch);
    }

    __device__ void tell_of_failure() const {
        if (meeting.seats) store_relaxed(meeting.has_failed, 1ull);
    }

    __device__ void sync_grid() const { for_block([&] { await_grid(grid); }); }

    __device__ void sync_places() const {
        for_block([&] {
            if (meeting.seats) {
                store_relaxed(&grid->herald, u64(blockIdx.x));
                await_grid(grid);
                if (load_relaxed(&grid->herald) == blockIdx.x) await_places();
            }
            await_grid(grid);
        });
    }

private:
    // Spoils the launch with no fault of its own, unless it has one.
    __device__ void abandon() const {
        const Run run = run_of(launch);
        if (atomicExch(launch.claim, run.serial) != run.serial) spoil(launch.alarm, run, launch.step, ABANDONED);
    }

    // Is called by one thread for its grid.
    __device__ void await_places() const {
        const u64 round = ++grid->rounds;
        fence_system();
        store_relaxed(&meeting.seats[meeting.rank].rounds, round);
        for (u64 rank = 0; rank < meeting.size; ++rank)
            while (rank != meeting.rank && load_relaxed(&meeting.seats[rank].rounds) < round) {}
        fence_system();
        has_any_failed();
    }

    // Is called by one thread for its block. The first block to come answers for the grid.
    __device__ void await_roll_call() const {
        if (atomicAdd(&grid->present, 1ull) == 0) {
            if (!vote() || !is_unanimous()) abandon();
            fence_device();
            store_relaxed(&grid->is_roll_called, 1ull);
        }
        while (!load_relaxed(&grid->is_roll_called)) __nanosleep(200);
        fence_device();
    }

    __device__ bool vote() const {
        const u64 start = wl_now();
        u64* const own = &meeting.seats[meeting.rank].answer;
        bool is_aye = true;
        while (is_aye && load_relaxed(&grid->present) < meeting.quorum) is_aye = wait_a_little(start);
        if (is_aye) store_relaxed(own, PRESENT);
        while (is_aye && count(ABSENT) != 0) is_aye = count(NO) == 0 && wait_a_little(start);
        store_relaxed(own, is_aye ? AYE : NO);
        return is_aye;
    }

    // Says whether there is still time, and records the fault if not.
    __device__ bool wait_a_little(u64 start) const {
        __nanosleep(200);
        // The clock may be set back, which must not end the wait.
        if (i64(wl_now() - start) <= i64(meeting.patience_ms * 1000000)) return true;
        record_fault(launch, Fault<1>{ROLL_CALL, {meeting.patience_ms}});
        return false;
    }

    // Each has voted or been seen to run, so all the votes come before long.
    __device__ bool is_unanimous() const {
        while (count(PRESENT) != 0) __nanosleep(200);
        return count(AYE) == meeting.size;
    }

    __device__ u64 count(u64 answer) const {
        u64 seats = 0;
#pragma unroll 1
        for (u64 rank = 0; rank < meeting.size; ++rank) seats += load_relaxed(&meeting.seats[rank].answer) == answer;
        return seats;
    }
};
