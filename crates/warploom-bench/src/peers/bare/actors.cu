// The least that CUDA needs to answer messages or to pass a token. `actors.rs` is the host's side.
//
// A word has a value in its low half and a count in its high half. One store publishes both, so there
// are no fences.

typedef unsigned long long Word;

constexpr unsigned WARP = 32, ALL = ~0u;

__device__ Word word(unsigned count, unsigned value) { return Word(count) << 32 | value; }

// Ends a kernel that nothing comes to. It reads the clock only after many polls, so it slows no reply.
struct Patience {
    static constexpr Word NANOSECONDS = 10000000000;
    static constexpr unsigned POLLS = 1024;
    unsigned polls = 0;
    Word since = 0;

    __device__ bool is_spent() {
        if (++polls % POLLS != 0) return false;
        Word now;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        if (since == 0) since = now;
        return now > since + NANOSECONDS;
    }
};

// Says whether the word came.
__device__ bool wait_for(const volatile Word* slot, unsigned count, unsigned& value) {
    for (Patience patience; !patience.is_spent();) {
        const Word found = *slot;
        value = unsigned(found);
        if (found >> 32 == count) return true;
    }
    return false;
}

// One thread for one message.
extern "C" __global__ void answer(Word* states, Word* reply, unsigned number, unsigned message) {
    const unsigned state = mix(*states, message);
    *states = state;
    *reply = word(number + 1, state);
}

// One thread, which answers the messages from `first` to `end` one at a time.
extern "C" __global__ void echo(Word* states, const volatile Word* request, volatile Word* reply,
                                unsigned first, unsigned end) {
    unsigned state = *states, message;
    for (unsigned number = first; number != end && wait_for(request, number + 1, message); ++number) {
        state = mix(state, message);
        *reply = word(number + 1, state);
    }
    *states = state;
}

// A warp for each server, which takes up to a warp of messages across the bus at once. Each has two
// rings of `depth` words: one of requests, and then one of replies.
extern "C" __global__ void serve(Word* states, volatile Word* rings, unsigned depth, unsigned first,
                                 unsigned end) {
    volatile Word *requests = rings + 2 * depth * blockIdx.x, *replies = requests + depth;
    const unsigned lane = threadIdx.x;
    unsigned state = states[blockIdx.x];
    Patience patience;
    for (unsigned next = first; next != end;) {
        const unsigned number = next + lane;
        const Word request = requests[number % depth];
        const unsigned absent = __ballot_sync(ALL, request >> 32 != number + 1);
        const unsigned ready = absent ? __ffs(absent) - 1 : WARP;
        unsigned reply = 0;
        for (unsigned turn = 0; turn < ready; ++turn) {
            state = mix(state, __shfl_sync(ALL, unsigned(request), turn));
            if (turn == lane) reply = state;
        }
        if (lane < ready) replies[number % depth] = word(number + 1, reply);
        next += ready;
        if (ready > 0) patience = Patience();
        else if (__ballot_sync(ALL, patience.is_spent())) break;
    }
    if (lane == 0) states[blockIdx.x] = state;
}

// A block of one thread for each member of the ring. Their slots start as zeros, `stride` words apart.
extern "C" __global__ void pass(volatile Word* slots, unsigned stride, Word* result, unsigned hops) {
    volatile Word *own = slots + blockIdx.x * stride, *next = slots + (blockIdx.x + 1) % gridDim.x * stride;
    unsigned value;
    for (unsigned hop = blockIdx.x; hop < hops && wait_for(own, hop, value); hop += gridDim.x) {
        const Word token = word(hop + 1, mix(value, blockIdx.x));
        if (hop + 1 < hops) *next = token;
        else *result = token;
    }
}
