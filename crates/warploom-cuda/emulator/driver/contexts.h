// Devices, and their primary and green contexts.
#pragma once

#include <atomic>
#include <bitset>

#include "calls.h"

namespace emulator {

constexpr unsigned MAX_DEVICES = 8, MAX_MULTIPROCESSORS = 256, H100_MULTIPROCESSORS = 132;
constexpr unsigned THREADS_PER_MULTIPROCESSOR = 2048, BLOCKS_PER_MULTIPROCESSOR = 32;

using Devices = std::bitset<MAX_DEVICES>;
using Multiprocessors = std::bitset<MAX_MULTIPROCESSORS>;

int device_count();

// Of each device.
unsigned multiprocessor_count();

// Whether one device can be given access to the memory of another.
bool are_peers(int device, int other);

inline void refuse_unless_device(int device) { refuse_unless(0 <= device && device < device_count(), INVALID_DEVICE); }

// Runs the body of a call that names a device, and needs no context.
Result on_device(int device, const Work& body);

struct Context {
    const int device;
    const Multiprocessors multiprocessors;
    // A green context has a second handle, for the calls that take no other kind.
    const Handle green = 0;
    const Handle handle = new_handle();
    std::atomic<unsigned> streams{0}, current_threads{0};
    std::atomic<bool> is_destroyed{false};
};

using SharedContext = std::shared_ptr<Context>;

Table<Context>& contexts();

// Refuses what is not a context, such as a green context that has not been converted.
SharedContext find_context(Handle context);

SharedContext primary_context(int device);

// Fails if there is none.
SharedContext current_context();

}  // namespace emulator
