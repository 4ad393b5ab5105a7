// All the workloads on CUDASTF. They are one program, since its headers alone take long to compile.

#include "cudastf_cg.cuh"
#include "cudastf_tasks.cuh"

void submit_saxpy(stf::stream_ctx& ctx, float a, Vector<float>& x, Vector<float>& y) {
    ctx.parallel_for(y.shape(), x.read(), y.rw())->*[a] __device__(size_t i, auto x, auto y) { y(i) += a * x(i); };
}

void submit_sum(stf::stream_ctx& ctx, Vector<float>& x, Scalar<float>& total) {
    ctx.parallel_for(x.shape(), x.read(), total.reduce(stf::reducer::sum<float>{}))
            ->*[] __device__(size_t i, auto x, float& total) { total += x(i); };
}

template <typename Submit>
void serve_tasks(stf::stream_ctx& ctx, Submit submit) {
    serve([&](unsigned repeats) {
        while (repeats-- > 0) submit();
        finish(ctx.fence());
    });
    ctx.finalize();
}

void saxpy() {
    const float a = receive_one<float>();
    const Buffer<float> x_buffer(receive<float>()), y_buffer(receive<float>());
    stf::stream_ctx ctx;
    auto x = vector_in(ctx, x_buffer), y = vector_in(ctx, y_buffer);
    serve_tasks(ctx, [&] { submit_saxpy(ctx, a, x, y); });
    send(y_buffer.read());
}

void reduce() {
    const Buffer<float> x_buffer(receive<float>()), total_buffer = Buffer<float>::zeros(1);
    stf::stream_ctx ctx;
    auto x = vector_in(ctx, x_buffer);
    auto total = scalar_in(ctx, total_buffer);
    keep_pooled_memory();
    serve_tasks(ctx, [&] { submit_sum(ctx, x, total); });
    send(total_buffer.read());
}

int main(int argc, char** argv) {
    return run_one_of(argc, argv,
                      {
                          {"saxpy", saxpy},
                          {"reduce", reduce},
                          {"chain_on_streams", tasks::run<stf::stream_ctx, tasks::Chain>},
                          {"chain_on_graphs", tasks::run<stf::graph_ctx, tasks::Chain>},
                          {"stencil_on_streams", tasks::run<stf::stream_ctx, tasks::Stencil>},
                          {"stencil_on_graphs", tasks::run<stf::graph_ctx, tasks::Stencil>},
                          {"cg_on_streams", cg::on_streams},
                          {"cg_on_graphs", cg::on_graphs},
                      });
}
