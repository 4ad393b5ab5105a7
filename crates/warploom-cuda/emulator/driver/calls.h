// What the stand-in for libcuda does on every call. It is as strict as the driver's manual allows.
//
// What a program may meet in good faith is *refused*, with the driver's error code. What only a
// bug can cause, and what is not emulated, *fails*: the process ends with a message.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "abi.h"

namespace emulator {

// What a stream or a graph's node does when its turn comes.
using Work = std::function<void()>;

inline void require(bool holds, const char* problem) {
    if (!holds) fail(problem);
}

inline void refuse_unless(bool holds, Result code = INVALID_VALUE) {
    if (!holds) throw code;
}

inline size_t round_up(size_t count, size_t unit) { return (count + unit - 1) / unit * unit; }

// Runs the body of a call that needs only `cuInit`, and gives the code of its refusal.
Result initialised(const Work& body);

// The same for one that needs a current context, which no kernel has trapped in.
Result in_context(const Work& body);

inline thread_local bool is_in_host_function;

// The number in an environment variable.
uint64_t setting(const char* name, uint64_t otherwise);

// As `cuDriverGetVersion` gives it.
inline int driver_version() { return setting("WARPLOOM_EMULATE_DRIVER", 13000); }

// An older driver would lack the symbol.
inline void require_driver(int version) { require(driver_version() >= version, "a call is newer than the driver"); }

// A seeded choice among `count` things.
unsigned choose(unsigned count);

// Shared state is never destroyed, as threads may still use it while the process exits.
template <class T> T& immortal() { return *new T; }

// No handle is given twice, so a stale one never names a new object.
Handle new_handle();

// The live objects of one kind.
template <class T> class Table {
    std::mutex lock;
    std::map<Handle, std::shared_ptr<T>> objects;

public:
    Handle add(std::shared_ptr<T> object = std::make_shared<T>(), Handle handle = new_handle()) {
        std::lock_guard guard(lock);
        objects[handle] = std::move(object);
        return handle;
    }

    bool contains(Handle handle) {
        std::lock_guard guard(lock);
        return objects.count(handle);
    }

    std::shared_ptr<T> operator[](Handle handle) {
        std::lock_guard guard(lock);
        const auto found = objects.find(handle);
        require(found != objects.end(), "a handle is null, destroyed or of another kind");
        return found->second;
    }

    std::shared_ptr<T> remove(Handle handle) {
        const auto object = (*this)[handle];
        std::lock_guard guard(lock);
        objects.erase(handle);
        return object;
    }
};

}  // namespace emulator
