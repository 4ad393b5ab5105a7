// A stand-in for libcuda, as strict as the driver's manual allows.
//
// Queued work runs only when something waits for it, so a missing wait shows up every time. Memory
// is mapped only from when its stream allocates it until its stream frees it, and starts as junk.

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "threads.h"

using namespace emulator;

namespace {

enum Result { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_FOUND = 500, NOT_READY = 600 };

constexpr size_t MEMORY_BYTES = size_t(1) << 30, PAGE = 64 << 10, ALIGNMENT = 256;

void require(bool holds, const char* problem) {
    if (!holds) fail(problem);
}

struct Stream {
    std::deque<std::function<void()>> queue;
    uint64_t ran = 0;

    uint64_t end() const { return ran + queue.size(); }

    void run_until(uint64_t position) {
        for (; ran < position; ++ran, queue.pop_front()) queue.front()();
    }

    // Each look moves the stream on by one step, so polling ends but is never true too soon.
    Result query(uint64_t position) {
        if (ran >= position) return SUCCESS;
        return run_until(ran + 1), NOT_READY;
    }
};

struct Event {
    Stream* stream = nullptr;
    uint64_t position = 0;
};

struct Module {
    int file;
    void* library;
    const Kernel* kernel;
    unsigned queued = 0, max_dynamic_shared_bytes = SHARED_BYTES;
};

struct Block {
    size_t bytes;
    bool is_mapped = false, is_freed = false;
};

// Never destroyed, as threads may still call while the process exits.
struct Driver {
    std::mutex lock;
    bool is_initialised = false;
    std::set<const void*> objects;
    std::map<char*, Block> blocks;
    size_t bytes_in_use = 0;
}& driver = *new Driver;

thread_local void* current_context;

// Holds the driver's lock for a call that needs a context, and checks the call's handles.
struct Call {
    std::lock_guard<std::mutex> guard{driver.lock};

