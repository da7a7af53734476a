#include "analyzer/rules/mpi_patterns.h"

#include <tuple>

#include "analyzer/rules/advice.h"
#include "base/figures.h"

namespace perfwrap::rules {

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
  const auto most =
      std::ranges::max_element(places, {}, [](auto& each) { return each.second.first; });
  const auto pattern = static_cast<size_t>(std::get<0>(most->first));
  const auto& [waited_s, call] = most->second;
  // Python's calls all come from its binding.
  const bool is_named =
      !call->place.function.empty() && !uses(model, subject_of(model, role), Software::Python);
  finding.evidence.push_back(phrase(
      "{} of the waiting is in {}{}. The pattern is \"{}\": {}.", percent_text(waited_s, all_s),
      call->site.function,
      is_named ? ", called by " + model::hot_spot_text({call->place, call->site.module}) : "",
      kWaitPatternNames[pattern], kWaitPatternMeanings[pattern]));
}

}  // namespace perfwrap::rules
