#include <sys/mman.h>

#include <cstring>

#include "allocations.h"
#include "stalls.h"

namespace emulator {
namespace {

constexpr size_t PAGE = 64 << 10, ALIGNMENT = 256, MAX_PINNED_BYTES = size_t(4) << 30;
constexpr int ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS;

struct Pool {
    int device;
    std::shared_ptr<Devices> users = std::make_shared<Devices>(1 << device);
};

auto& pools = immortal<Table<Pool>>();
size_t pinned_bytes;

// Stands for the memory of `cuMemAlloc`, whose users are the devices that have enabled peer access.
const Pool& plain_memory(int device) {
    static auto& all = immortal<std::map<int, Pool>>();
    std::lock_guard guard(memory_lock);
    return all.try_emplace(device, Pool{device}).first->second;
}

size_t& bytes_in_use(Origin origin, int device) { return origin == Origin::Host ? pinned_bytes : device_bytes[device]; }
char* first_page(char* address) { return (char*)(uintptr_t(address) / PAGE * PAGE); }

// The allocation that holds a byte, or null. The lock is held.
const std::pair<const char* const, Allocation>* holder(const char* address) {
    auto found = allocations.upper_bound(address);
    if (found == allocations.begin()) return nullptr;
    --found;
    return size_t(address - found->first) < found->second.bytes ? &*found : nullptr;
}

// The same for some bytes, which may run from one virtual mapping into the next.
std::vector<const Allocation*> holders(const char* address, size_t bytes) {
    const auto* found = holder(address);
    if (!found) return {};
    std::vector<const Allocation*> all{&found->second};
    for (const char* end; size_t((end = found->first + found->second.bytes) - address) < bytes;) {
        found = found->second.origin == Origin::Virtual ? holder(end) : nullptr;
        require(found, "an access runs past its allocation");
        all.push_back(&found->second);
    }
    return all;
}

char* reserve(size_t bytes, Origin origin, const Pool& pool) {
    std::lock_guard guard(memory_lock);
    refuse_unless(bytes > 0);
    const size_t limit = origin == Origin::Host ? MAX_PINNED_BYTES : capacity();
    refuse_unless(bytes <= limit - bytes_in_use(origin, pool.device), OUT_OF_MEMORY);
    const size_t span = round_up(bytes, PAGE);
    void* pages = mmap(nullptr, span + 2 * PAGE, PROT_NONE, ANONYMOUS, -1, 0);
    refuse_unless(pages != MAP_FAILED, OUT_OF_MEMORY);
    char* address = first_page((char*)pages + PAGE - 1) + span - round_up(bytes, ALIGNMENT);
    allocations[address] = {bytes, origin, pool.device, pool.users};
    bytes_in_use(origin, pool.device) += bytes;
    return address;
}

char* map(char* address) {
    std::lock_guard guard(memory_lock);
    Allocation& allocation = allocations.at(address);
    const int error = mprotect(first_page(address), round_up(allocation.bytes, PAGE), PROT_READ | PROT_WRITE);
    require(!error, "more allocations are live than the system can map");
    std::memset(address, JUNK, allocation.bytes);
    allocation.is_mapped = true;
    return address;
}

void unmap(char* address) {
    std::lock_guard guard(memory_lock);
    const Allocation allocation = allocations.at(address);
    require(allocation.is_mapped, "memory is freed before its stream has allocated it");
    mmap(first_page(address), round_up(allocation.bytes, PAGE), PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0);
    bytes_in_use(allocation.origin, allocation.device) -= allocation.bytes;
    allocations.erase(address);
}

Allocation mark_freed(char* address, Residence expected) {
    std::lock_guard guard(memory_lock);
    const auto found = allocations.find(address);
    require(found != allocations.end() && !found->second.is_freed, "a free of what is not allocated");
    const Origin origin = found->second.origin;
    require(origin != Origin::Virtual, "a virtual mapping is freed as an allocation");
    require((origin == Origin::Host) == (expected == Residence::Pinned), "a free of the wrong kind of memory");
    found->second.is_freed = true;
    return found->second;
}

// The driver may wait for the device here, so a program can rely neither on that nor on the opposite.
void free_now(char* address, Residence expected) {
    const Allocation freed = mark_freed(address, expected);
    unmap(address);
    if (freed.origin == Origin::Host) await_all_residents(), synchronize_all_devices();
    if (freed.origin == Origin::Device) await_residents(freed.device), synchronize_device(freed.device);
}

char* allocate_in_order(size_t bytes, const Pool& pool, Handle stream) {
    refuse_unless(has_pools(), NOT_SUPPORTED);
    char* address = reserve(bytes, Origin::Pool, pool);
    enqueue(stream, [=] { map(address); });
    return address;
}

// Gives whether the driver knows the address. If it does not, the answer is zero.
bool pointer_attribute(void* answer, int attribute, const char* address) {
    std::lock_guard guard(memory_lock);
    const auto* found = holder(address);
    const bool is_known = found && !found->second.is_freed;
    const bool is_host = is_known && found->second.origin == Origin::Host;
    const bool has_context = is_host || (is_known && found->second.origin == Origin::Device);
    const auto give = [&](auto value) {
        *(decltype(value)*)answer = is_known ? value : decltype(value){};
        return is_known;
    };
    switch (attribute) {
        case 1: return give(has_context ? primary_context(found->second.device)->handle : 0);
        case 2: return give(is_host ? MemoryType::Host : MemoryType::Device);
        case 3: return give(address);                              // as the device sees it
        case 4: return give(is_host ? address : nullptr) && is_host;  // as the host does
        case 8: return give(0u);                                   // is managed
        case 9: return *(int*)answer = is_known ? found->second.device : -2, is_known;  // the device's ordinal
        case 11: return give(is_known ? found->first : nullptr);
        case 12: return give(is_known ? found->second.bytes : 0);
        default: fail("an attribute of a pointer that is not emulated");
    }
}

}  // namespace

size_t capacity() {
    static const size_t bytes = setting("WARPLOOM_EMULATE_MEMORY", size_t(1) << 30);
    return bytes;
}

bool has_pools() { return !setting("WARPLOOM_EMULATE_NO_POOLS", false); }

Residence residence(const char* address, size_t bytes) {
    std::lock_guard guard(memory_lock);
    const auto all = holders(address, bytes);
    if (all.empty()) return Residence::Pageable;
    return all[0]->origin == Origin::Host ? Residence::Pinned : Residence::Device;
}

void require_mapped(const char* address, size_t bytes) {
    std::lock_guard guard(memory_lock);
    const auto all = holders(address, bytes);
    require(!all.empty(), "an access to memory that has been freed, or was never allocated");
    require(all[0]->is_mapped, "an access before the allocation, in stream order");
}

void require_access(int device, Use use, const char* address, size_t bytes) {
    std::lock_guard guard(memory_lock);
    for (const Allocation* allocation : holders(address, bytes)) {
        const Origin origin = allocation->origin;
        if (origin == Origin::Host || allocation->users->test(device)) continue;
        require(origin != Origin::Virtual, "a device uses virtual memory without access from cuMemSetAccess");
        if (use == Use::Copy) continue;
        fail(origin == Origin::Pool ? "a device uses another's pool without access from cuMemPoolSetAccess"
                                    : "a device uses another's memory without cuCtxEnablePeerAccess");
    }
}

int device_at(Location location) {
    refuse_unless(location.type != 0);
    require(location.type == DEVICE_LOCATION, "a location that is not a device is not emulated");
    refuse_unless_device(location.id);
    return location.id;
}

void set_access(Devices& users, int owner, const AccessDescriptor* descriptors, size_t count) {
    refuse_unless(descriptors && count > 0);
    std::lock_guard guard(memory_lock);
    Devices changed = users;
    for (size_t i = 0; i < count; ++i) {
        const int device = device_at(descriptors[i].location);
        const Access access = descriptors[i].access;
        require(access != Access::Read, "access only to read is not emulated");
        refuse_unless(access == Access::None || access == Access::ReadWrite);
        refuse_unless(device == owner || are_peers(device, owner), INVALID_DEVICE);
        changed[device] = access == Access::ReadWrite;
    }
    users = changed;
}

extern "C" {

Result cuMemGetInfo_v2(size_t* free, size_t* total) {
    return in_context([&] {
        std::lock_guard guard(memory_lock);
        *total = capacity(), *free = capacity() - device_bytes[current_context()->device];
    });
}

Result cuMemAlloc_v2(char** address, size_t bytes) {
    return in_context([&] { *address = map(reserve(bytes, Origin::Device, plain_memory(current_context()->device))); });
}

Result cuMemFree_v2(char* address) {
    return in_context([&] { free_now(address, Residence::Device); });
}

// With unified addressing, all pinned memory is mapped for every device, at the host's address.
Result cuMemHostAlloc(char** address, size_t bytes, unsigned flags) {
    return in_context([&] {
        refuse_unless(flags < 8);
        *address = map(reserve(bytes, Origin::Host, {current_context()->device}));
    });
}

Result cuMemAllocHost_v2(char** address, size_t bytes) { return cuMemHostAlloc(address, bytes, 0); }

Result cuMemHostGetDevicePointer_v2(char** device, char* host, unsigned flags) {
    return in_context([&] { refuse_unless(flags == 0 && residence(host, 1) == Residence::Pinned), *device = host; });
}

Result cuMemFreeHost(char* address) {
    return in_context([&] { free_now(address, Residence::Pinned); });
}

Result cuMemPoolCreate(Handle* pool, const PoolProperties* properties) {
    return in_context([&] {
        refuse_unless(has_pools(), NOT_SUPPORTED);
        require(properties->max_bytes == 0, "a pool with a limit is not emulated");
        const int device = device_at(properties->location);
        const PoolProperties pinned{PINNED_ALLOCATION, 0, properties->location, nullptr, 0, {}};
        refuse_unless(!std::memcmp(properties, &pinned, sizeof pinned));
        *pool = pools.add(std::make_shared<Pool>(Pool{device}));
    });
}

// A pool keeps nothing back, so its threshold and trimming have no effect.
Result cuMemPoolSetAttribute(Handle pool, int attribute, void*) {
    return in_context([&] { pools[pool], refuse_unless(1 <= attribute && attribute <= 4); });
}

Result cuMemPoolSetAccess(Handle handle, const AccessDescriptor* descriptors, size_t count) {
    return in_context([&] {
        const auto pool = pools[handle];
        for (size_t i = 0; i < count; ++i)
            refuse_unless(descriptors[i].location.id != pool->device || descriptors[i].access == Access::ReadWrite);
        set_access(*pool->users, pool->device, descriptors, count);
    });
}

Result cuMemPoolTrimTo(Handle pool, size_t) {
    return in_context([&] { pools[pool]; });
}

Result cuMemPoolDestroy(Handle pool) {
    return in_context([&] { pools.remove(pool); });
}

Result cuMemAllocAsync(char** address, size_t bytes, Handle stream) {
    return in_context([&] { *address = allocate_in_order(bytes, {context_of(stream)->device}, stream); });
}

Result cuMemAllocFromPoolAsync(char** address, size_t bytes, Handle pool, Handle stream) {
    return in_context([&] { *address = allocate_in_order(bytes, *pools[pool], stream); });
}

Result cuMemFreeAsync(char* address, Handle stream) {
    return in_context([&] {
        refuse_unless(has_pools(), NOT_SUPPORTED);
        mark_freed(address, Residence::Device);
        enqueue(stream, [=] { unmap(address); });
    });
}

// This gives no access to the peer's pools or virtual memory.
Result cuCtxEnablePeerAccess(Handle peer, unsigned flags) {
    return in_context([&] {
        const int device = current_context()->device, owner = find_context(peer)->device;
        refuse_unless(flags == 0);
        refuse_unless(device != owner, INVALID_CONTEXT);
        refuse_unless(are_peers(device, owner), PEER_ACCESS_UNSUPPORTED);
        std::lock_guard guard(memory_lock);
        Devices& users = *plain_memory(owner).users;
        refuse_unless(!users[device], PEER_ACCESS_ALREADY_ENABLED);
        users.set(device);
    });
}

Result cuPointerGetAttribute(void* answer, int attribute, const char* address) {
    return in_context([&] { refuse_unless(pointer_attribute(answer, attribute, address)); });
}

Result cuPointerGetAttributes(unsigned count, const int* attributes, void** answers, const char* address) {
    return in_context([&] {
        for (unsigned i = 0; i < count; ++i) pointer_attribute(answers[i], attributes[i], address);
    });
}

Result cuMemGetAddressRange_v2(const char** start, size_t* bytes, const char* address) {
    return in_context([&] {
        std::lock_guard guard(memory_lock);
        const auto* found = holder(address);
        refuse_unless(found && !found->second.is_freed, NOT_FOUND);
        if (start) *start = found->first;
        if (bytes) *bytes = found->second.bytes;
    });
}

}  // extern "C"
}  // namespace emulator
