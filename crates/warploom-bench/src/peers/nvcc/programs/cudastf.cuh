// What the CUDASTF workloads share.
//
// Their logical data starts in device memory, so a context never allocates, copies or writes back.

#pragma once

#include <cuda/experimental/stf.cuh>

#include "device.cuh"

namespace stf = cuda::experimental::stf;

template <typename T>
using Vector = stf::logical_data<stf::slice<T>>;
template <typename T>
using Scalar = stf::logical_data<stf::scalar_view<T>>;

template <typename Context, typename T>
Vector<T> vector_in(Context& ctx, const Buffer<T>& buffer) {
    return ctx.logical_data(stf::make_slice(buffer.values, buffer.length), stf::data_place::current_device());
}

template <typename Context, typename T>
Scalar<T> scalar_in(Context& ctx, const Buffer<T>& buffer) {
    return ctx.logical_data(stf::scalar_view<T>(buffer.values), stf::data_place::current_device());
}

// Each reduction takes scratch memory from this pool, which by default gives it back at every wait.
inline void keep_pooled_memory() {
    int gpu;
    cudaMemPool_t pool;
    std::uint64_t threshold = UINT64_MAX;
    check(cudaGetDevice(&gpu));
    check(cudaDeviceGetDefaultMemPool(&pool, gpu));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}
