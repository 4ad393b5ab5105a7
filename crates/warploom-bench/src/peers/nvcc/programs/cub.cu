// CUB's device-wide algorithms. The input is the elements.

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "device.cuh"

// Given no scratch memory, a call of CUB's only says how much it needs. That is allocated once.
template <typename Call>
void serve_calls(Call call) {
    size_t bytes = 0;
    check(call(nullptr, bytes));
    void* scratch;
    check(cudaMalloc(&scratch, bytes));
    serve([&](unsigned repeats) {
        while (repeats-- > 0) check(call(scratch, bytes));
        finish(nullptr);
    });
}

void reduce() {
    const Buffer<float> x(receive<float>()), total = Buffer<float>::zeros(1);
    serve_calls([&](void* scratch, size_t& bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, x.values, total.values, int(x.length));
    });
    send(total.read());
}

void scan() {
    const Buffer<unsigned> x(receive<unsigned>()), sums = Buffer<unsigned>::zeros(x.length);
    serve_calls([&](void* scratch, size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, x.values, sums.values, int(x.length));
    });
    send(sums.read());
}

void sort() {
    const Buffer<unsigned> keys(receive<unsigned>()), sorted = Buffer<unsigned>::zeros(keys.length);
    serve_calls([&](void* scratch, size_t& bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys.values, sorted.values, int(keys.length));
    });
    send(sorted.read());
}

int main(int argc, char** argv) {
    return run_one_of(argc, argv, {{"reduce", reduce}, {"scan", scan}, {"sort", sort}});
}
