// The grid barrier of cooperative groups, in the kernel of `benchmarks/grid_sync.rs`. The inputs are
// the cells, the threads of a block, and the barriers of a step. A request is a number of barriers.

#include <cooperative_groups.h>

#include "device.cuh"

__global__ void relay(unsigned steps, unsigned barriers, unsigned* cells) {
    const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    const unsigned block = blockIdx.x, blocks = gridDim.x, next = (block + 1) % blocks;
    for (unsigned step = 0; step < steps; ++step) {
        const unsigned from = step % 2 * blocks;
        if (threadIdx.x == 0) cells[blocks - from + block] = mix(cells[from + next], step);
        for (unsigned barrier = 0; barrier < barriers; ++barrier) grid.sync();
    }
}

void grid_sync() {
    Buffer<unsigned> cells(receive<unsigned>());
    const unsigned blocks = cells.length / 2, threads = receive_one<unsigned>();
    unsigned barriers = receive_one<unsigned>();
    serve([&](unsigned all_barriers) {
        unsigned steps = all_barriers / barriers;
        void* arguments[] = {&steps, &barriers, &cells.values};
        check(cudaLaunchCooperativeKernel((const void*)relay, blocks, threads, arguments));
        finish(nullptr);
    });
    send(cells.read());
}

int main(int argc, char** argv) { return run_one_of(argc, argv, {{"grid_sync", grid_sync}}); }
