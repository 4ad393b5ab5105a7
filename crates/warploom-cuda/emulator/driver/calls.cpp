// Initialisation, settings and error codes.

#include "calls.h"

#include <atomic>
#include <cstdlib>
#include <random>

namespace emulator {
namespace {

std::atomic<bool> is_initialised;
thread_local uint64_t calls_made;

Result describe(Result code, const char** name, const char** text) {
    switch (code) {
#define CODE(code, words) \
    case code: return *name = "CUDA_ERROR_" #code, *text = words, SUCCESS;
        case SUCCESS: return *name = "CUDA_SUCCESS", *text = "no error", SUCCESS;
        CODE(INVALID_VALUE, "invalid argument")
        CODE(OUT_OF_MEMORY, "out of memory")
        CODE(INVALID_DEVICE, "invalid device ordinal")
        CODE(INVALID_IMAGE, "device kernel image is invalid")
        CODE(INVALID_CONTEXT, "invalid device context")
        CODE(NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device")
        CODE(PEER_ACCESS_UNSUPPORTED, "peer access is not supported between these two devices")
        CODE(INVALID_PTX, "a PTX JIT compilation failed")
        CODE(INVALID_HANDLE, "invalid resource handle")
        CODE(NOT_FOUND, "named symbol not found")
        CODE(NOT_READY, "device not ready")
        CODE(PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled")
        CODE(LAUNCH_FAILED, "unspecified launch failure")
        CODE(COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch")
        CODE(NOT_SUPPORTED, "operation not supported")
        CODE(GRAPH_EXEC_UPDATE_FAILURE, "the graph update was not performed")
        CODE(INVALID_RESOURCE_TYPE, "one or more resources are not valid types for the operation")
        CODE(INVALID_RESOURCE_CONFIGURATION, "one or more resources are insufficient or non-applicable")
#undef CODE
    }
    return *name = *text = nullptr, INVALID_VALUE;
}

}  // namespace

Result initialised(const Work& body) {
    require(is_initialised, "cuInit has not been called");
    require(!is_in_host_function, "a host function calls the driver");
    ++calls_made;
    try {
        return body(), SUCCESS;
    } catch (Result code) {
        return code;
    }
}

uint64_t setting(const char* name, uint64_t otherwise) {
    const char* text = std::getenv(name);
    if (!text) return otherwise;
    char* end;
    const uint64_t number = std::strtoull(text, &end, 10);
    require(*text && !*end, "a WARPLOOM_EMULATE variable is not a whole number");
    return number;
}

unsigned choose(unsigned count) {
    static std::mutex lock;
    static std::mt19937 generator(setting("WARPLOOM_EMULATE_SEED", 0));
    std::lock_guard guard(lock);
    return generator() % count;
}

Handle new_handle() {
    static std::atomic<Handle> next{0x1000};
    return next += 16;
}

extern "C" {

// No driver has this. It gives the number of calls that this thread has made since `cuInit`.
uint64_t emulator_calls_made() { return calls_made; }

Result cuInit(unsigned flags) { return flags ? INVALID_VALUE : (is_initialised = true, SUCCESS); }

Result cuGetErrorName(Result code, const char** name) {
    const char* text;
    return describe(code, name, &text);
}

Result cuGetErrorString(Result code, const char** text) {
    const char* name;
    return describe(code, &name, text);
}

}  // extern "C"
}  // namespace emulator
