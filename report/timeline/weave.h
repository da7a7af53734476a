// Joins a thread's stretches with its calls. Whoever adds up the time that these two report, for
// all the calls in a range, has the thread's true account there.
#pragma once

#include "report/timeline/call.h"
#include "report/timeline/stretch.h"

namespace perfwrap::timeline {

// Calls visit(from_ns, to_ns, mixes) for each stretch's part of the range. All of that time counts
// as mixes.outside at first.
template <class Visit>
void each_stretch(std::span<const Stretch> stretches, int64_t from_ns, int64_t to_ns, Visit visit) {
  for (const Stretch& stretch : stretches_in(stretches, from_ns, to_ns))
    visit(std::max(stretch.start_ns, from_ns), std::min(stretch.end_ns, to_ns), mixes_of(stretch));
}

struct CallPart {
  int64_t from_ns = 0, to_ns = 0;
  double density = 1;    // this much of it counts as mixes.inside instead
  bool is_late = false;  // the call was waiting for a late rank
};

// Calls enter(mixes) for each stretch that has calls in the range, then visit(part) for their parts
// in it. The calls are in the order of their starts.
template <class Enter, class Visit>
void each_call_part(std::span<const Stretch> stretches, std::span<const Call> calls,
                    int64_t from_ns, int64_t to_ns, Enter enter, Visit visit) {
  auto call = calls.begin();
  if (call == calls.end()) return;
  for (const Stretch& stretch : stretches_in(stretches, std::max(from_ns, call->start_ns), to_ns)) {
    const int64_t start_ns = std::max(stretch.start_ns, from_ns);
    const int64_t end_ns = std::min(stretch.end_ns, to_ns);
    while (call != calls.end() && call->end_ns <= start_ns) ++call;
    if (call == calls.end()) return;
    if (call->start_ns < end_ns) enter(mixes_of(stretch));
    for (auto at = call; at != calls.end() && at->start_ns < end_ns; ++at) {
      const int64_t first_ns = std::max(at->start_ns, start_ns);
      const int64_t last_ns = std::min(at->end_ns, end_ns);
      if (last_ns <= first_ns) continue;
      const int64_t came_ns = std::clamp(at->start_ns + at->waited_ns, first_ns, last_ns);
      if (came_ns > first_ns) visit(CallPart{first_ns, came_ns, at->density(), true});
      if (last_ns > came_ns) visit(CallPart{came_ns, last_ns, at->density(), false});
    }
  }
}

}  // namespace perfwrap::timeline
