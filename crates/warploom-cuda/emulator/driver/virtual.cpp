// Virtual memory management. A mapping is an allocation that no device may use until it is given access.

#include <sys/mman.h>

#include <cstring>

#include "allocations.h"
#include "streams.h"

namespace emulator {

// Shared pages, which each mapping shows at a second address.
struct Backing {
    const int device;
    const size_t bytes;
    void* pages;

    Backing(int device, size_t bytes) : device(device), bytes(bytes) {
        std::lock_guard guard(memory_lock);
        refuse_unless(bytes <= capacity() - device_bytes[device], OUT_OF_MEMORY);
        pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        refuse_unless(pages != MAP_FAILED, OUT_OF_MEMORY);
        std::memset(pages, JUNK, bytes);
        mprotect(pages, bytes, PROT_NONE);
        device_bytes[device] += bytes;
    }

    ~Backing() {
        std::lock_guard guard(memory_lock);
        munmap(pages, bytes);
        device_bytes[device] -= bytes;
    }
};

namespace {

constexpr size_t GRANULE = 2 << 20;
constexpr int UNBACKED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

auto& backings = immortal<Table<Backing>>();
auto& reservations = immortal<std::map<const char*, size_t>>();

Result with_mappings(const Work& body) {
    return initialised([&] {
        std::lock_guard guard(memory_lock);
        body();
    });
}

bool is_whole_granules(size_t bytes) { return bytes > 0 && bytes % GRANULE == 0; }

int device_for(const AllocationProperties& properties) {
    refuse_unless(properties.type == PINNED_ALLOCATION && !properties.windows_metadata);
    require(!properties.handle_types && !properties.flags, "memory that is exported or compressed is not emulated");
    return device_at(properties.location);
}

bool is_reserved(const char* start, size_t bytes) {
    auto found = reservations.upper_bound(start);
    if (found == reservations.begin()) return false;
    --found;
    return bytes <= found->second && size_t(start - found->first) <= found->second - bytes;
}

bool holds_a_mapping(const char* start, size_t bytes) {
    auto last = allocations.lower_bound(start + bytes);
    if (last == allocations.begin()) return false;
    --last;
    return last->first + last->second.bytes > start;
}

// Refuses a range that is not made of whole mappings.
std::vector<char*> mappings_in(char* start, size_t bytes) {
    std::vector<char*> starts;
    for (size_t offset = 0; offset < bytes;) {
        const auto found = allocations.find(start + offset);
        refuse_unless(found != allocations.end() && found->second.origin == Origin::Virtual);
        refuse_unless(found->second.bytes <= bytes - offset);
        starts.push_back(start + offset);
        offset += found->second.bytes;
    }
    refuse_unless(!starts.empty());
    return starts;
}

}  // namespace

extern "C" {

Result cuMemGetAllocationGranularity(size_t* bytes, const AllocationProperties* properties, unsigned option) {
    return initialised([&] { device_for(*properties), refuse_unless(option <= 1), *bytes = GRANULE; });
}

// The hint is ignored, and there is a guard on each side.
Result cuMemAddressReserve(char** address, size_t bytes, size_t alignment, uintptr_t hint, unsigned long long flags) {
    return with_mappings([&] {
        refuse_unless(is_whole_granules(bytes) && !(alignment & (alignment - 1)) && hint % GRANULE == 0 && flags == 0);
        alignment = std::max(alignment, GRANULE);
        refuse_unless(bytes < SIZE_MAX / 4 && alignment < SIZE_MAX / 4, OUT_OF_MEMORY);
        void* pages = mmap(nullptr, bytes + alignment + GRANULE, PROT_NONE, UNBACKED, -1, 0);
        refuse_unless(pages != MAP_FAILED, OUT_OF_MEMORY);
        *address = (char*)round_up(uintptr_t(pages) + 1, alignment);
        reservations[*address] = bytes;
    });
}

Result cuMemAddressFree(char* address, size_t bytes) {
    return with_mappings([&] {
        const auto found = reservations.find(address);
        refuse_unless(found != reservations.end() && found->second == bytes);
        require(!holds_a_mapping(address, bytes), "addresses are freed while they are mapped");
        reservations.erase(found);
    });
}

Result cuMemCreate(Handle* backing, size_t bytes, const AllocationProperties* properties, unsigned long long flags) {
    return initialised([&] {
        refuse_unless(is_whole_granules(bytes) && flags == 0);
        *backing = backings.add(std::make_shared<Backing>(device_for(*properties), bytes));
    });
}

Result cuMemRelease(Handle backing) {
    return initialised([&] { backings.remove(backing); });
}

Result cuMemMap(char* address, size_t bytes, size_t offset, Handle handle, unsigned long long flags) {
    return with_mappings([&] {
        const auto backing = backings[handle];
        refuse_unless(is_whole_granules(bytes) && uintptr_t(address) % GRANULE == 0 && flags == 0);
        refuse_unless(offset == 0, NOT_SUPPORTED);
        refuse_unless(bytes <= backing->bytes && is_reserved(address, bytes) && !holds_a_mapping(address, bytes));
        const void* view = mremap(backing->pages, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, address);
        require(view == address, "the system cannot map memory at a second address");
        allocations[address] = {bytes, Origin::Virtual, backing->device, std::make_shared<Devices>(), true, false, backing};
    });
}

// This does not wait for the device, so work that still uses the range crashes.
Result cuMemUnmap(char* address, size_t bytes) {
    return with_mappings([&] {
        for (char* start : mappings_in(address, bytes)) allocations.erase(start);
        mmap(address, bytes, PROT_NONE, UNBACKED | MAP_FIXED, -1, 0);
    });
}

Result cuMemSetAccess(char* address, size_t bytes, const AccessDescriptor* descriptors, size_t count) {
    return with_mappings([&] {
        for (char* start : mappings_in(address, bytes)) {
            const Allocation& mapping = allocations.at(start);
            set_access(*mapping.users, mapping.device, descriptors, count);
            mprotect(start, mapping.bytes, mapping.users->any() ? PROT_READ | PROT_WRITE : PROT_NONE);
        }
    });
}

}  // extern "C"
}  // namespace emulator
