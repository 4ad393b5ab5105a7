// What the programs share: `PROGRAM GPU WORKLOAD`, errors, and device memory.

#pragma once

#include <cstring>
#include <initializer_list>

#include "pipe.h"

inline void check(cudaError_t status) {
    if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

// Also reports a launch that was refused.
inline void finish(cudaStream_t stream) {
    check(cudaGetLastError());
    check(cudaStreamSynchronize(stream));
}

// Values in device memory, which last as long as the process.
template <typename T>
struct Buffer {
    T* values;
    size_t length;

    explicit Buffer(const std::vector<T>& host) : length(host.size()) {
        check(cudaMalloc(&values, length * sizeof(T)));
        check(cudaMemcpy(values, host.data(), length * sizeof(T), cudaMemcpyHostToDevice));
        // A copy from pageable memory may still be under way, and non-blocking streams would not wait.
        check(cudaDeviceSynchronize());
    }

    static Buffer zeros(size_t length) { return Buffer(std::vector<T>(length)); }

    std::vector<T> read() const {
        std::vector<T> host(length);
        check(cudaMemcpy(host.data(), values, length * sizeof(T), cudaMemcpyDeviceToHost));
        return host;
    }
};

// As in `script.rs`.
__device__ inline unsigned mix(unsigned state, unsigned value) {
    return ((state << 5 | state >> 27) ^ value) * 0x9e3779b9u;
}

struct Workload {
    const char* name;
    void (*run)();
};

inline int run_one_of(int argc, char** argv, std::initializer_list<Workload> workloads) {
    if (argc != 3) fail("it takes a GPU's number and a workload's name");
    for (const Workload& workload : workloads) {
        if (std::strcmp(workload.name, argv[2]) != 0) continue;
        check(cudaSetDevice(std::atoi(argv[1])));
        workload.run();
        return EXIT_SUCCESS;
    }
    fail("it has no such workload");
}
