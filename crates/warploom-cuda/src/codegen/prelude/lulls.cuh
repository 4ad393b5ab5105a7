constexpr u64 IDLE_SPELL = 200000, LEASE = 20000000, LULL_PATIENCE = 100000;

constexpr u32 SETBACKS_IN_A_SERIES = 3;

// One word, to which a block adds `DOZER` or `LEAVER`.
struct Census {
    u16 dozers;
    u16 leavers;
    // The most dozers in an earlier lull of this series, and the lulls since then.
    u16 record;
    u8 setbacks;
    u8 lull;

    __device__ bool is_new_series() const { return record == 0; }

    __device__ Census called_off() const {
        const u8 next = lull + 1;
        if (dozers > record) return {0, leavers, dozers, 0, next};
        if (setbacks + 1 < SETBACKS_IN_A_SERIES) return {0, leavers, record, u8(setbacks + 1), next};
        return {0, leavers, 0, 0, next};
    }
};

constexpr u64 DOZER = 1, LEAVER = 1 << 16;

HELPER Census read_census(const Stay& stay) { return bitcast<Census>(load_relaxed(&stay.commons->census)); }

// Gives the census as it was.
HELPER Census count_as(const Stay& stay, u64 unit) { return bitcast<Census>(atomicAdd(&stay.commons->census, unit)); }

enum class CycleEnd : u64 { idle, worked, unfinished };

// Decides for one block, between its cycles, whether the launch has ended.
struct Pacer {
    const Stay& stay;
    u64 next_look = 0;
    u64 next_idle_report = IDLE_SPELL;
    // When the launch should have ended, and whether that is because the host asked.
    u64 due = LEASE;
    bool is_asked = false;
    u64 next_lull = LEASE;

    // Between looks this touches no memory but `began`, which is when the cycle did.
    __device__ bool goes_on(Stopwatch& time, CycleEnd end, const u64& began) {
        const u64 now = time.elapsed;
        const bool looks = now >= next_look;
        if (end != CycleEnd::idle) next_idle_report = now + IDLE_SPELL;
        bool dozes = false;
        if (looks) {
            next_look = now + LOOK_PERIOD;
            const Census census = read_census(stay);
            const u64 request = hear(stay, now);
            if (request == ABORT) return false;
            if (request == PARK && !is_asked && now >= stay.grace) {
                is_asked = true;
                due = next_lull = began;
            }
            dozes = census.dozers != 0 || (now >= next_idle_report && is_last_to_idle(now, census));
        }
        // A block that has been woken may take several idle cycles to find what another waits for.
        dozes |= now >= next_lull && (looks || end == CycleEnd::worked);
        return !dozes || end == CycleEnd::unfinished || wakes(time);
    }

private:
    // Each spell has a count of its own, so a block that finds work has nothing to take back.
    __device__ bool is_last_to_idle(u64 now, Census census) {
        constexpr u64 SPELL = 1 << 16;
        const u64 spell = now / IDLE_SPELL;
        next_idle_report = (spell + 1) * IDLE_SPELL;
        atomicMax(&stay.commons->idlers, spell * SPELL);
        return atomicAdd(&stay.commons->idlers, 1ull) % SPELL + 1 + census.leavers >= gridDim.x;
    }

    __device__ u64 overdue(u64 now) const { return now > due ? now - due : 0; }

    // Dozes until the launch ends or the lull is called off, and says whether it was the latter.
    __device__ bool wakes(Stopwatch& time) {
        Commons& commons = *stay.commons;
        const u64 since = time.elapsed;
        const Census joined = count_as(stay, DOZER);
        if (joined.is_new_series() && joined.dozers == 0)
            store_relaxed(&commons.extra_patience, overdue(since) / (is_asked ? 4 : 32));
        Census seen;
        for (; (seen = read_census(stay)).lull == joined.lull; __nanosleep(500)) {
            time.advance();
            if (seen.dozers + seen.leavers >= gridDim.x || hear(stay, time.elapsed) == ABORT) return false;
            if (time.elapsed - since > LULL_PATIENCE + load_relaxed(&commons.extra_patience))
                atomicCAS(&commons.census, bitcast<u64>(seen), bitcast<u64>(seen.called_off()));
        }
        time.advance();
        const u64 now = time.elapsed;
        next_look = now + LOOK_PERIOD;
        if (now > due) next_lull = seen.is_new_series() ? now + overdue(now) : now;
        return true;
    }
};
