#include "stalls.h"

#include <array>
#include <list>

namespace emulator {
namespace {

std::mutex residents_lock;
auto& resident_ends = immortal<std::array<std::list<Point>, MAX_DEVICES>>();

void forget_ended(int device) {
    resident_ends[device].remove_if([](const Point& end) { return end.is_reached(); });
}

}  // namespace

void note_resident(int device, const Point& end) {
    std::lock_guard guard(residents_lock);
    forget_ended(device);
    resident_ends[device].push_back(end);
}

void await_residents(int device) {
    static const bool is_strict = setting("WARPLOOM_EMULATE_NO_STALLS", 0);
    std::unique_lock guard(residents_lock);
    forget_ended(device);
    const auto ends = resident_ends[device];
    guard.unlock();
    require(ends.empty() || !is_strict || has_trapped(), "a call waits for a resident kernel");
    for (const Point& end : ends) end.await();
}

void await_all_residents() {
    for (int device = 0; device < device_count(); ++device) await_residents(device);
}

}  // namespace emulator
