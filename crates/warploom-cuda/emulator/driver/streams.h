// Streams. Each has a thread of its own, so they really overlap.
//
// Work dawdles for a seeded while after it is queued, unless something waits for it. What is
// waited for therefore overtakes what is not, which is how a missing wait shows.
#pragma once

#include "contexts.h"

namespace emulator {

struct Stream;

// The end of the work that a stream had been given at some moment. The default is long past.
struct Point {
    std::shared_ptr<Stream> stream;
    uint64_t position = 0;

    bool is_reached() const;
    void await() const;
};

constexpr unsigned NON_BLOCKING = 1;

Handle create_stream(const SharedContext& context);

// For the default stream, this is the current context.
SharedContext context_of(Handle stream);

// Queues work, which is skipped if a kernel has trapped by its turn.
Point enqueue(Handle stream, Work work);

Point end_of(Handle stream);

// Blocks a call until a point is reached, and refuses it if a kernel has trapped.
void synchronize(const Point& point);

// The same for the ends of all streams: of one device, of the current device, or of every device.
void synchronize_device(int device);
void synchronize_current_device();
void synchronize_all_devices();

// Waits for a launch if `CUDA_LAUNCH_BLOCKING` says so, and gives the result of the call that made it.
Result finish_if_blocking(const Point& launch);

// Calls the program back, which may then make no call to the driver.
void call_host(const Work& function);

constexpr Handle DEFAULT_STREAM = 0;

}  // namespace emulator
