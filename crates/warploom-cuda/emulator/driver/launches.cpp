// Launches of kernels, and the limits on their shapes.

#include <algorithm>
#include <cstring>
#include <optional>

#include "memory.h"
#include "modules.h"
#include "residency.h"
#include "stalls.h"

namespace emulator {
namespace {

// The system takes some shared memory for each block.
constexpr size_t RESERVED_SHARED_BYTES = 1 << 10;

// Registers are not modelled.
unsigned blocks_per_multiprocessor(const Function& function, unsigned threads, size_t dynamic_shared_bytes) {
    if (threads > function.kernel->max_threads || dynamic_shared_bytes > function.max_dynamic_shared_bytes) return 0;
    const size_t shared_bytes = function.static_shared_bytes + dynamic_shared_bytes + RESERVED_SHARED_BYTES;
    const unsigned by_memory = (OPT_IN_SHARED_BYTES + RESERVED_SHARED_BYTES) / shared_bytes;
    const unsigned by_warps = THREADS_PER_MULTIPROCESSOR / WARP / ((threads + WARP - 1) / WARP);
    return std::min({by_memory, by_warps, BLOCKS_PER_MULTIPROCESSOR});
}

bool is_within(Index size, Index limit) {
    return size.x && size.y && size.z && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

// Finds the buffer of packed arguments in a launch's `extra` list of keys and values.
std::pair<char*, size_t> packed_arguments(void** extra) {
    std::pair<char*, size_t> buffer;
    for (; *extra; extra += 2) {
        refuse_unless(uintptr_t(*extra) <= 2);
        if (uintptr_t(*extra) == 1) buffer.first = (char*)extra[1];
        else buffer.second = *(size_t*)extra[1];
    }
    return buffer;
}

Result queue_launch(const KernelParameters& parameters, Concurrency concurrency, Handle stream) {
    Point end;
    const Result result = in_context([&] {
        const SharedContext context = context_of(stream);
        // Loading a kernel waits for those that are running.
        if (is_library_kernel(parameters.function) && !is_loaded(parameters.function, context->device)) {
            await_residents(context->device);
            synchronize_device(context->device);
        }
        const auto function = find_function(parameters.function, context);
        Launch launch(parameters, function, context);
        launch.set_concurrency(concurrency);
        end = enqueue(stream, [launch] { launch.run(nullptr); });
        if (function->kernel->is_resident()) note_resident(context->device, end);
    });
    return result ? result : finish_if_blocking(end);
}

}  // namespace

Launch::Launch(const KernelParameters& parameters, std::shared_ptr<Function> code, SharedContext place)
    : function(std::move(code)), context(std::move(place)), grid(parameters.grid) {
    const Kernel& kernel = *function->kernel;
    refuse_unless(function->context->device == context->device, INVALID_HANDLE);
    refuse_unless(is_within(grid.blocks, {INT32_MAX, UINT16_MAX, UINT16_MAX}));
    refuse_unless(is_within(grid.threads, {MAX_THREADS, MAX_THREADS, MAX_BLOCK_DEPTH}));
    refuse_unless(grid.threads.product() <= kernel.max_threads);
    refuse_unless(grid.dynamic_shared_bytes <= function->max_dynamic_shared_bytes);
    refuse_unless(kernel.parameter_count == 0 || !parameters.arguments != !parameters.extra);

    for (unsigned i = 0; i < kernel.parameter_count; ++i) {
        const size_t bytes = kernel.parameters[i].bytes;
        const char* start = parameters.arguments ? (char*)parameters.arguments[i] : nullptr;
        if (parameters.extra) {
            const auto [buffer, size] = packed_arguments(parameters.extra);
            refuse_unless(buffer && kernel.offset_of(i) + bytes <= size);
            start = buffer + kernel.offset_of(i);
        }
        arguments.emplace_back(start, start + bytes);
    }
}

unsigned Launch::occupancy() const {
    return blocks_per_multiprocessor(*function, grid.threads.product(), grid.dynamic_shared_bytes);
}

void Launch::set_concurrency(Concurrency concurrency) {
    if (concurrency == Concurrency::Cooperative)
        refuse_unless(grid.blocks.product() <= occupancy() * context->multiprocessors.count(), COOPERATIVE_LAUNCH_TOO_LARGE);
    blocks = concurrency;
}

// Any aligned word that points into an allocation is taken for a pointer.
void Launch::require_access_to_arguments() const {
    for (const auto& argument : arguments)
        for (size_t offset = 0; offset + sizeof(char*) <= argument.size(); offset += sizeof(char*)) {
            const char* address;
            std::memcpy(&address, &argument[offset], sizeof address);
            require_access(context->device, Use::Direct, address, 1);
        }
}

void Launch::run(Conditions* conditions) const {
    require_access_to_arguments();
    std::vector<const void*> pointers;
    for (const auto& argument : arguments) pointers.push_back(argument.data());
    std::optional<Residency> residency;
    if (blocks == Concurrency::Independent) await_corner(*context, occupancy());
    else residency.emplace(*context, *function->kernel, grid.blocks.product(), occupancy());
    const auto homes = residency ? residency->multiprocessors() : numbers_of(context->multiprocessors);
    while_loaded(*function, [&] {
        run_grid({function->kernel, pointers.data(), grid, blocks, conditions, homes.data(), unsigned(homes.size())});
    });
    require(!context->is_destroyed, "a green context is destroyed before its kernel ends");
}

extern "C" {

Result cuLaunchKernel(Handle function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                      unsigned depth, unsigned shared_bytes, Handle stream, void** arguments, void** extra) {
    const Grid grid{{x, y, z}, {width, height, depth}, shared_bytes};
    return queue_launch({function, grid, arguments, extra}, Concurrency::Independent, stream);
}

Result cuLaunchCooperativeKernel(Handle function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                                 unsigned depth, unsigned shared_bytes, Handle stream, void** arguments) {
    const Grid grid{{x, y, z}, {width, height, depth}, shared_bytes};
    return queue_launch({function, grid, arguments, nullptr}, Concurrency::Cooperative, stream);
}

Result cuLaunchKernelEx(const LaunchConfiguration* configuration, Handle function, void** arguments, void** extra) {
    Concurrency concurrency = Concurrency::Independent;
    for (unsigned i = 0; i < configuration->attribute_count; ++i) {
        const LaunchAttribute& attribute = configuration->attributes[i];
        require(attribute.id == COOPERATIVE_ATTRIBUTE, "an attribute of a launch that is not emulated");
        concurrency = Concurrency(attribute.value[0] != 0);
    }
    return queue_launch({function, configuration->grid, arguments, extra}, concurrency, configuration->stream);
}

Result cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Handle function, int threads, size_t shared_bytes) {
    return in_context([&] {
        refuse_unless(threads > 0);
        *blocks = blocks_per_multiprocessor(*find_function(function, current_context()), threads, shared_bytes);
    });
}

}  // extern "C"
}  // namespace emulator
