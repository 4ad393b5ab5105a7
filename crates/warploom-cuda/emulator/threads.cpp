// Runs each thread of a block as a fiber, and a few blocks at once on threads of the host.
//
// A fiber runs until it must wait, so lanes are as far from lockstep as CUDA allows.

#include "threads.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

namespace emulator {
namespace {

constexpr unsigned RESIDENT_BLOCKS = 3, GUARD_BYTES = 4 << 10;

// The odd page keeps the tops of the stacks in different sets of the cache.
constexpr size_t STACK_BYTES = (1 << 20) + (4 << 10);

// A block may be spinning on one that has no core, so it gives up its own after this much effort.
// A pass costs some, and each thread in it one more.
constexpr unsigned RESIDENT_PATIENCE = 1 << 10, COOPERATIVE_PATIENCE = 2 << 10, INDEPENDENT_PATIENCE = 32 << 10;
constexpr unsigned PASS_EFFORT = 32;

unsigned patience_of(const Job& job) {
    if (job.kernel->is_resident()) return RESIDENT_PATIENCE;
    return job.concurrency == Concurrency::Cooperative ? COOPERATIVE_PATIENCE : INDEPENDENT_PATIENCE;
}

std::atomic<bool> trapped;

enum class State { Ready, AtBarrier, AtWarpBarrier, AtBallot, AtShuffle, Exited };

struct Fiber {
    jmp_buf resume;
    State state = State::Exited;
    unsigned mask = 0, source = 0;
    Word given = 0, taken = 0;
};

// Runs one block at a time.
struct Multiprocessor {
    const Job* job;
    Word block;
    unsigned threads, thread;
    // The bytes that the launch asked for, and then some that must stay junk.
    std::vector<unsigned char> dynamic_shared;
    std::deque<Fiber> fibers;
    char* stacks = nullptr;
    std::vector<unsigned> ready;
    std::set<void*> poisoned;
    jmp_buf scheduler;

