extern "C" __global__ void warploom_begin_run(u64* alarm, GraphState* state) { begin(alarm, state); }

extern "C" __global__ void warploom_relay(const Launch launch) { is_skipped(launch); }

extern "C" __global__ void warploom_spoil(const Launch launch) {
    spoil(launch.alarm, run_of(launch), launch.step, SKIPPED);
}

extern "C" __global__ void warploom_roll_call(const Launch launch, Grid* grid, const Meeting meeting) {
    if (is_skipped(launch)) return;
    const MeetingThread thread(launch, grid, meeting);
}
