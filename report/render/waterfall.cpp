#include "report/render/waterfall.h"

#include <algorithm>
#include <cmath>

#include "base/figures.h"

namespace perfwrap::render {
namespace {

std::string signed_duration(double seconds) {
  return (seconds < 0 ? "-" : "+") + duration_text(std::abs(seconds));
}

std::string cause_text(const compare::Cause& cause) {
  Strings parts;
  for (const compare::Cause::Part& part : cause.parts)
    parts.push_back((part.name == "ipc" ? "instructions a cycle" : part.name) + " " +
                    signed_duration(part.seconds));
  return cause.summary + (parts.empty() ? "" : " Of this: " + join(parts, ", ") + ".");
}

}  // namespace

Waterfall waterfall_of(const compare::Comparison& comparison) {
  Waterfall waterfall;
  std::vector<Waterfall::Step>& steps = waterfall.steps;
  const auto add_total = [&](const char* name, double seconds, const std::string& workers) {
    steps.push_back({name, duration_text(seconds), workers, Waterfall::kTotal, 0, seconds});
  };
  const auto add = [&](const std::string& name, double seconds, const std::string& reason,
                       Waterfall::Kind kind) {
    const double from_s = steps.back().to_s;
    steps.push_back({name, signed_duration(seconds), reason, kind, from_s, from_s + seconds});
  };
  add_total("A", comparison.a.wall_s, comparison.a.workers);
  for (const compare::Cause& cause : comparison.causes) {
    add(cause.cause, cause.seconds, cause_text(cause),
        cause.seconds > 0 ? Waterfall::kLoss : Waterfall::kGain);
  }
  add("unexplained", comparison.unexplained_s, comparison.unexplained_summary, Waterfall::kUnknown);
  add_total(comparison.scale() == 1 ? "B" : "B, for A's work", comparison.b_s(),
            comparison.b.workers);
  for (const Waterfall::Step& step : steps) {
    waterfall.least_s = std::min(waterfall.least_s, step.to_s);
    waterfall.most_s = std::max(waterfall.most_s, step.to_s);
  }
  return waterfall;
}

}  // namespace perfwrap::render
