// Nested launches through CUDA's device runtime. `nested.rs` builds this and talks to it.
//
//     nested GPU children|depth COUNT
//
// Each line of input is a number of runs, and an empty line answers it once they have ended. When the
// input ends, the cells that the kernels added to are written as bytes.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr unsigned CHILD_THREADS = 64, ROOT_THREADS = 256;

__global__ void stamp(unsigned* row, unsigned number) { row[threadIdx.x] += number + threadIdx.x; }

// In its block's own stream, each child would wait for the one before.
__global__ void fan_out(unsigned* cells, unsigned children) {
    const unsigned number = blockIdx.x * blockDim.x + threadIdx.x;
    if (number < children)
        stamp<<<1, CHILD_THREADS, 0, cudaStreamFireAndForget>>>(cells + number * CHILD_THREADS, number);
}

__global__ void descend(unsigned* cells, unsigned level, unsigned depth) {
    cells[level] += level + 1;
    if (level < depth) descend<<<1, 1, 0, cudaStreamFireAndForget>>>(cells, level + 1, depth);
}

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
    if (argc != 4) return EXIT_FAILURE;
    const bool is_chain = std::strcmp(argv[2], "depth") == 0;
    const unsigned count = std::atoi(argv[3]);
    std::vector<unsigned> result(is_chain ? count + 1 : count * CHILD_THREADS);
    const size_t bytes = result.size() * sizeof(unsigned);

    unsigned* cells;
    check(cudaSetDevice(std::atoi(argv[1])));
    // By default only 2,048 launches may be pending.
    if (!is_chain) check(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, count + 2048));
    check(cudaMalloc(&cells, bytes));
    check(cudaMemset(cells, 0, bytes));

    for (unsigned runs; std::scanf("%u", &runs) == 1;) {
        while (runs-- > 0) {
            if (is_chain) descend<<<1, 1>>>(cells, 0, count);
            else fan_out<<<(count + ROOT_THREADS - 1) / ROOT_THREADS, ROOT_THREADS>>>(cells, count);
            check(cudaGetLastError());
            check(cudaDeviceSynchronize());
        }
        std::putchar('\n');
        std::fflush(stdout);
    }
    check(cudaMemcpy(result.data(), cells, bytes, cudaMemcpyDeviceToHost));
    std::fwrite(result.data(), 1, bytes, stdout);
}
