// The calls that wait for a resident kernel on a GPU.
//
// Such a kernel ends by itself before long, which would hide a missing request to park. So a setting
// makes it an error for one of these calls to meet one.
#pragma once

#include "streams.h"

namespace emulator {

void note_resident(int device, const Point& end);

// Waits for those that have been launched on one device, or on any.
void await_residents(int device);
void await_all_residents();

}  // namespace emulator
