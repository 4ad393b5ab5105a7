extern "C" __device__ void cudaGraphSetConditional(u64 condition, u32 holds);

// What `open` leaves for the other members, whose `graph_run` points at it.
struct Opening {
    Run run;
    // That of `open` alone, so it is final before the root begins, and the root's threads agree on it.
    u64 claim;
};

// Whether `open` has run with no fault.
HELPER bool is_open(const Launch& launch) {
    const Opening* const opening = (const Opening*)launch.graph_run;
    return !is_skipped(launch) && opening->claim != opening->run.serial;
}

// A thread of `steer`. However they return, the last to do so decides whether there is another wave.
struct SteeringThread {
    const Launch& launch;
    const u64 condition;
    const u64* const more;

    __device__ SteeringThread(const Launch& launch, u64 condition, const u64* more)
        : launch(launch), condition(condition), more(more) {
        enter_block([] {});
    }

    __device__ ~SteeringThread() {
        if (!leave_block()) return;
        fence_block();
        cudaGraphSetConditional(condition, !must_stop() && load_relaxed(more) != 0);
    }

    __device__ bool must_stop() const { return !is_open(launch) || has_failed(launch); }
};
