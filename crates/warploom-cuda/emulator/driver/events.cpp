// Events. A wait or a query is for the record that was the latest when it was called.

#include <chrono>

#include "streams.h"

namespace emulator {
namespace {

constexpr unsigned BLOCKING_SYNC = 1, DISABLE_TIMING = 2;

struct Record {
    Point point;
    // Null unless the event is timed. It is written before the point is reached.
    std::shared_ptr<std::chrono::steady_clock::time_point> time;
};

struct Event {
    int device;
    bool is_timed;
    std::mutex lock;
    Record latest;
};

auto& events = immortal<Table<Event>>();

Record latest_record(Handle handle) {
    const auto event = events[handle];
    std::lock_guard guard(event->lock);
    return event->latest;
}

void refuse_unless_reached(const Record& record) {
    refuse_unless(record.point.is_reached(), NOT_READY);
    synchronize(record.point);
}

}  // namespace

extern "C" {

Result cuEventCreate(Handle* event, unsigned flags) {
    return in_context([&] {
        refuse_unless(!(flags & ~(BLOCKING_SYNC | DISABLE_TIMING)));
        *event = events.add();
        events[*event]->device = current_context()->device;
        events[*event]->is_timed = !(flags & DISABLE_TIMING);
    });
}

Result cuEventDestroy_v2(Handle event) {
    return in_context([&] { events.remove(event); });
}

Result cuEventRecord(Handle handle, Handle stream) {
    return in_context([&] {
        const auto event = events[handle];
        refuse_unless(event->device == context_of(stream)->device, INVALID_HANDLE);
        const auto time = std::make_shared<std::chrono::steady_clock::time_point>();
        std::lock_guard guard(event->lock);
        const Point point = enqueue(stream, [time] { *time = std::chrono::steady_clock::now(); });
        event->latest = {point, event->is_timed ? time : nullptr};
    });
}

Result cuEventQuery(Handle event) {
    return in_context([&] { refuse_unless_reached(latest_record(event)); });
}

Result cuEventSynchronize(Handle event) {
    return in_context([&] { synchronize(latest_record(event).point); });
}

Result cuStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
    return in_context([&] {
        refuse_unless(flags == 0);
        enqueue(stream, [point = latest_record(event).point] { point.await(); });
    });
}

Result cuEventElapsedTime(float* milliseconds, Handle start, Handle end) {
    return in_context([&] {
        const Record first = latest_record(start), last = latest_record(end);
        refuse_unless(first.time && last.time && events[start]->device == events[end]->device, INVALID_HANDLE);
        refuse_unless_reached(first);
        refuse_unless_reached(last);
        *milliseconds = std::chrono::duration<float, std::milli>(*last.time - *first.time).count();
    });
}

Result cuEventElapsedTime_v2(float* milliseconds, Handle start, Handle end) {
    require_driver(12080);
    return cuEventElapsedTime(milliseconds, start, end);
}

}  // extern "C"
}  // namespace emulator
