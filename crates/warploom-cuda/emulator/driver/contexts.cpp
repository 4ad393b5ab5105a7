// Primary contexts, and the context that is current on each thread.

#include "contexts.h"

namespace emulator {
namespace {

// A program may call the driver from its own thread-local destructors, so this outlives them.
thread_local Handle current_handle;
thread_local std::vector<Handle> covered_contexts;

void leave_current() {
    if (contexts().contains(current_handle)) --contexts()[current_handle]->current_threads;
    current_handle = 0;
}

void make_current(Handle handle) {
    const SharedContext context = handle ? find_context(handle) : nullptr;
    leave_current();
    current_handle = handle;
    if (!context) return;
    const unsigned others = context->current_threads++;
    if (!context->green) return;
    require(others == 0, "a green context is current on two threads");
    thread_local struct Departure {
        ~Departure() { leave_current(); }
    } at_thread_exit;
}

}  // namespace

Table<Context>& contexts() {
    static auto& table = immortal<Table<Context>>();
    return table;
}

SharedContext find_context(Handle context) {
    refuse_unless(contexts().contains(context), INVALID_CONTEXT);
    return contexts()[context];
}

SharedContext primary_context(int device) {
    static const auto& primaries = *[] {
        const Multiprocessors all = ~Multiprocessors() >> (MAX_MULTIPROCESSORS - multiprocessor_count());
        auto* made = new std::vector<SharedContext>;
        for (int device = 0; device < device_count(); ++device) {
            const SharedContext& context = made->emplace_back(new Context{device, all});
            contexts().add(context, context->handle);
        }
        return made;
    }();
    return primaries[device];
}

SharedContext current_context() {
    require(current_handle, "no context is current on this thread");
    require(contexts().contains(current_handle), "the current context has been destroyed");
    return contexts()[current_handle];
}

Result in_context(const Work& body) {
    return initialised([&] {
        current_context();
        refuse_unless(!has_trapped(), LAUNCH_FAILED);
        body();
    });
}

extern "C" {

Result cuDevicePrimaryCtxRetain(Handle* context, int device) {
    return on_device(device, [&] { *context = primary_context(device)->handle; });
}

Result cuCtxGetCurrent(Handle* context) {
    return initialised([&] { *context = current_handle; });
}

Result cuCtxGetDevice(int* device) {
    return in_context([&] { *device = current_context()->device; });
}

Result cuCtxSetCurrent(Handle context) {
    return initialised([&] { make_current(context); });
}

Result cuCtxPushCurrent_v2(Handle context) {
    return initialised([&] {
        const Handle covered = current_handle;
        make_current(context);
        covered_contexts.push_back(covered);
    });
}

Result cuCtxPopCurrent_v2(Handle* context) {
    return initialised([&] {
        require(!covered_contexts.empty(), "a context is popped that was not pushed");
        if (context) *context = current_handle;
        make_current(covered_contexts.back());
        covered_contexts.pop_back();
    });
}

}  // extern "C"
}  // namespace emulator
