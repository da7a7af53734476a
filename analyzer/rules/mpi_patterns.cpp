#include "analyzer/rules/mpi_patterns.h"

#include <tuple>

#include "analyzer/rules/advice.h"
#include "analyzer/rules/rule.h"
#include "base/figures.h"

namespace perfwrap::rules {
namespace {

Text pattern_text(const Model& model, RoleId role, WaitPattern pattern, const CallSite& call,
                  double share, bool is_new) {
  // Python's calls all come from its binding.
  const bool is_named =
      !call.place.function.empty() && !uses(model, subject_of(model, role), Software::Python);
  const auto index = static_cast<size_t>(pattern);
  return phrase(
      "{} of the waiting is in {}{}.{}", percent_text(share, 1), call.site.function,
      is_named ? ", called by " + model::hot_spot_text({call.place, call.site.module}) : "",
      is_new ? phrase(" The pattern is \"{}\": {}.", kWaitPatternNames[index],
                      kWaitPatternMeanings[index])
             : Text());
}

}  // namespace

void add_wait_pattern(const Model& model, RoleId role, Finding& finding) {
  using Key = std::tuple<WaitPattern, std::string, std::string, int64_t>;
  std::map<Key, std::pair<double, const CallSite*>> places;
  double all_s = 0;
  for (StreamId id = 0; id < count_of(model.recording.streams); ++id) {
    const MpiStream& stream = model.recording.streams[id];
    if (model.roles.of[stream.thread] != role) continue;
    for (const auto& [key, waited_s] : model.mpi.patterns[id]) {
      const CallSite& call = stream.sites.at(key.first);
      auto& place = places[{key.second, call.site.function, call.site.module, call.site.offset}];
      place = {place.first + waited_s, &call};
      all_s += waited_s;
    }
  }
  if (all_s < model::kSlightShare * model.wall_s()) return;
  std::set<WaitPattern> explained;
  // Where ranks take turns, each may wait in a call of its own.
  for (int named = 0; named < 2 && !places.empty(); ++named) {
    const auto most = places.extract(
        std::ranges::max_element(places, {}, [](auto& each) { return each.second.first; }));
    const auto& [waited_s, call] = most.mapped();
    if (named == 0 || waited_s > kPartOfAnyProgram * all_s)
      finding.evidence.push_back(pattern_text(model, role, std::get<0>(most.key()), *call,
                                              waited_s / all_s,
                                              explained.insert(std::get<0>(most.key())).second));
  }
}

}  // namespace perfwrap::rules
