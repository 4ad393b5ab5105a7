// Copies and memsets. Their ranges are checked when they are queued and again when they run.
//
// Device and pinned memory is accessed when the copy runs. Pageable memory is accessed during the
// call, as on hardware: an upload stages it, and a download blocks.

#include <cstring>

#include "memory.h"
#include "streams.h"

namespace emulator {
namespace {

struct Extent {
    size_t width, height, depth;

    size_t bytes() const { return width * height * depth; }
};

// One side of a copy.
struct Rows {
    char* start;
    size_t pitch, plane_pitch;
    Residence where = Residence::Pageable;

    char* row(size_t y, size_t z) const { return start + z * plane_pitch + y * pitch; }
    size_t span(Extent extent) const { return row(extent.height - 1, extent.depth - 1) + extent.width - start; }
};

Rows locate(const Copy3D::Side& side, Extent extent, int device) {
    refuse_unless(!side.level && !side.reserved);
    require(side.type == MemoryType::Host || side.type == MemoryType::Device || side.type == MemoryType::Unified,
            "a copy names a type of memory that is not emulated");
    if (extent.height > 1 || extent.depth > 1)
        refuse_unless(side.x + extent.width <= side.pitch && side.pitch <= MAX_PITCH);
    if (extent.depth > 1) refuse_unless(side.y + extent.height <= side.height);

    Rows rows{side.type == MemoryType::Host ? side.host : side.device, side.pitch, side.pitch * side.height};
    rows.start = rows.row(side.y, side.z) + side.x;
    rows.where = residence(rows.start, rows.span(extent));
    require_access(device, Use::Copy, rows.start, rows.span(extent));
    if (side.type == MemoryType::Host) require(rows.where != Residence::Device, "a copy's host side is on the device");
    if (side.type == MemoryType::Device) require(rows.where != Residence::Pageable, "a copy's device side is not allocated");
    return rows;
}

void copy_rows(Rows to, Rows from, Extent extent) {
    for (const Rows& rows : {to, from})
        if (rows.where != Residence::Pageable) require_mapped(rows.start, rows.span(extent));
    for (size_t z = 0; z < extent.depth; ++z)
        for (size_t y = 0; y < extent.height; ++y) std::memcpy(to.row(y, z), from.row(y, z), extent.width);
}

void queue_copy(const Copy3D& copy, Handle stream) {
    const Extent extent{copy.width, copy.height, copy.depth};
    if (extent.bytes() == 0) return;
    const int device = context_of(stream)->device;
    Rows from = locate(copy.from, extent, device), to = locate(copy.to, extent, device);
    const auto stage = std::make_shared<std::vector<char>>();
    if (from.where == Residence::Pageable) {
        stage->resize(extent.bytes());
        const Rows staged{stage->data(), extent.width, extent.width * extent.height};
        copy_rows(staged, from, extent);
        from = staged;
    }
    const Point end = enqueue(stream, [to, from, extent, stage] { copy_rows(to, from, extent); });
    if (to.where == Residence::Pageable) synchronize(end);
}

Copy3D::Side widened(const Copy2D::Side& side) {
    return {side.x, side.y, 0, 0, side.type, side.host, side.device, side.array, nullptr, side.pitch, 0};
}

Result copy_bytes(MemoryType to_type, char* to, MemoryType from_type, char* from, size_t bytes, Handle stream) {
    const auto side = [](MemoryType type, char* at) { return widened({0, 0, type, at, at, nullptr, 0}); };
    return in_context([&] { queue_copy({side(from_type, from), side(to_type, to), bytes, 1, 1}, stream); });
}

Result set_elements(char* to, unsigned value, unsigned element_bytes, size_t count, Handle stream) {
    return in_context([&] {
        if (count > 0) enqueue(stream, memset_work({to, 0, value, element_bytes, count, 1}, context_of(stream)->device));
    });
}

}  // namespace

Work copy_work(const Copy3D& copy, int device) {
    const Extent extent{copy.width, copy.height, copy.depth};
    refuse_unless(extent.bytes() > 0);
    const Rows to = locate(copy.to, extent, device), from = locate(copy.from, extent, device);
    return [=] { copy_rows(to, from, extent); };
}

Work memset_work(const MemsetParameters& memset, int device) {
    const size_t size = memset.element_bytes, width = memset.width * size;
    refuse_unless((size == 1 || size == 2 || size == 4) && uintptr_t(memset.to) % size == 0);
    refuse_unless(width > 0 && (memset.height == 1 || (memset.height > 1 && memset.pitch >= width)));
    const size_t span = (memset.height - 1) * memset.pitch + width;
    require(residence(memset.to, span) != Residence::Pageable, "a memset of what is not allocated");
    require_access(device, Use::Direct, memset.to, span);
    return [=] {
        require_mapped(memset.to, span);
        for (size_t y = 0; y < memset.height; ++y)
            for (size_t x = 0; x < width; ++x) memset.to[y * memset.pitch + x] = memset.value >> (x & (size - 1)) * 8;
    };
}

extern "C" {

Result cuMemcpyHtoDAsync_v2(char* to, char* from, size_t bytes, Handle stream) {
    return copy_bytes(MemoryType::Device, to, MemoryType::Host, from, bytes, stream);
}

Result cuMemcpyDtoHAsync_v2(char* to, char* from, size_t bytes, Handle stream) {
    return copy_bytes(MemoryType::Host, to, MemoryType::Device, from, bytes, stream);
}

Result cuMemcpyDtoDAsync_v2(char* to, char* from, size_t bytes, Handle stream) {
    return copy_bytes(MemoryType::Device, to, MemoryType::Device, from, bytes, stream);
}

Result cuMemcpyAsync(char* to, char* from, size_t bytes, Handle stream) {
    return copy_bytes(MemoryType::Unified, to, MemoryType::Unified, from, bytes, stream);
}

Result cuMemcpyPeerAsync(char* to, Handle to_context, char* from, Handle from_context, size_t bytes, Handle stream) {
    const Result result = in_context([&] {
        require_access(find_context(to_context)->device, Use::Direct, to, bytes);
        require_access(find_context(from_context)->device, Use::Direct, from, bytes);
    });
    return result ? result : cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

// From pageable memory, this returns once the bytes are staged, which is before they arrive.
Result cuMemcpyHtoD_v2(char* to, char* from, size_t bytes) {
    const Result result = cuMemcpyHtoDAsync_v2(to, from, bytes, DEFAULT_STREAM);
    if (result || residence(from, bytes) == Residence::Pageable) return result;
    return in_context([] { synchronize(end_of(DEFAULT_STREAM)); });
}

Result cuMemcpyDtoH_v2(char* to, char* from, size_t bytes) {
    const Result result = cuMemcpyDtoHAsync_v2(to, from, bytes, DEFAULT_STREAM);
    return result ? result : in_context([] { synchronize(end_of(DEFAULT_STREAM)); });
}

Result cuMemcpy2DAsync_v2(const Copy2D* copy, Handle stream) {
    return in_context([&] { queue_copy({widened(copy->from), widened(copy->to), copy->width, copy->height, 1}, stream); });
}

Result cuMemcpy3DAsync_v2(const Copy3D* copy, Handle stream) {
    return in_context([&] { queue_copy(*copy, stream); });
}

Result cuMemsetD8_v2(char* to, uint8_t value, size_t count) { return set_elements(to, value, 1, count, DEFAULT_STREAM); }

Result cuMemsetD8Async(char* to, uint8_t value, size_t count, Handle stream) {
    return set_elements(to, value, 1, count, stream);
}

Result cuMemsetD32Async(char* to, uint32_t value, size_t count, Handle stream) {
    return set_elements(to, value, 4, count, stream);
}

}  // extern "C"
}  // namespace emulator
