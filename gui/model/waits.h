// Single waits, messages and the critical path: finding them by time, and what to say of them.
#pragma once

#include "gui/model/run.h"

namespace perfwrap::gui {

// The thread's waits that touch the range.
std::span<const Run::Wait> waits_in(const Run::Thread& thread, Range range);
// The longest wait of these threads that touches the moment, or null.
const Run::Wait* wait_at(const Run& run, std::span<const int> threads, Range moment);

// The messages that touch the range. None if they are more than `most`, and would hide the lanes.
std::vector<const Run::Message*> messages_in(const Run& run, Range range, size_t most);

// The link of the critical path after or before `from`, which stays at either end. Without `from`,
// it is the first or the last one in sight. Nothing if the run has no critical path.
std::optional<size_t> next_link(const Run& run, std::optional<size_t> from, bool is_forward,
                                Range in_sight);

// "learn in worker 2": its role, if it is a member of one, and its own name.
std::string name_with_role(const Run& run, int thread);
// What it is, and then all that is known of it.
Strings wait_lines(const Run& run, const Run::Wait& wait);
Strings link_lines(const Run& run, size_t index);

}  // namespace perfwrap::gui