    Call(std::initializer_list<const void*> handles = {}) {
        require(current_context == &driver, "no context is current on this thread");
        for (const void* handle : handles) require(driver.objects.count(handle), "a handle is null or destroyed");
    }
};

template <class T> Result create(T** handle, T object = {}) {
    return driver.objects.insert(*handle = new T(object)), SUCCESS;
}

// The object is leaked, so that a stale handle never names a new one.
Result destroy(const void* handle) { return driver.objects.erase(handle), SUCCESS; }

template <class T> Result answer(T* to, T value) {
    require(driver.is_initialised, "cuInit has not been called");
    return *to = value, SUCCESS;
}

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
char* first_page(char* address) { return (char*)(uintptr_t(address) / PAGE * PAGE); }

// Sets aside addresses that end just before a page which is never mapped.
Result reserve(char** address, size_t bytes) {
    if (bytes == 0) return INVALID_VALUE;
    if (bytes > MEMORY_BYTES - driver.bytes_in_use) return OUT_OF_MEMORY;
    const size_t span = round_up(bytes, PAGE);
    void* pages = mmap(nullptr, span + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return OUT_OF_MEMORY;
    *address = first_page((char*)pages + PAGE - 1) + span - round_up(bytes, ALIGNMENT);
    driver.blocks[*address] = {bytes};
    driver.bytes_in_use += bytes;
    return SUCCESS;
}

void map(char* address) {
    Block& block = driver.blocks.at(address);
    mprotect(first_page(address), round_up(block.bytes, PAGE), PROT_READ | PROT_WRITE);
    std::memset(address, JUNK, block.bytes);
    block.is_mapped = true;
}

// The addresses are never used again, so a kernel that touches them crashes.
void unmap(char* address) {
    const Block block = driver.blocks.at(address);
    require(block.is_mapped, "memory is freed before its stream has allocated it");
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    mmap(first_page(address), round_up(block.bytes, PAGE), PROT_NONE, flags, -1, 0);
    driver.bytes_in_use -= block.bytes;
    driver.blocks.erase(address);
}

void mark_freed(char* address) {
    const auto found = driver.blocks.find(address);
    require(found != driver.blocks.end() && !found->second.is_freed, "a free of what is not allocated");
    found->second.is_freed = true;
}

char* checked(char* address, size_t bytes) {
    auto found = driver.blocks.upper_bound(address);
    require(found-- != driver.blocks.begin(), "an access to no allocation");
    require(address + bytes <= found->first + found->second.bytes, "an access outside an allocation");
    require(found->second.is_mapped, "an access before the allocation, in stream order");
    return address;
}

Result enqueue(Stream* stream, std::function<void()> work) {
    return stream->queue.push_back(std::move(work)), SUCCESS;
}

}  // namespace

extern "C" {

Result cuInit(unsigned) { return driver.is_initialised = true, SUCCESS; }
Result cuDriverGetVersion(int* version) { return *version = 13000, SUCCESS; }
Result cuGetErrorName(Result, const char** name) { return *name = nullptr, INVALID_VALUE; }
Result cuGetErrorString(Result, const char** text) { return *text = nullptr, INVALID_VALUE; }

Result cuDeviceGetCount(int* count) { return answer(count, 1); }
Result cuDeviceGet(int* device, int ordinal) { return ordinal ? INVALID_VALUE : answer(device, 0); }
Result cuDeviceTotalMem_v2(size_t* bytes, int) { return answer(bytes, MEMORY_BYTES); }
Result cuDevicePrimaryCtxRetain(void** context, int) { return answer<void*>(context, &driver); }
Result cuCtxSetCurrent(void* context) { return current_context = context, SUCCESS; }

Result cuDeviceGetAttribute(int* value, int attribute, int) {
    switch (attribute) {
        case 1: return answer(value, 1024);       // threads in a block
        case 5: return answer(value, INT32_MAX);  // blocks in a grid
        case 16: return answer(value, 2);         // multiprocessors
        case 75: return answer(value, 9);         // compute capability, major
        case 76: return answer(value, 0);         // and minor
        case 97: return answer<int>(value, OPT_IN_SHARED_BYTES);
        case 115: return answer<int>(value, !std::getenv("WARPLOOM_EMULATE_NO_POOLS"));
        default: fail("an attribute that is not emulated");
    }
}

// Streams and events

Result cuStreamCreate(Stream** stream, unsigned flags) {
    Call call;
    require(flags == 1, "a blocking stream is not emulated");
    return create(stream);
}

Result cuStreamSynchronize(Stream* stream) {
    Call call{stream};
    return stream->run_until(stream->end()), SUCCESS;
}

Result cuStreamQuery(Stream* stream) {
    Call call{stream};
    return stream->query(stream->end());
}

Result cuStreamDestroy_v2(Stream* stream) {
    Call call{stream};
    return stream->run_until(stream->end()), destroy(stream);
}

Result cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
    Call call{stream, event, event->stream};
    return enqueue(stream, [then = *event] { then.stream->run_until(then.position); });
}

Result cuEventCreate(Event** event, unsigned) {
    Call call;
    return create(event);
}

Result cuEventRecord(Event* event, Stream* stream) {
    Call call{event, stream};
    return *event = {stream, stream->end()}, SUCCESS;
}

Result cuEventQuery(Event* event) {
    Call call{event, event->stream};
    return event->stream->query(event->position);
}

Result cuEventSynchronize(Event* event) {
    Call call{event, event->stream};
    return event->stream->run_until(event->position), SUCCESS;
}

Result cuEventDestroy_v2(Event* event) {
    Call call{event};
    return destroy(event);
}

// Memory

Result cuMemPoolCreate(char** pool, const int* properties) {
    Call call;
    const int pinned_on_device_0[22] = {1, 0, 1, 0};
    if (std::memcmp(properties, pinned_on_device_0, sizeof pinned_on_device_0)) return INVALID_VALUE;
    return create(pool);
}

Result cuMemPoolSetAttribute(char* pool, int, void*) {
    Call call{pool};
    return SUCCESS;
}

Result cuMemPoolDestroy(char* pool) {
    Call call{pool};
    return destroy(pool);
}

Result cuMemAllocFromPoolAsync(char** address, size_t bytes, char* pool, Stream* stream) {
    Call call{pool, stream};
    const Result result = reserve(address, bytes);
    return result ? result : enqueue(stream, [block = *address] { map(block); });
}

Result cuMemFreeAsync(char* address, Stream* stream) {
    Call call{stream};
    return mark_freed(address), enqueue(stream, [=] { unmap(address); });
}

Result cuMemAlloc_v2(char** address, size_t bytes) {
    Call call;
    const Result result = reserve(address, bytes);
    return result ? result : (map(*address), SUCCESS);
}

Result cuMemFree_v2(char* address) {
    Call call;
    return mark_freed(address), unmap(address), SUCCESS;
}

Result cuMemHostAlloc(char** address, size_t bytes, unsigned) { return cuMemAlloc_v2(address, bytes); }
Result cuMemFreeHost(char* address) { return cuMemFree_v2(address); }

Result cuMemsetD8Async(char* to, unsigned char value, size_t bytes, Stream* stream) {
    Call call{stream};
    return enqueue(stream, [=] { std::memset(checked(to, bytes), value, bytes); });
}

Result cuMemcpyHtoDAsync_v2(char* to, const char* from, size_t bytes, Stream* stream) {
    Call call{stream};
    return enqueue(stream, [=] { std::memcpy(checked(to, bytes), from, bytes); });
}

Result cuMemcpyDtoHAsync_v2(char* to, char* from, size_t bytes, Stream* stream) {
    Call call{stream};
    return enqueue(stream, [=] { std::memcpy(to, checked(from, bytes), bytes); });
}

// Kernels. A module is also its one function.

Result cuModuleLoadData(Module** module, const uint64_t* image) {
    Call call;
    // The file stays open with the library, as the loader tells libraries apart by their paths.
    const int file = memfd_create("kernel", MFD_CLOEXEC);
    require(write(file, image + 1, *image) == ssize_t(*image), "cannot store a module");
    void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    if (!library) fail(dlerror());
    return create(module, {file, library, (const Kernel*)dlsym(library, "emulated_kernel")});
}

Result cuModuleGetFunction(Module** function, Module* module, const char* name) {
    Call call{module};
    return std::strcmp(name, module->kernel->name) ? NOT_FOUND : answer(function, module);
}

Result cuFuncSetAttribute(Module* module, int attribute, int value) {
    Call call{module};
    require(attribute == 8, "only the limit on dynamic shared memory is emulated");
    if (unsigned(value) > OPT_IN_SHARED_BYTES) return INVALID_VALUE;
    return module->max_dynamic_shared_bytes = value, SUCCESS;
}

Result cuModuleUnload(Module* module) {
    Call call{module};
    require(module->queued == 0, "a module is unloaded with a launch queued");
    return dlclose(module->library), close(module->file), destroy(module);
}

Result cuLaunchKernel(Module* module, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                      unsigned threads_y, unsigned threads_z, unsigned shared_bytes, Stream* stream,
                      void** arguments, void** extra) {
    Call call{module, stream};
    const Kernel& kernel = *module->kernel;
    const bool is_plain = blocks_y * blocks_z * threads_y * threads_z == 1 && !extra;
    require(is_plain, "a form of launch that is not emulated");
    if (blocks < 1 || blocks > INT32_MAX || threads < 1 || threads > kernel.max_threads) return INVALID_VALUE;
    if (shared_bytes > module->max_dynamic_shared_bytes) return INVALID_VALUE;

    std::vector<std::vector<Word>> copies;
    for (unsigned i = 0; i < kernel.argument_count; ++i) {
        const unsigned bytes = kernel.argument_sizes[i];
        std::memcpy(copies.emplace_back((bytes + 7) / 8).data(), arguments[i], bytes);
    }
    ++module->queued;
    return enqueue(stream, [=] {
        std::vector<const Word*> pointers;
        for (const auto& copy : copies) pointers.push_back(copy.data());
        run_grid(*module->kernel, pointers.data(), {blocks, threads, shared_bytes});
        --module->queued;
    });
}

}  // extern "C"
