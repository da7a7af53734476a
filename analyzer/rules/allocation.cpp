// allocation: the allocator, page faults on memory that was given back, or the garbage collector.

#include "analyzer/ingest/path_activity.h"
#include "analyzer/rules/advice.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/waste.h"
#include "catalog/symbols.h"

namespace perfwrap::rules {
namespace {

double faults_of(const Model& model, const Process& process, int64_t from_ns) {
  double faults = 0;
  for (const ThreadId id : process.threads) {
    const Thread& thread = model.recording.threads[id];
    const auto first = std::ranges::lower_bound(thread.samples.begin(), thread.samples.end() - 1,
                                                from_ns, {}, &spool::ThreadSample::time_ns);
    faults += static_cast<double>(thread.totals().minor_faults - first->minor_faults);
  }
  return faults;
}

// Any program must touch its memory once. The faults that it could do without are those beyond the
// pages that it ever held, or those after it has stopped growing.
double needless_share(const Model& model, const Process& process) {
  const auto peak_bytes = static_cast<double>(process.totals.peak_memory_bytes);
  const double faults = faults_of(model, process, INT64_MIN);
  const int64_t page_bytes = model.recording.nodes[process.node].description.page_bytes;
  if (faults <= 0 || peak_bytes <= 0 || page_bytes <= 0) return 0;
  const auto grown = std::ranges::find_if(process.samples, [&](const spool::ProcessSample& each) {
    return model::kWorthwhileGain * static_cast<double>(each.peak_memory_bytes) >= peak_bytes;
  });
  const double later =
      grown != process.samples.end() ? faults_of(model, process, grown->time_ns) : 0;
  return std::clamp(std::max(faults - peak_bytes / static_cast<double>(page_bytes), later) / faults,
                    0.0, 1.0);
}

struct Faults {
  double count = 0, seconds = 0, needless_s = 0;
  std::vector<double> needless;  // their share, by process
};

Faults measure_faults(const Model& model) {
  Faults faults;
  for (const Process& process : model.recording.processes) {
    double own_s = 0;
    for (const ThreadId thread : process.threads)
      own_s += model.ledger.activities[thread][Activity::PageFaults];
    const double share =
        faults.needless.emplace_back(own_s > 0 ? needless_share(model, process) : 0);
    faults.count += share * faults_of(model, process, INT64_MIN);
    faults.seconds += own_s;
    faults.needless_s += share * own_s;
  }
  return faults;
}

// A fresh array is cleared by the C library, from the place at which it then faults.
PathTest clearing(const Model& model) {
  const auto caller_of_library = [&model](PathId path) -> int {
    if (!model::is_in_c_library(model.recording, model.paths.innermost_frame(path))) return kNone;
    while (model.paths.list[path].frame == kNone) path = model.paths.list[path].caller;
    return int{model.paths.list[path].caller};
  };
  Weights lead_s;  // of the faults there over the rest
  for (const std::vector<model::Sample>& samples : model.samples) {
    for (const model::Sample& sample : samples) {
      const PathId path = model.paths.of_stack[sample.stack];
      const bool faults = model.paths.list[path].activity == Activity::PageFaults;
      if (caller_of_library(path) != kNone)
        lead_s[caller_of_library(path)] += faults ? sample.seconds : -sample.seconds;
    }
  }
  return [caller_of_library, lead_s = std::move(lead_s)](PathId path) {
    const auto found = lead_s.find(caller_of_library(path));
    return found != lead_s.end() && found->second > 0;
  };
}

// Where perf is forbidden, only the kernel's counts tell.
std::optional<Waste> counted_faults(const Situation& situation, const Faults& faults) {
  const Model& model = situation.model;
  Waste waste{model::on_cpu() * model::by_window(model, [&model, faults](ThreadId thread, int at) {
                const model::Slice* slice = model.slice(thread, at);
                return slice != nullptr && slice->useful_s() > 0
                           ? faults.needless[model.recording.threads[thread].process] *
                                 slice->activities[Activity::PageFaults] / slice->useful_s()
                           : 0;
              })};
  waste.picked = model::pick(situation.trace, waste.share);
  waste.role = main_role(model, waste.picked.threads);
  if (situation.is_slight(waste.picked) || waste.role == kNone) return std::nullopt;
  // With most of the time at fault, the function that has most of the time is.
  if (2 * waste.picked.seconds > model::pick(situation.trace, model::on_cpu()).seconds)
    waste.spot = model::spot_of(model, waste.picked);
  return waste;
}

Answer allocation(const Situation& situation) {
  using enum Activity;
  const Model& model = situation.model;
  if (!has_any(model, {Allocating, PageFaults, Collecting})) return clear_if_sampled(model);
  const Faults faults = measure_faults(model);
  const PathTest manages = doing(model, {Allocating, Collecting});
  const PathTest of_faults = [in_fault = doing(model, {PageFaults}), clears = clearing(model),
                              are_needless = 2 * faults.needless_s > faults.seconds](PathId path) {
    return are_needless && (in_fault(path) || clears(path));
  };
  auto waste = find_waste(situation, [&](PathId path) { return manages(path) || of_faults(path); });
  const bool is_counted = model.recording.lacks(spool::kNativeGap) &&
                          faults.needless_s > (waste ? waste->picked.seconds : 0);
  if (is_counted) waste = counted_faults(situation, faults);
  if (!waste) return clear_if_sampled(model);

  const Subject subject = subject_of(model, waste->role);
  Finding finding{.basis = Basis::UpperBound,
                  .focus = {heaviest(waste->picked.threads)},
                  .where = where_of(model, waste->role, waste->spot)};
  const double faulting = is_counted ? 1 : waste->share_in(model, of_faults);
  const double collecting = waste->share_in(model, doing(model, {Collecting}));
  const char* what = "allocating and freeing memory";
  if (2 * collecting > 1 && !is_counted) {
    what = "collecting garbage";
    finding.evidence.emplace_back(
        "The collector runs whenever many objects have been made, and "
        "goes through those that are kept.");
    finding.fix = advice_on(model, subject, Topic::LessCollecting);
  } else if (2 * faulting > 1) {
    what = "in page faults on freshly allocated memory";
    finding.evidence.push_back(
        phrase("Large blocks go back to the kernel when they are freed, and must be cleared and "
               "mapped again. That took {} page faults.",
               amount_text(faults.count)));
    finding.fix = situation.run_with(advice_on(model, subject, Topic::KeepArrays).advice +
                                         " Or have the allocator keep what is freed, which holds "
                                         "on to the most memory that the job ever used:",
                                     catalog::keep_freed_memory());
  } else {
    finding.evidence.emplace_back("That is the time inside malloc, free and their like.");
    finding.fix = advice_on(model, subject, Topic::FewerAllocations);
  }
  finding.summary = phrase("{} {}.", spends_text(model, *waste), what);
  const model::Change change = model::scaled(waste->share, 0);
  // Any program makes objects and collects them, but none need fault the same memory in again.
  const bool is_usual = 2 * faulting <= 1 && 1 - 1 / situation.gain_of(change) < kPartOfAnyProgram;
  // Memory that is used again is also still in the caches.
  return Found{change, finding, std::nullopt, {1, 1.5}, is_usual};
}

}  // namespace

extern const Rule kAllocationRule{allocation, kOfProgram, kFaultOfProgram};

}  // namespace perfwrap::rules