    void run_block();
    void find_ready();
    void add_fiber();
    void resume(unsigned rank);
    void release_barrier();
    void release_lanes(unsigned rank);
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
        here().job->kernel->run(here().job->arguments);
    }
}

void Multiprocessor::add_fiber() {
    constexpr int LAZY_STACK = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    if (!stacks) stacks = (char*)mmap(nullptr, MAX_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE, LAZY_STACK, -1, 0);
    if (stacks == MAP_FAILED) fail("there is no room for the stacks of a block");
    thread = fibers.size();
    fibers.emplace_back();
    ucontext_t start;
    getcontext(&start);
    start.uc_link = nullptr;
    start.uc_stack = {stacks + thread * STACK_BYTES, 0, STACK_BYTES};
    makecontext(&start, fiber_main, 0);
    if (!_setjmp(scheduler)) setcontext(&start);
}

void Multiprocessor::resume(unsigned rank) {
    thread = rank;
    switch_stack(scheduler, fibers[rank].resume);
}

void Multiprocessor::release_barrier() {
    const auto first = fibers.begin(), last = first + threads;
    const auto is_in = [](Fiber& f) { return f.state == State::AtBarrier || f.state == State::Exited; };
    if (!std::all_of(first, last, is_in)) return;
    for (auto fiber = first; fiber != last; ++fiber)
        if (fiber->state == State::AtBarrier) fiber->state = State::Ready;
}

// Completes this thread's ballot, shuffle or warp barrier, if each live lane in its mask waits at the same.
void Multiprocessor::release_lanes(unsigned rank) {
    const State state = fibers[rank].state;
    const unsigned mask = fibers[rank].mask, base = rank / WARP * WARP;
    if (state != State::AtBallot && state != State::AtShuffle && state != State::AtWarpBarrier) return;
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
        if (other.state != state || other.mask != mask) return;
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
}

void Multiprocessor::find_ready() {
    ready.clear();
    for (unsigned turn = 0; turn < threads; ++turn) {
        // Both orders, so that code which relies on either is caught.
        const unsigned rank = block % 2 ? turn : threads - 1 - turn;
        if (fibers[rank].state == State::Ready) ready.push_back(rank);
    }
}

void Multiprocessor::run_block() {
    while (fibers.size() < threads) add_fiber();
    poisoned.clear();
    std::fill(dynamic_shared.begin(), dynamic_shared.end(), JUNK);
    for (unsigned rank = 0; rank < threads; ++rank) fibers[rank].state = State::Ready;

    find_ready();

    const unsigned patience = patience_of(*job);
    for (unsigned live = threads, effort = 0; live > 0;) {
        if (ready.empty()) fail("the threads of a block wait for each other");
        bool any_stopped = false;
        for (unsigned rank : ready) {
            resume(rank);
            if (trapped) return;
            live -= fibers[rank].state == State::Exited;
            any_stopped |= fibers[rank].state != State::Ready;
        }
        if ((effort += PASS_EFFORT + ready.size()) >= patience) effort = 0, std::this_thread::yield();
        if (!any_stopped) continue;
        for (unsigned rank = 0; rank < threads; ++rank) release_lanes(rank);
        release_barrier();
        find_ready();
    }
    if (std::count(dynamic_shared.end() - GUARD_BYTES, dynamic_shared.end(), JUNK) != GUARD_BYTES)
        fail("a write beyond the launch's dynamic shared memory");
}

// Multiprocessors are kept for reuse, as their fibers are costly to make.
std::mutex idle_lock;
auto& idle = *new std::vector<std::unique_ptr<Multiprocessor>>;

std::unique_ptr<Multiprocessor> take_multiprocessor() {
    std::lock_guard guard(idle_lock);
    if (idle.empty()) return std::make_unique<Multiprocessor>();
    auto taken = std::move(idle.back());
    idle.pop_back();
    return taken;
}

void run_blocks(const Job& job, std::atomic<Word>& next_block) {
    auto own = take_multiprocessor();
    this_multiprocessor = own.get();
    own->job = &job, own->threads = job.grid.threads.product();
    own->dynamic_shared.resize(job.grid.dynamic_shared_bytes + GUARD_BYTES);
    while (!trapped && (own->block = next_block++) < job.grid.blocks.product()) own->run_block();
    this_multiprocessor = nullptr;
    // A trap leaves fibers in the middle of their kernel.
    if (trapped) return;
    std::lock_guard guard(idle_lock);
    idle.push_back(std::move(own));
}

Index index_of(Word rank, Index size) {
    return {unsigned(rank % size.x), unsigned(rank / size.x % size.y), unsigned(rank / size.x / size.y)};
}

}  // namespace

void fail(const char* problem) {
    std::fprintf(stderr, "CUDA emulator: %s\n", problem);
    if (this_multiprocessor) std::fprintf(stderr, "in %s, block %llu\n", this_job().kernel->name, here().block);
    std::abort();
}

void run_grid(const Job& job) {
    Word at_once = job.grid.blocks.product();
    if (job.concurrency == Concurrency::Independent) at_once = std::min<Word>(at_once, RESIDENT_BLOCKS);
    std::atomic<Word> next_block{0};
    std::vector<std::thread> helpers;
    while (helpers.size() + 1 < at_once) helpers.emplace_back([&] { run_blocks(job, next_block); });
    run_blocks(job, next_block);
    for (auto& helper : helpers) helper.join();
}

bool has_trapped() { return trapped; }

const Job& this_job() { return *here().job; }
Index thread_index() { return index_of(here().thread, this_job().grid.threads); }
Index block_index() { return index_of(here().block, this_job().grid.blocks); }

unsigned smid() { return this_job().multiprocessors[here().block % this_job().multiprocessor_count]; }

Word globaltimer() {
    constexpr Word STEP = 32;
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() / STEP * STEP;
}

void trap() {
    trapped = true;
    _longjmp(here().scheduler, 1);
}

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
