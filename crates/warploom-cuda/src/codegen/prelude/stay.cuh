// Device memory that no other launch uses meanwhile. It is zero before the launch, and after it.
struct Commons {
    u64 log_counts[2];
    u64 start;
    // The host's request, and the last period in which it was fetched.
    u64 request;
    u64 fetched;
    // A number of an idle spell, above a count of the blocks that have been idle in it.
    u64 idlers;
    u64 census;
    // That of each lull in this series.
    u64 extra_patience;
};

// Lies in the host's memory. A word for each block follows, which says that its record holds a fault.
struct Signals {
    u64 request;
    u64 is_launched;
    // The device writes the rest.
    u64 has_given_up;
    u64 has_faults;
    u64 has_ended;
};

constexpr u64 PARK = 1, ABORT = 2;

// What the host gives a resident launch. Its times, like those below, are in nanoseconds.
struct Stay {
    Commons* commons;
    Signals* signals;
    u64* records;
    // How long it runs before it heeds a request to park.
    u64 grace;
    // How long it runs while the call that launched it has not returned.
    u64 launch_patience;
};

constexpr u64 LOOK_PERIOD = 32 << 10;

// One thread's measure of the time since the launch began.
struct Stopwatch {
    u64 last_reading;
    u64 elapsed = 0;

    // The GPU's clock may be set back, which must not stop this one.
    __device__ void advance() {
        const u64 reading = wl_now();
        if (reading > last_reading) elapsed += reading - last_reading;
        last_reading = reading;
    }
};

// What the host asks for. In each period, the first thread to wonder reads across the bus for all.
HELPER u64 hear(const Stay& stay, u64 elapsed) {
    Commons& commons = *stay.commons;
    const u64 period = elapsed / LOOK_PERIOD + 1, known = load_relaxed(&commons.request);
    if (atomicExch(&commons.fetched, period) == period) return known;
    u64 request = load_relaxed(&stay.signals->request);
    if (elapsed > stay.launch_patience && !load_relaxed(&stay.signals->is_launched)) {
        store_relaxed(&stay.signals->has_given_up, 1ull);
        request = ABORT;
    }
    if (request <= known) return known;
    atomicMax(&commons.request, request);
    return request;
}
