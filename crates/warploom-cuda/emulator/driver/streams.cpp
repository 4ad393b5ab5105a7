#include "streams.h"

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <set>
#include <thread>

#include "stalls.h"

namespace emulator {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

struct Stream {
    struct Entry {
        Work work;
        Clock::time_point due;
    };

    SharedContext context;
    std::mutex lock;
    std::condition_variable has_news, has_advanced;
    std::deque<Entry> queue;
    // Positions, counted in entries.
    uint64_t done = 0, awaited = 0, end = 0;
    Clock::duration lag;
    bool is_destroyed = false;

    // Returns once the stream is destroyed and has run dry.
    void serve() {
        for (std::unique_lock guard(lock);; ++done, has_advanced.notify_all()) {
            has_news.wait(guard, [&] { return !queue.empty() || is_destroyed; });
            if (queue.empty()) return;
            has_news.wait_until(guard, queue.front().due, [&] { return awaited > done; });
            Work work = std::move(queue.front().work);
            queue.pop_front();
            guard.unlock();
            work();
            work = nullptr;
            guard.lock();
        }
    }
};

namespace {

constexpr unsigned ENTRIES_PER_LAG = 8;

// A stream keeps a lag for a while, or all busy streams would run at the longest and stay in step.
constexpr Clock::duration LAGS[] = {0us, 0us, 0us, 100us, 300us, 1ms, 3ms, 8ms};

auto& streams = immortal<Table<Stream>>();

// With those that are destroyed but still have work.
std::mutex running_lock;
auto& running_streams = immortal<std::set<std::shared_ptr<Stream>>>();

std::shared_ptr<Stream> start_stream(const SharedContext& context) {
    const auto stream = std::make_shared<Stream>();
    stream->context = context;
    std::lock_guard guard(running_lock);
    running_streams.insert(stream);
    std::thread([stream] {
        stream->serve();
        std::lock_guard guard(running_lock);
        running_streams.erase(stream);
    }).detach();
    return stream;
}

// Every other stream is non-blocking, so the default one is ordered with none of them.
std::shared_ptr<Stream> find_stream(Handle handle) {
    if (handle != DEFAULT_STREAM) return streams[handle];
    static std::mutex lock;
    static auto& default_streams = immortal<std::map<Handle, std::shared_ptr<Stream>>>();
    const SharedContext context = current_context();
    std::lock_guard guard(lock);
    auto& stream = default_streams[context->handle];
    if (!stream) stream = start_stream(context);
    return stream;
}

Point end_of(const std::shared_ptr<Stream>& stream) {
    std::lock_guard guard(stream->lock);
    return {stream, stream->end};
}

Point push(Handle handle, Work work) {
    const auto stream = find_stream(handle);
    std::lock_guard guard(stream->lock);
    if (stream->end == 0 || choose(ENTRIES_PER_LAG) == 0) stream->lag = LAGS[choose(std::size(LAGS))];
    stream->queue.push_back({std::move(work), Clock::now() + stream->lag});
    stream->has_news.notify_one();
    return {stream, ++stream->end};
}

void synchronize_contexts(const std::function<bool(const Context&)>& is_chosen) {
    std::vector<Point> ends;
    {
        std::lock_guard guard(running_lock);
        for (const auto& stream : running_streams)
            if (is_chosen(*stream->context)) ends.push_back(end_of(stream));
    }
    for (const Point& end : ends) synchronize(end);
}

}  // namespace

Handle create_stream(const SharedContext& context) {
    await_residents(context->device);
    ++context->streams;
    return streams.add(start_stream(context));
}

SharedContext context_of(Handle stream) { return find_stream(stream)->context; }

bool Point::is_reached() const {
    if (!stream) return true;
    std::lock_guard guard(stream->lock);
    return stream->done >= position;
}

void Point::await() const {
    if (!stream) return;
    std::unique_lock guard(stream->lock);
    stream->awaited = std::max(stream->awaited, position);
    stream->has_news.notify_one();
    stream->has_advanced.wait(guard, [&] { return stream->done >= position; });
}

Point enqueue(Handle stream, Work work) {
    return push(stream, [work = std::move(work)] {
        if (!has_trapped()) work();
    });
}

Point end_of(Handle stream) { return end_of(find_stream(stream)); }

void synchronize(const Point& point) {
    point.await();
    refuse_unless(!has_trapped(), LAUNCH_FAILED);
}

void synchronize_device(int device) {
    synchronize_contexts([&](const Context& context) { return context.device == device; });
}

void synchronize_current_device() { synchronize_device(current_context()->device); }

void synchronize_all_devices() {
    synchronize_contexts([](const Context&) { return true; });
}

Result finish_if_blocking(const Point& launch) {
    static const char* const blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
    if (!blocking || std::strcmp(blocking, "1")) return SUCCESS;
    launch.await();
    return has_trapped() ? LAUNCH_FAILED : SUCCESS;
}

void call_host(const Work& function) {
    // The driver may run them all on one thread, so one that waits for another must hang.
    static std::mutex lock;
    std::lock_guard guard(lock);
    is_in_host_function = true;
    function();
    is_in_host_function = false;
}

extern "C" {

Result cuStreamCreate(Handle* stream, unsigned flags) {
    return in_context([&] {
        require(flags == NON_BLOCKING, "a blocking stream is not emulated");
        *stream = create_stream(current_context());
    });
}

Result cuStreamCreateWithPriority(Handle* stream, unsigned flags, int) { return cuStreamCreate(stream, flags); }

Result cuStreamDestroy_v2(Handle handle) {
    return in_context([&] {
        const auto stream = streams.remove(handle);
        --stream->context->streams;
        std::lock_guard guard(stream->lock);
        stream->is_destroyed = true;
        stream->has_news.notify_one();
    });
}

Result cuStreamQuery(Handle stream) {
    return in_context([&] {
        const Point end = end_of(stream);
        refuse_unless(end.is_reached(), NOT_READY);
        synchronize(end);
    });
}

Result cuStreamSynchronize(Handle stream) {
    return in_context([&] { synchronize(end_of(stream)); });
}

Result cuStreamGetCtx(Handle stream, Handle* context) {
    return in_context([&] { *context = context_of(stream)->handle; });
}

// A primary context waits for its green contexts too.
Result cuCtxSynchronize() {
    return in_context([] {
        const SharedContext current = current_context();
        if (!current->green) return synchronize_device(current->device);
        synchronize_contexts([&](const Context& context) { return &context == current.get(); });
    });
}

Result cuLaunchHostFunc(Handle stream, void (*function)(void*), void* data) {
    return in_context([&] { enqueue(stream, [=] { call_host([=] { function(data); }); }); });
}

// Unlike a host function, a callback is still called after a trap.
Result cuStreamAddCallback(Handle stream, void (*callback)(Handle, Result, void*), void* data, unsigned flags) {
    return in_context([&] {
        refuse_unless(flags == 0);
        push(stream, [=] { call_host([=] { callback(stream, has_trapped() ? LAUNCH_FAILED : SUCCESS, data); }); });
    });
}

}  // extern "C"
}  // namespace emulator
