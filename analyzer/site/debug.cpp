#include "analyzer/site/debug.h"

#include <fmt/core.h>

#include "catalog/debug_switches.h"

namespace perfwrap::site {

Risks debug_risks(const Strings& settings) {
  const auto value_of = [&](std::string_view name) {
    return find_setting(settings, name).value_or("");
  };
  Risks risks;
  for (const catalog::DebugSwitch& each : catalog::kDebugSwitches) {
    const std::string value = value_of(each.name);
    const std::vector<std::string_view> costly = split(each.values, ' ');
    if (costly.empty() ? !is_turned_on(value) : std::ranges::count(costly, lower_case(value)) == 0)
      continue;
    risks.push_back(
        {"debug-left-on",
         fmt::format("{}={} {}.", each.name, value, each.effect),
         {},
         launch_fix("Unless you are debugging, remove it:", fmt::format("unset {}", each.name)),
         false,
         std::string(each.name)});
  }
  // Newer versions take JSON, with the two points inside it.
  const std::string options = value_of("PROFILING_OPTIONS");
  const auto has_point = [&](const char* name) {
    return !value_of(name).empty() || contains(options, lower_case(name));
  };
  std::string packed = options;
  std::erase(packed, ' ');
  if (contains(packed, "training_trace") && !contains(packed, R"(training_trace":"off)") &&
      !(has_point("FP_POINT") && has_point("BP_POINT"))) {
    risks.push_back(
        {"debug-left-on",
         "PROFILING_OPTIONS asks for training_trace without FP_POINT and BP_POINT, so the trace "
         "cannot tell where a step starts and ends.",
         {},
         launch_fix("Set FP_POINT to the first operator of the forward pass and BP_POINT to "
                    "the last of the backward pass, or take training_trace out."),
         false,
         "PROFILING_OPTIONS"});
  }
  return risks;
}

}  // namespace perfwrap::site
