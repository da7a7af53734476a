#include "gui/model/waits.h"

#include <fmt/core.h>

#include <algorithm>

#include "gui/model/time_view.h"
#include "report/render/role_wording.h"

namespace perfwrap::gui {

std::span<const Run::Wait> waits_in(const Run::Thread& thread, Range range) {
  const auto first = std::ranges::partition_point(
      thread.waits, [&](const Run::Wait& each) { return each.range.to_ns <= range.from_ns; });
  const auto end = std::find_if(first, thread.waits.end(), [&](const Run::Wait& each) {
    return each.range.from_ns >= range.to_ns;
  });
  return {first, end};
}

const Run::Wait* wait_at(const Run& run, std::span<const int> threads, Range moment) {
  const Run::Wait* longest = nullptr;
  for (const int thread : threads) {
    for (const Run::Wait& each : waits_in(run.threads[thread], moment)) {
      if (longest == nullptr || each.range.length_ns() > longest->range.length_ns())
        longest = &each;
    }
  }
  return longest;
}

std::vector<const Run::Message*> messages_in(const Run& run, Range range, size_t most) {
  std::vector<const Run::Message*> found;
  for (const Run::Message& each : run.messages) {
    if (each.range.from_ns >= range.to_ns) break;
    if (each.range.to_ns > range.from_ns && each.sender != each.receiver) found.push_back(&each);
    if (found.size() > most) return {};
  }
  return found;
}

std::optional<size_t> next_link(const Run& run, std::optional<size_t> from, bool is_forward,
                                Range in_sight) {
  const std::vector<Run::Link>& path = run.critical_path;
  if (path.empty()) return std::nullopt;
  const size_t last = path.size() - 1;
  if (from) return is_forward ? std::min(*from + 1, last) : std::max<size_t>(*from, 1) - 1;
  size_t at = is_forward ? 0 : last;
  if (is_forward) {
    while (at < last && path[at].range.to_ns <= in_sight.from_ns) ++at;
  } else {
    while (at > 0 && path[at].range.from_ns >= in_sight.to_ns) --at;
  }
  return at;
}

std::string name_with_role(const Run& run, int thread) {
  const std::string role = run.name_of_role({&thread, 1});
  const std::string name = run.name_of_thread(thread);
  return role.empty() || role == name ? name : fmt::format("{} in {}", role, name);
}

Strings wait_lines(const Run& run, const Run::Wait& wait) {
  const std::string way = render::through_text(wait.through);
  Strings lines = {fmt::format("A wait of {}{}", length_text(wait.range.length_ns()),
                               way.empty() ? "" : " " + way)};
  if (wait.waker == kNone) {
    lines.emplace_back("Who ended it is unknown");
  } else {
    lines.push_back(fmt::format("Ended by {}{}", name_with_role(run, wait.waker),
                                wait.inferred ? " (inferred)" : ""));
  }
  lines.push_back("The waiter is " + name_with_role(run, wait.thread));
  lines.push_back(range_text(wait.range));
  return lines;
}

Strings link_lines(const Run& run, size_t index) {
  const Run::Link& own = run.critical_path[index];
  return {fmt::format("Critical path, link {} of {}", index + 1, run.critical_path.size()),
          name_with_role(run, own.thread), range_text(own.range)};
}

}  // namespace perfwrap::gui
