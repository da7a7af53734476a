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

spool::Counters choose(const std::string& list) {
  if (list == kNone) return {{}, "turned off with --counters none"};
  auto problem = why_no_counters();
  if (!problem) problem = papi::start();
  if (problem) return {{}, *problem};

  Strings events;
  // Adds the event if it can be counted beside those already chosen.
  const auto try_to_add = [&](const std::string& event) {
    events.push_back(event);
    const int event_set = papi::attach(getpid(), events);
    if (event_set < 0) events.pop_back();
    papi::detach(event_set);
    return event_set >= 0;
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
    const spool::Counters chosen = choose(list_);
    events_ = chosen.events;
    output_.add(chosen);
  }
  if (events_->empty()) return;
  const int event_set =
      attachments_.size() < kMaxAttachedThreads ? papi::attach(tid, *events_) : -1;
  if (event_set < 0) ++uncounted_threads_;
  attachments_[thread] = {event_set, cpu_ns, cpu_ns};
}

void Counters::sample(int64_t thread, int64_t time_ns, int64_t cpu_ns) {
  const auto found = attachments_.find(thread);
  if (found == attachments_.end()) return;
  Attachment& attachment = found->second;
  if (attachment.event_set < 0 || attachment.last_cpu_ns == cpu_ns) return;
  attachment.last_cpu_ns = cpu_ns;
  if (auto values = papi::read(attachment.event_set, events_->size())) {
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
