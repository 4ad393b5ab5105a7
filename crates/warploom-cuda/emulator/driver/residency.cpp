#include "residency.h"

#include <algorithm>
#include <array>
#include <condition_variable>

namespace emulator {
namespace {

constexpr unsigned FULL_LOAD = 1 << 20;

std::mutex loads_lock;
auto& has_room = immortal<std::condition_variable>();
std::array<unsigned, MAX_MULTIPROCESSORS> loads[MAX_DEVICES], lasting_loads[MAX_DEVICES];

}  // namespace

std::vector<unsigned> numbers_of(const Multiprocessors& multiprocessors) {
    std::vector<unsigned> numbers;
    for (unsigned number = 0; number < MAX_MULTIPROCESSORS; ++number)
        if (multiprocessors[number]) numbers.push_back(number);
    return numbers;
}

void await_corner(const Context& context, unsigned blocks_per_multiprocessor) {
    const auto candidates = numbers_of(context.multiprocessors);
    const unsigned most = FULL_LOAD - FULL_LOAD / blocks_per_multiprocessor;
    const auto fits = [&](unsigned number) { return lasting_loads[context.device][number] <= most; };
    std::unique_lock guard(loads_lock);
    has_room.wait(guard, [&] { return std::any_of(candidates.begin(), candidates.end(), fits); });
}

Residency::Residency(const Context& context, const Kernel& kernel, Word blocks, unsigned blocks_per_multiprocessor)
    : device(context.device),
      block_load(FULL_LOAD / blocks_per_multiprocessor),
      lasting_load(kernel.is_resident() ? block_load : 0) {
    const auto candidates = numbers_of(context.multiprocessors);
    std::unique_lock guard(loads_lock);
    has_room.wait(guard, [&] { return try_to_place(candidates, blocks); });
    for (unsigned home : homes) lasting_loads[device][home] += lasting_load;
}

Residency::~Residency() {
    std::lock_guard guard(loads_lock);
    for (unsigned home : homes) loads[device][home] -= block_load, lasting_loads[device][home] -= lasting_load;
    has_room.notify_all();
}

bool Residency::try_to_place(const std::vector<unsigned>& candidates, Word blocks) {
    auto trial = loads[device];
    const auto is_lighter = [&](unsigned a, unsigned b) { return trial[a] < trial[b]; };
    for (homes.clear(); homes.size() < blocks;) {
        homes.push_back(*std::min_element(candidates.begin(), candidates.end(), is_lighter));
        if ((trial[homes.back()] += block_load) > FULL_LOAD) return false;
    }
    loads[device] = trial;
    return true;
}

}  // namespace emulator
