// The record of all memory, which the calls that allocate, map and share it keep between them.
#pragma once

#include "memory.h"

namespace emulator {

enum class Origin { Device, Pool, Host, Virtual };

// The memory behind a virtual mapping.
struct Backing;

struct Allocation {
    size_t bytes;
    Origin origin;
    int device;
    // The devices that may access it. A pool's allocations share one set, as do a device's plain ones.
    std::shared_ptr<Devices> users;
    bool is_mapped = false, is_freed = false;
    std::shared_ptr<Backing> backing = nullptr;
};

// Guards all that follows, and each set of users.
inline std::recursive_mutex memory_lock;

inline auto& allocations = immortal<std::map<const char*, Allocation>>();
inline size_t device_bytes[MAX_DEVICES];

// The device that a location names.
int device_at(Location location);

// Adds devices to the users of the owner's memory, or takes them away. Only its peers may be added.
void set_access(Devices& users, int owner, const AccessDescriptor* descriptors, size_t count);

}  // namespace emulator
