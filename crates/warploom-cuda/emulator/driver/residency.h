// The room that cooperative launches take on multiprocessors.
//
// Such a launch starts only when all its blocks fit beside those of the others. Two that wait for
// each other and do not fit together therefore hang, as they would on a GPU. Of all these, only
// resident kernels take room from other launches.
#pragma once

#include "contexts.h"

namespace emulator {

std::vector<unsigned> numbers_of(const Multiprocessors& multiprocessors);

// Waits until resident kernels leave room for one block of an independent launch.
void await_corner(const Context& context, unsigned blocks_per_multiprocessor);

// Holds the room for one launch.
class Residency {
public:
    // Waits until there is room.
    Residency(const Context& context, const Kernel& kernel, Word blocks, unsigned blocks_per_multiprocessor);
    Residency(const Residency&) = delete;
    ~Residency();

    // Of each block.
    const std::vector<unsigned>& multiprocessors() const { return homes; }

private:
    bool try_to_place(const std::vector<unsigned>& candidates, Word blocks);

    int device;
    unsigned block_load;
    // The part of that which independent launches cannot use.
    unsigned lasting_load;
    std::vector<unsigned> homes;
};

}  // namespace emulator
