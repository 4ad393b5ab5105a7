// The GPUs, which are all alike: each is an H100, by default with fewer multiprocessors.

#include <cstdio>

#include "memory.h"

namespace emulator {
namespace {

// Like an H100's, this count does not halve into co-scheduled groups.
constexpr unsigned DEFAULT_MULTIPROCESSORS = 36;

int device_attribute(int attribute) {
    switch (attribute) {
        case 1: case 2: case 3: return MAX_THREADS;  // in a block, and along its x and y
        case 4: return MAX_BLOCK_DEPTH;
        case 5: return INT32_MAX;                    // blocks along x
        case 6: case 7: return UINT16_MAX;           // and along y and z
        case 8: return SHARED_BYTES;
        case 10: return 32;                          // lanes in a warp
        case 11: return MAX_PITCH;
        case 16: return multiprocessor_count();
        case 19: return true;                        // maps host memory
        case 31: return true;                        // runs kernels at once
        case 39: return THREADS_PER_MULTIPROCESSOR;
        case 40: return 3;                           // copy engines
        case 41: return true;                        // has unified addressing
        case 75: return 9;                           // compute capability, major
        case 76: return 0;                           // and minor
        case 86: return false;                       // has native atomics on host memory
        case 95: return true;                        // launches cooperatively
        case 97: return OPT_IN_SHARED_BYTES;
        case 102: return true;                       // manages virtual memory
        case 106: return BLOCKS_PER_MULTIPROCESSOR;
        case 115: return has_pools();
        default: fail("an attribute of the device that is not emulated");
    }
}

int peer_attribute(int attribute, int device, int peer) {
    switch (attribute) {
        case 1: return 0;                        // the link's rank
        case 2: return are_peers(device, peer);
        case 3: return false;                    // has native atomics, which PCIe lacks
        default: fail("an attribute of a pair of devices that is not emulated");
    }
}

}  // namespace

int device_count() {
    static const uint64_t count = setting("WARPLOOM_EMULATE_GPUS", 1);
    require(1 <= count && count <= MAX_DEVICES, "WARPLOOM_EMULATE_GPUS is not from 1 to 8");
    return count;
}

unsigned multiprocessor_count() {
    static const uint64_t count = setting("WARPLOOM_EMULATE_SMS", DEFAULT_MULTIPROCESSORS);
    require(1 <= count && count <= MAX_MULTIPROCESSORS, "WARPLOOM_EMULATE_SMS is not from 1 to 256");
    return count;
}

bool are_peers(int device, int other) { return device != other && !setting("WARPLOOM_EMULATE_NO_PEERS", false); }

Result on_device(int device, const Work& body) {
    return initialised([&] { refuse_unless_device(device), body(); });
}

extern "C" {

Result cuDriverGetVersion(int* version) { return *version = driver_version(), SUCCESS; }

Result cuDeviceGetCount(int* count) {
    return initialised([&] { *count = device_count(); });
}

Result cuDeviceGet(int* device, int ordinal) {
    return on_device(ordinal, [&] { *device = ordinal; });
}

Result cuDeviceGetName(char* name, int room, int device) {
    return on_device(device, [&] { std::snprintf(name, room, "Emulated GPU"); });
}

Result cuDeviceTotalMem_v2(size_t* bytes, int device) {
    return on_device(device, [&] { *bytes = capacity(); });
}

Result cuDeviceGetAttribute(int* value, int attribute, int device) {
    return on_device(device, [&] { *value = device_attribute(attribute); });
}

Result cuDeviceCanAccessPeer(int* can, int device, int peer) {
    return on_device(device, [&] { refuse_unless_device(peer), *can = are_peers(device, peer); });
}

Result cuDeviceGetP2PAttribute(int* value, int attribute, int device, int peer) {
    return on_device(device, [&] {
        refuse_unless_device(peer);
        refuse_unless(device != peer, INVALID_DEVICE);
        *value = peer_attribute(attribute, device, peer);
    });
}

}  // extern "C"
}  // namespace emulator
