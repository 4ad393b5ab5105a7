// Nested launches through CUDA's device runtime. The input is a count, and the result is the cells
// that the kernels added to.

#include "device.cuh"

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

template <typename Launch>
void serve_with_a_wait_for_each(Launch launch) {
    serve([&](unsigned runs) {
        while (runs-- > 0) {
            launch();
            check(cudaGetLastError());
            check(cudaDeviceSynchronize());
        }
    });
}

void children() {
    const unsigned count = receive_one<unsigned>(), blocks = (count + ROOT_THREADS - 1) / ROOT_THREADS;
    // By default only 2,048 launches may be pending.
    check(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, count + 2048));
    const auto cells = Buffer<unsigned>::zeros(count * CHILD_THREADS);
    serve_with_a_wait_for_each([&] { fan_out<<<blocks, ROOT_THREADS>>>(cells.values, count); });
    send(cells.read());
}

void depth() {
    const unsigned count = receive_one<unsigned>();
    const auto cells = Buffer<unsigned>::zeros(count + 1);
    serve_with_a_wait_for_each([&] { descend<<<1, 1>>>(cells.values, 0, count); });
    send(cells.read());
}

int main(int argc, char** argv) { return run_one_of(argc, argv, {{"children", children}, {"depth", depth}}); }
