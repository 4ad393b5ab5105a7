// A graph's words of device memory. The words of each step follow.
struct GraphState {
    Run run;
    Ledger* next;
    u64 rounds;
};

// Moves on to the next run, and marks the steps that outside guards spoil. Says whether there are any.
HELPER bool begin(u64* alarm, GraphState* state) {
    const Ledger ledger = *state->next;
    state->run = ledger.run;
    state->next = ledger.next;
    state->rounds = 0;
    // From here on, only marks of this run are guards.
    state->run.oldest_guard = ledger.run.serial;
    if (load_relaxed(alarm) < ledger.run.oldest_guard) return false;

    bool spoils = false;
    for (u64 i = 0; i < ledger.guard_count; ++i) {
        const Guard guard = ledger.guards[i];
        if (guard.mark && *guard.mark == 0) continue;
        spoil(alarm, ledger.run, guard.step, SKIPPED);
        spoils = true;
    }
    return spoils;
}
