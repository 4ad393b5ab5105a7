// The tiny tasks of `benchmarks/tasks.rs`. The inputs are the cells and the tasks of a batch, and a
// request is a number of tasks.

#pragma once

#include "cudastf.cuh"

namespace tasks {

using Cells = std::vector<Scalar<unsigned>>;
using Cell = stf::scalar_view<unsigned>;

struct Chain {
    template <typename Context>
    static void submit(Context& ctx, Cells& cells, unsigned task) {
        ctx.parallel_for(stf::box(1), cells[0].rw())->*[task] __device__(size_t, Cell cell) {
            *cell = mix(*cell, task);
        };
    }
};

struct Stencil {
    template <typename Context>
    static void submit(Context& ctx, Cells& cells, unsigned task) {
        const size_t width = cells.size() / 2, own = task % cells.size(), other_row = own < width ? width : 0;
        const auto beside = [&](size_t offset) { return cells[other_row + (own + offset) % width].read(); };
        ctx.parallel_for(stf::box(1), beside(width - 1), beside(0), beside(1), cells[own].write())
                ->*[] __device__(size_t, auto left, auto middle, auto right, auto cell) {
                        *cell = mix(mix(*left, *middle), *right);
                    };
    }
};

// One context lasts for all the samples. On graphs each batch is a stage, whose graph updates the
// instance that the first one made, and runs while the next is built. On streams a stage is nothing.
template <typename Context, typename Pattern>
void run() {
    std::vector<Buffer<unsigned>> buffers;
    for (const unsigned value : receive<unsigned>()) buffers.emplace_back(std::vector<unsigned>{value});
    const unsigned batch = receive_one<unsigned>();

    Context ctx;
    Cells cells;
    for (const auto& buffer : buffers) cells.push_back(scalar_in(ctx, buffer));
    serve([&](unsigned tasks) {
        for (unsigned done = 0; done < tasks; done += batch) {
            if (done > 0) ctx.change_stage();
            for (unsigned task = 0; task < batch; ++task) Pattern::submit(ctx, cells, task);
        }
        // This ends the last stage.
        finish(ctx.fence());
    });
    ctx.finalize();
    for (const auto& buffer : buffers) send(buffer.read());
}

}  // namespace tasks
