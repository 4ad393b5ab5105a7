// The driver's constants and structures, laid out as in CUDA 13's `cuda.h`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../threads.h"

namespace emulator {

enum Result {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    PEER_ACCESS_UNSUPPORTED = 217,
    INVALID_PTX = 218,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
    PEER_ACCESS_ALREADY_ENABLED = 704,
    LAUNCH_FAILED = 719,
    COOPERATIVE_LAUNCH_TOO_LARGE = 720,
    NOT_SUPPORTED = 801,
    GRAPH_EXEC_UPDATE_FAILURE = 910,
    INVALID_RESOURCE_TYPE = 914,
    INVALID_RESOURCE_CONFIGURATION = 915,
};

// Names a stream, an event or any other object.
using Handle = uintptr_t;

enum class MemoryType { Host = 1, Device = 2, Unified = 4 };

enum class ResourceType { Invalid = 0, Multiprocessors = 1 };

struct Resource {
    ResourceType type;
    // These two are the driver's own bytes.
    Handle share;
    char internal[80];
    unsigned count, min_partition, alignment, reserved[9];
};
static_assert(offsetof(Resource, count) == 96 && sizeof(Resource) == 144);

constexpr int PINNED_ALLOCATION = 1, DEVICE_LOCATION = 1;

struct Location {
    int type, id;
};

enum class Access { None = 0, Read = 1, ReadWrite = 3 };

struct AccessDescriptor {
    Location location;
    Access access;
};

struct AllocationProperties {
    int type, handle_types;
    Location location;
    void* windows_metadata;
    uint64_t flags;
};

struct PoolProperties {
    int allocation_type, handle_types;
    Location location;
    void* windows_security;
    size_t max_bytes;
    char reserved[56];
};

struct Copy2D {
    struct Side {
        size_t x, y;
        MemoryType type;
        char *host, *device;
        void* array;
        size_t pitch;
    } from, to;
    size_t width, height;
};

struct Copy3D {
    struct Side {
        size_t x, y, z, level;
        MemoryType type;
        char *host, *device;
        void *array, *reserved;
        size_t pitch, height;
    } from, to;
    size_t width, height, depth;
};

struct MemsetParameters {
    char* to;
    size_t pitch;
    unsigned value, element_bytes;
    size_t width, height;
};

struct KernelParameters {
    Handle function;
    Grid grid;
    void **arguments, **extra;
    // These two count only if there is no function.
    Handle kernel = 0, context = 0;
};

constexpr int COOPERATIVE_ATTRIBUTE = 2;

struct LaunchAttribute {
    int id;
    alignas(8) int value[16];
};

struct LaunchConfiguration {
    Grid grid;
    Handle stream;
    const LaunchAttribute* attributes;
    unsigned attribute_count;
};

enum class NodeType { Kernel = 0, Memcpy = 1, Memset = 2, Host = 3, Empty = 5, Conditional = 13 };
enum class ConditionalType { If = 0, While = 1 };

struct ConditionalParameters {
    Handle condition;
    ConditionalType type;
    unsigned body_count;
    Handle* bodies;
    Handle context;
};

struct HostParameters {
    void (*function)(void*);
    void* data;
};

struct NodeParameters {
    NodeType type;
    int reserved[3];
    union {
        unsigned char bytes[240];
        KernelParameters kernel;
        ConditionalParameters conditional;
    };
};

enum class UpdateResult {
    Success = 0,
    TopologyChanged = 2,
    TypeChanged = 3,
    ParametersChanged = 5,
    UnsupportedFunctionChange = 7,
    AttributesChanged = 8,
};

struct UpdateReport {
    UpdateResult result;
    Handle node, from_node;
};

}  // namespace emulator
