// A landmark's number, from 1, and the round that a lane is in if that landmark is a loop.
struct Step {
    u32 landmark;
    u64 round;
};

// Meetings of all the lanes of a warp that have not exited.
template <u32 DEPTH, u32 WORDS> struct Rendezvous {
    // The loops round a lane from the outside in, then its collective if it is at one, then zeros.
    typedef Step Position[DEPTH];

    u32 lanes;
    // For each landmark, a bit for each that a lane which has stopped there can still get to.
    const u32 (*ahead)[WORDS];

    // Shows each lane where the `running` ones are. Gives those that are at `mine`, or 0 if another
    // may yet come there.
    __device__ __noinline__ u32 meet(u32 running, const Position& mine) const {
        u32 together = 0;
        bool is_early = false;
        while (running != 0) {
            const u32 leader = __ffs(running) - 1;
            // To join this lane, the leader must get from its `stop` to `goal`, which is 0 if it is past.
            u32 stop = 0, goal = 0;
            bool is_same = true;
            for (const Step& own : mine) {
                const u32 landmark = __shfl_sync(lanes, own.landmark, leader);
                const u64 round = __shfl_sync(lanes, own.round, leader);
                if (landmark != 0) stop = landmark;
                if (is_same && (landmark != own.landmark || round < own.round)) goal = own.landmark;
                is_same &= landmark == own.landmark && round == own.round;
            }
            const u32 with_leader = __ballot_sync(lanes, is_same);
            if (is_same) together = with_leader;
            is_early |= ahead[stop - 1][goal / 32] >> goal % 32 & 1;
            running &= ~with_leader;
        }
        return is_early ? 0 : together;
    }

    // Comes to one meeting, so that those who wait there can go on.
    __device__ u32 attend(const Position& mine) const { return meet(__ballot_sync(lanes, true), mine); }

    // Waits for the active lanes of a statement, and gives them.
    __device__ u32 gather(const Position& mine) const {
        for (;;)
            if (const u32 active = attend(mine)) return active;
    }

    // Comes to each meeting, and holds up no lane, until all are at a block barrier.
    __device__ void retire() const {
        while (const u32 running = __ballot_sync(lanes, false)) meet(running, {});
    }
};
