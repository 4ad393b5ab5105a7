// Device memory and pinned host memory.
//
// An allocation ends just before a page that is never mapped. It starts as junk when its stream
// allocates it and is unmapped when its stream frees it. Addresses are never used again, so a
// kernel that touches memory out of its time crashes.
#pragma once

#include "contexts.h"

namespace emulator {

constexpr size_t MAX_PITCH = INT32_MAX;

enum class Residence { Pageable, Pinned, Device };

// Of each device.
size_t capacity();
bool has_pools();

// Where some bytes are. It fails if they start in an allocation and end outside it.
Residence residence(const char* address, size_t bytes);

// Fails unless the bytes are in an allocation that is mapped at this moment.
void require_mapped(const char* address, size_t bytes);

// A copy reaches any device's memory, through the host if it must. Virtual memory is the exception.
enum class Use { Direct, Copy };

// Fails if any of the bytes are in an allocation that the device may not use in this way.
void require_access(int device, Use use, const char* address, size_t bytes);

// The work of a graph's nodes.
Work copy_work(const Copy3D& copy, int device);
Work memset_work(const MemsetParameters& memset, int device);

}  // namespace emulator
