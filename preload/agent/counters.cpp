#include "preload/agent/counters.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "preload/agent/pace.h"
#include "preload/agent/papi_events.h"
#include "preload/agent/perf_event.h"

namespace perfwrap::agent {
namespace {

constexpr std::string_view kNone = "none", kCyclesAndInstructions = "PAPI_TOT_CYC,PAPI_TOT_INS";
constexpr size_t kMaxAttachedThreads = 512;

// Processors differ in which cache level they can count. The first that works is taken.
constexpr std::array kCacheMissEvents = {"PAPI_L3_TCM", "PAPI_L2_TCM", "PAPI_L2_DCM", "PAPI_L1_DCM",
                                         "perf::CACHE-MISSES"};

// Asks the kernel directly, because PAPI lists presets that the machine cannot count, and its
// errors do not name the cause.
std::optional<std::string> why_no_counters() {
  perf_event_attr event{};
  event.type = PERF_TYPE_HARDWARE;
  event.config = PERF_COUNT_HW_INSTRUCTIONS;
  event.disabled = 1;
  if (open_perf_event(event, 0)) return std::nullopt;
  return why_perf_failed(errno);
}

// The kernel has these on any processor, also on one that is newer than PAPI's tables.
struct KernelEvent {
  const char* name;
  uint64_t number;
};
constexpr auto kKernelEvents = std::to_array<KernelEvent>({
    {"PAPI_TOT_CYC", PERF_COUNT_HW_CPU_CYCLES},
    {"PAPI_TOT_INS", PERF_COUNT_HW_INSTRUCTIONS},
    {"perf::CACHE-MISSES", PERF_COUNT_HW_CACHE_MISSES},
});

// None if any of them cannot be counted so.
std::vector<File> open_in_kernel(int tid, const Strings& events) {
  std::vector<File> files;
  for (const std::string& name : events) {
    const auto* known = std::ranges::find(kKernelEvents, name, &KernelEvent::name);
    if (known == kKernelEvents.end()) return {};
    perf_event_attr event{};
    event.type = PERF_TYPE_HARDWARE;
    event.config = known->number;
    // A count that shared its register with another would be too small.
    event.pinned = 1;
    if (!files.emplace_back(open_perf_event(event, tid))) return {};
  }
  return files;
}

std::optional<spool::Numbers> read_from_kernel(const std::vector<File>& files) {
  spool::Numbers values;
  for (const File& file : files) {
    if (read(file.fd(), &values.emplace_back(), sizeof(int64_t)) != sizeof(int64_t))
      return std::nullopt;
  }
  return values;
}

template <class CanCount>
spool::Counters choose_with(const std::string& list, CanCount can_count) {
  Strings events;
  // Adds the event if it can be counted beside those already chosen.
  const auto try_to_add = [&](const std::string& event) {
    events.push_back(event);
    if (can_count(events)) return true;
    events.pop_back();
    return false;
  };
  Strings missing;
  for (const std::string_view name : split(list.empty() ? kCyclesAndInstructions : list, ',')) {
    const std::string event(trim(name));
    if (!try_to_add(event)) missing.push_back(event);
  }
  if (list.empty() && std::ranges::none_of(kCacheMissEvents, try_to_add))
    missing.emplace_back("cache misses");
  if (missing.empty()) return {events, ""};
  return {events,
          join(missing, ", ") + ": PAPI cannot count that on this processor, or not all at once"};
}

spool::Counters choose(const std::string& list, bool& uses_papi) {
  if (list == kNone) return {{}, "turned off with --counters none"};
  if (const auto problem = why_no_counters()) return {{}, *problem};
  const auto problem = papi::start();
  spool::Counters by_papi =
      problem ? spool::Counters{{}, *problem} : choose_with(list, [](const Strings& events) {
        const int event_set = papi::attach(getpid(), events);
        papi::detach(event_set);
        return event_set >= 0;
      });
  if (by_papi.problem.empty()) return by_papi;
  spool::Counters by_kernel =
      choose_with(list, [](const Strings& events) { return !open_in_kernel(0, events).empty(); });
  uses_papi = by_kernel.events.size() <= by_papi.events.size();
  return uses_papi ? by_papi : by_kernel;
}

}  // namespace

std::optional<std::string> check_counter_names(const std::string& list) {
  if (list == kNone) return std::nullopt;
  const auto names = split(list, ',');
  if (names.empty()) return "--counters needs a list such as PAPI_TOT_CYC,PAPI_TOT_INS, or none";
  if (auto problem = papi::start(); problem && !papi::knows_names()) return problem;
  for (const std::string_view name : names) {
    if (!papi::may_exist(std::string(trim(name)))) {
      return "unknown counter '" + printable(name) +
             "': papi_avail and papi_native_avail list the names";
    }
  }
  return std::nullopt;
}

Counters::~Counters() {
  for (const auto& [thread, attachment] : attachments_) papi::detach(attachment.event_set);
}

void Counters::consider(int64_t thread, int tid, int64_t cpu_ns) {
  if (cpu_ns < kBusyCpuNs || attachments_.contains(thread)) return;
  if (!events_) {
    const spool::Counters chosen = choose(list_, uses_papi_);
    events_ = chosen.events;
    output_.add(chosen);
  }
  if (events_->empty()) return;
  Attachment attachment{.first_cpu_ns = cpu_ns, .last_cpu_ns = cpu_ns};
  if (attachments_.size() < kMaxAttachedThreads) {
    if (uses_papi_) attachment.event_set = papi::attach(tid, *events_);
    if (!uses_papi_) attachment.files = open_in_kernel(tid, *events_);
  }
  if (!attachment.counts()) ++uncounted_threads_;
  attachments_[thread] = std::move(attachment);
}

void Counters::sample(int64_t thread, int64_t time_ns, int64_t cpu_ns) {
  const auto found = attachments_.find(thread);
  if (found == attachments_.end()) return;
  Attachment& attachment = found->second;
  if (!attachment.counts() || attachment.last_cpu_ns == cpu_ns) return;
  attachment.last_cpu_ns = cpu_ns;
  if (auto values = uses_papi_ ? papi::read(attachment.event_set, events_->size())
                               : read_from_kernel(attachment.files)) {
    output_.add(spool::CounterSample{thread, time_ns, cpu_ns - attachment.first_cpu_ns, *values});
  }
}

void Counters::close(int64_t thread, int64_t time_ns, int64_t cpu_ns) {
  const auto found = attachments_.find(thread);
  if (found == attachments_.end()) return;
  found->second.last_cpu_ns = -1;
  sample(thread, time_ns, cpu_ns);
  papi::detach(found->second.event_set);
  attachments_.erase(found);
}

}  // namespace perfwrap::agent
