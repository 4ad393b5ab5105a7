// The three kernels of the `cg` example's recorded solver. A request is a number of whole solves, and
// the result is the last one's x, and then its count of iterations.
//
// CUDASTF has no loop on the device, and a wait in every iteration would slow it. So a kernel decides
// when to stop, and the host asks only after a stretch of iterations.

#pragma once

#include <cmath>
#include <memory>

#include "cudastf.cuh"

namespace cg {

// Long enough to hide the wait. On average half of one is wasted, which is 1% of a solve of bcsstk13.
constexpr unsigned STRETCH = 32;

struct Progress {
    unsigned iterations;
    bool has_ended;
};

struct Goal {
    double residual_norm;
    unsigned most_iterations;
};

// The members are received in this order.
struct Memory {
    Buffer<unsigned> row_starts{receive<unsigned>()}, columns{receive<unsigned>()};
    Buffer<double> values{receive<double>()}, inverse_diagonal{receive<double>()}, b{receive<double>()};
    Goal goal{receive_one<double>(), receive_one<unsigned>()};
    Buffer<double> x = zeros(b.length), r = zeros(b.length), p = zeros(b.length), ap = zeros(b.length);
    Buffer<double> pap = zeros(1), rz = zeros(1), next_rz = zeros(1), rr = zeros(1);
    Buffer<Progress> progress = Buffer<Progress>::zeros(1);

    static Buffer<double> zeros(size_t length) { return Buffer<double>::zeros(length); }

    bool has_ended() const { return progress.read()[0].has_ended; }

    void send_result() const {
        send(x.read());
        send(std::vector<double>{double(progress.read()[0].iterations)});
    }
};

// The same, as one context knows it.
struct System {
    Goal goal;
    Vector<unsigned> row_starts, columns;
    Vector<double> values, inverse_diagonal, b, x, r, p, ap;
    Scalar<double> pap, rz, next_rz, rr;
    // A scalar would need a hash.
    Vector<Progress> progress;

    template <typename Context>
    System(Context& ctx, const Memory& m)
        : goal(m.goal),
          row_starts(vector_in(ctx, m.row_starts)),
          columns(vector_in(ctx, m.columns)),
          values(vector_in(ctx, m.values)),
          inverse_diagonal(vector_in(ctx, m.inverse_diagonal)),
          b(vector_in(ctx, m.b)),
          x(vector_in(ctx, m.x)),
          r(vector_in(ctx, m.r)),
          p(vector_in(ctx, m.p)),
          ap(vector_in(ctx, m.ap)),
          pap(scalar_in(ctx, m.pap)),
          rz(scalar_in(ctx, m.rz)),
          next_rz(scalar_in(ctx, m.next_rz)),
          rr(scalar_in(ctx, m.rr)),
          progress(vector_in(ctx, m.progress)) {}
};

using Sum = stf::reducer::sum<double>;

template <typename Context>
void start(Context& ctx, System& s) {
    ctx.parallel_for(s.b.shape(), s.b.read(), s.inverse_diagonal.read(), s.x.write(), s.r.write(), s.p.write(),
                     s.progress.write(), s.next_rz.reduce(Sum{}))
            ->*[] __device__(size_t i, auto b, auto d, auto x, auto r, auto p, auto progress, double& rz) {
                    if (i == 0) progress(0) = Progress{0, false};
                    x(i) = 0;
                    r(i) = b(i);
                    p(i) = d(i) * b(i);
                    rz += b(i) * p(i);
                };
}

template <typename Context>
void multiply(Context& ctx, System& s) {
    ctx.parallel_for(s.b.shape(), s.row_starts.read(), s.columns.read(), s.values.read(), s.p.read(), s.ap.write(),
                     s.next_rz.read(), s.rz.write(), s.pap.reduce(Sum{}))
            ->*[] __device__(size_t i, auto row_starts, auto columns, auto values, auto p, auto ap, auto next_rz,
                             auto rz, double& pap) {
                    if (i == 0) *rz = *next_rz;
                    double sum = 0;
                    for (unsigned k = row_starts(i), end = row_starts(i + 1); k < end; ++k)
                        sum += values(k) * p(columns(k));
                    ap(i) = sum;
                    pap += p(i) * sum;
                };
}

template <typename Context>
void advance(Context& ctx, System& s) {
    ctx.parallel_for(s.b.shape(), s.progress.read(), s.rz.read(), s.pap.read(), s.p.read(), s.ap.read(),
                     s.inverse_diagonal.read(), s.x.rw(), s.r.rw(), s.next_rz.reduce(Sum{}), s.rr.reduce(Sum{}))
            ->*[] __device__(size_t i, auto progress, auto rz, auto pap, auto p, auto ap, auto d, auto x, auto r,
                             double& next_rz, double& rr) {
                    // The rest of the last stretch must leave x alone.
                    if (progress(0).has_ended) return;
                    const double alpha = *rz / *pap, residual = r(i) - alpha * ap(i);
                    x(i) += alpha * p(i);
                    r(i) = residual;
                    next_rz += residual * (d(i) * residual);
                    rr += residual * residual;
                };
}

template <typename Context>
void turn(Context& ctx, System& s) {
    const Goal goal = s.goal;
    ctx.parallel_for(s.b.shape(), s.rz.read(), s.next_rz.read(), s.rr.read(), s.inverse_diagonal.read(), s.r.read(),
                     s.p.rw(), s.progress.rw())
            ->*[goal] __device__(size_t i, auto rz, auto next_rz, auto rr, auto d, auto r, auto p, auto progress) {
                    p(i) = d(i) * r(i) + *next_rz / *rz * p(i);
                    if (i != 0 || progress(0).has_ended) return;
                    const unsigned iterations = progress(0).iterations + 1;
                    const bool goes_on = sqrt(*rr) > goal.residual_norm && iterations < goal.most_iterations;
                    progress(0) = Progress{iterations, !goes_on};
                };
}

template <typename Context>
void stretch(Context& ctx, System& s) {
    for (unsigned iteration = 0; iteration < STRETCH; ++iteration) {
        multiply(ctx, s);
        advance(ctx, s);
        turn(ctx, s);
    }
}

inline void on_streams() {
    const Memory memory;
    stf::stream_ctx ctx;
    System system(ctx, memory);
    keep_pooled_memory();
    serve([&](unsigned solves) {
        while (solves-- > 0) {
            start(ctx, system);
            do {
                stretch(ctx, system);
                finish(ctx.fence());
            } while (!memory.has_ended());
        }
    });
    ctx.finalize();
    memory.send_result();
}

// Has CUDASTF build and run a graph of these tasks, and keeps its instance.
inline std::shared_ptr<cudaGraphExec_t> record(const Memory& memory, void (*submit)(stf::graph_ctx&, System&)) {
    stf::graph_ctx ctx;
    System system(ctx, memory);
    submit(ctx, system);
    ctx.submit();
    const auto instance = ctx.get_exec_graph();
    ctx.finalize();
    return instance;
}

// The graphs are built once, so no task is submitted while the clock runs.
inline void on_graphs() {
    const Memory memory;
    const auto first = record(memory, start<stf::graph_ctx>), next = record(memory, stretch<stf::graph_ctx>);
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    serve([&](unsigned solves) {
        while (solves-- > 0) {
            check(cudaGraphLaunch(*first, stream));
            do {
                check(cudaGraphLaunch(*next, stream));
                finish(stream);
            } while (!memory.has_ended());
        }
    });
    memory.send_result();
}

}  // namespace cg
