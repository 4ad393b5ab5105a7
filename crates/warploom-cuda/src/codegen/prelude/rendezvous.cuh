// A statement's number if `if` arms are counted first and if `else` arms are, and a loop's round.
struct Step {
    u32 by_if, by_else;
    u64 round;
};

enum class Order { same, before, other };

// Of two statements in the two arms of one `if`, neither comes before the other in both counts.
HELPER Order compare(Step a, Step b) {
    if (a.by_if != b.by_if) return a.by_if < b.by_if && a.by_else < b.by_else ? Order::before : Order::other;
    return a.round == b.round ? Order::same : a.round < b.round ? Order::before : Order::other;
}

// Meetings of all the lanes of a warp that have not exited.
template <u32 DEPTH> struct Rendezvous {
    // The loops round a lane from the outside in, then its statement, then zeros.
    typedef Step Position[DEPTH];

    u32 lanes;

    // Shows each lane where the `running` ones are. Gives those that are at `mine`, or 0 if another
    // may yet come there.
    __device__ __noinline__ u32 meet(u32 running, const Position& mine) const {
        u32 together = 0;
        bool is_early = false;
        while (running != 0) {
            const u32 leader = __ffs(running) - 1;
            Order order = Order::same;
            for (const Step& step : mine) {
                const u32 by_if = __shfl_sync(lanes, step.by_if, leader);
                const u32 by_else = __shfl_sync(lanes, step.by_else, leader);
                const u64 round = __shfl_sync(lanes, step.round, leader);
                if (order == Order::same) order = compare({by_if, by_else, round}, step);
            }
            const u32 with_leader = __ballot_sync(lanes, order == Order::same);
            if (order == Order::same) together = with_leader;
            is_early |= order == Order::before;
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
