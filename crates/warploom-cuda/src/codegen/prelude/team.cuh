struct Team {
    // The number of the last barrier to which a thread came within its turn, by that number's parity.
    // A byte is not written again until all have read it, as another barrier lies between. One that
    // matches by chance does so for all, and costs only a barrier more.
    u8 announced[2];
    u8 has_any_left;
};

HELPER Team& this_team() {
    __shared__ Team team;
    return team;
}

// A thread of a block whose threads take each turn together.
struct Teammate {
    u8 barriers = 0;

    __device__ Teammate() {
        if (threadIdx.x == 0) this_team() = {};
        __barrier_sync(0);
    }

    __device__ ~Teammate() { store_relaxed(&this_team().has_any_left, u8(1)); }

    // Comes before each barrier within a turn.
    __device__ void announce() {
        ++barriers;
        store_relaxed(&this_team().announced[barriers % 2], barriers);
    }

    // Comes to one barrier after the end of its turn, and says whether another thread is still in it.
    __device__ bool sit_out() {
        ++barriers;
        __barrier_sync(0);
        return load_relaxed(&this_team().announced[barriers % 2]) == barriers;
    }

    // If so there has been a fault, and another turn would lack threads.
    __device__ bool has_any_left() const { return load_relaxed(&this_team().has_any_left); }
};
