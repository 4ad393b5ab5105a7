// Runs each thread of a block as a fiber, and a few blocks at once on threads of the host.
//
// A fiber runs until it must wait, so lanes are as far from lockstep as CUDA allows.

#include "threads.h"

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <set>
#include <thread>
#include <vector>

namespace emulator {
namespace {

constexpr unsigned WARP = 32, RESIDENT_BLOCKS = 3, STACK_BYTES = 1 << 20, GUARD_BYTES = 4 << 10;

enum class State { Ready, AtBarrier, AtWarpBarrier, AtBallot, AtShuffle, Exited };

struct Fiber {
    jmp_buf resume;
    std::unique_ptr<char[]> stack{new char[STACK_BYTES]};
    State state = State::Exited;
    unsigned mask = 0, source = 0;
    Word given = 0, taken = 0;
};

// Runs one block at a time.
struct Multiprocessor {
    const Kernel* kernel;
    const Word* const* arguments;
    unsigned blocks, threads, block, thread;
    // The bytes that the launch asked for, and then some that must stay junk.
    std::vector<unsigned char> dynamic_shared;
    std::deque<Fiber> fibers;
    std::set<void*> poisoned;
    jmp_buf scheduler;

    void run_block();
    void add_fiber();
    void resume(unsigned rank);
    bool release_barrier();
    bool release_lanes(unsigned rank);
};

// A fiber outlives the host thread that made it, so it must not keep this variable's address.
thread_local Multiprocessor* this_multiprocessor;
[[gnu::noipa]] Multiprocessor& here() { return *this_multiprocessor; }

// `swapcontext` would make a system call at each switch.
[[gnu::noipa]] void switch_stack(jmp_buf from, jmp_buf to) {
    if (!_setjmp(from)) _longjmp(to, 1);
}

Word wait(State state, unsigned mask = 0, Word given = 0, unsigned source = 0) {
    Fiber& fiber = here().fibers[here().thread];
    fiber.state = state, fiber.mask = mask, fiber.given = given, fiber.source = source;
    switch_stack(fiber.resume, here().scheduler);
    return fiber.taken;
}

void fiber_main() {
    for (;;) {
        wait(State::Exited);
        here().kernel->run(here().arguments);
    }
}

void Multiprocessor::add_fiber() {
    thread = fibers.size();
    ucontext_t start;
    getcontext(&start);
    start.uc_link = nullptr;
    start.uc_stack = {fibers.emplace_back().stack.get(), 0, STACK_BYTES};
    makecontext(&start, fiber_main, 0);
    if (!_setjmp(scheduler)) setcontext(&start);
}

void Multiprocessor::resume(unsigned rank) {
    thread = rank;
    switch_stack(scheduler, fibers[rank].resume);
}

bool Multiprocessor::release_barrier() {
    const auto first = fibers.begin(), last = first + threads;
    const auto is_in = [](Fiber& f) { return f.state == State::AtBarrier || f.state == State::Exited; };
    if (!std::all_of(first, last, is_in)) return false;
    for (auto fiber = first; fiber != last; ++fiber)
        if (fiber->state == State::AtBarrier) fiber->state = State::Ready;
    return true;
}

// Completes this thread's ballot, shuffle or warp barrier, if each live lane in its mask waits at the same.
bool Multiprocessor::release_lanes(unsigned rank) {
    const State state = fibers[rank].state;
    const unsigned mask = fibers[rank].mask, base = rank / WARP * WARP;
    if (state != State::AtBallot && state != State::AtShuffle && state != State::AtWarpBarrier) return false;
    if (!(mask >> rank % WARP & 1)) fail("a lane is missing from its own mask");

    unsigned present = 0, votes = 0;
    for (unsigned lane = 0; lane < WARP; ++lane) {
        if (!(mask >> lane & 1)) continue;
        if (base + lane >= threads) fail("a mask names a lane beyond the block");
        const Fiber& other = fibers[base + lane];
        if (other.state == State::Exited) {
            if (state == State::AtWarpBarrier) fail("a warp barrier names a lane that has exited");
            continue;
        }
        if (other.state != state || other.mask != mask) return false;
        present |= 1u << lane;
        votes |= unsigned(other.given != 0) << lane;
    }
    for (unsigned lane = 0; lane < WARP; ++lane) {
        if (!(present >> lane & 1)) continue;
        Fiber& fiber = fibers[base + lane];
        if (state == State::AtShuffle && !(present >> fiber.source & 1))
            fail("a shuffle reads a lane that takes no part in it");
        fiber.taken = state == State::AtBallot ? votes : fibers[base + fiber.source].given;
        fiber.state = State::Ready;
    }
    return true;
}

void Multiprocessor::run_block() {
    while (fibers.size() < threads) add_fiber();
    poisoned.clear();
    std::fill(dynamic_shared.begin(), dynamic_shared.end(), JUNK);
    for (unsigned rank = 0; rank < threads; ++rank) fibers[rank].state = State::Ready;

    for (unsigned live = threads; live > 0;) {
        bool progress = false;
        for (unsigned turn = 0; turn < threads; ++turn) {
            // Both orders, so that code which relies on either is caught.
            const unsigned rank = block % 2 ? turn : threads - 1 - turn;
            if (fibers[rank].state != State::Ready) continue;
            resume(rank);
            live -= fibers[rank].state == State::Exited;
            progress = true;
        }
        for (unsigned rank = 0; rank < threads; ++rank) progress |= release_lanes(rank);
        if (!release_barrier() && !progress) fail("the threads of a block wait for each other");
    }
    if (std::count(dynamic_shared.end() - GUARD_BYTES, dynamic_shared.end(), JUNK) != GUARD_BYTES)
        fail("a write beyond the launch's dynamic shared memory");
}

}  // namespace

void fail(const char* problem) {
    std::fprintf(stderr, "CUDA emulator: %s\n", problem);
    if (this_multiprocessor) std::fprintf(stderr, "in %s, block %u\n", here().kernel->name, here().block);
    std::abort();
}

// The driver's lock keeps this to one launch at a time.
void run_grid(const Kernel& kernel, const Word* const* arguments, Grid grid) {
    static Multiprocessor* const multiprocessors = new Multiprocessor[RESIDENT_BLOCKS];
    std::atomic<unsigned> next_block{0};
    const auto work = [&](Multiprocessor* own) {
        this_multiprocessor = own;
        own->kernel = &kernel, own->arguments = arguments, own->blocks = grid.blocks, own->threads = grid.threads;
        own->dynamic_shared.resize(grid.dynamic_shared_bytes + GUARD_BYTES);
        while ((own->block = next_block++) < grid.blocks) own->run_block();
        this_multiprocessor = nullptr;
    };
    std::vector<std::thread> helpers;
    for (unsigned i = 1; i < std::min(grid.blocks, RESIDENT_BLOCKS); ++i)
        helpers.emplace_back(work, multiprocessors + i);
    work(multiprocessors);
    for (auto& helper : helpers) helper.join();
}

Index thread_index() { return {here().thread}; }
Index block_index() { return {here().block}; }
Index block_count() { return {here().blocks}; }

void yield() { wait(State::Ready); }
void barrier() { wait(State::AtBarrier); }
void warp_barrier(unsigned mask) { wait(State::AtWarpBarrier, mask); }
unsigned ballot(unsigned mask, bool vote) { return wait(State::AtBallot, mask, vote); }

Word shuffle(unsigned mask, Word value, unsigned lane) {
    return wait(State::AtShuffle, mask, value, lane % WARP);
}

unsigned char* dynamic_shared() { return here().dynamic_shared.data(); }

void poison(void* array, Word bytes) {
    if (here().poisoned.insert(array).second) std::memset(array, JUNK, bytes);
}

}  // namespace emulator
