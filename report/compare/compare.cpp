#include "report/compare/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/figures.h"
#include "report/compare/core_speed.h"
#include "report/compare/functions.h"
#include "report/compare/parts.h"

namespace perfwrap::compare {
namespace {

// A count of steps, or a CPU time that nothing explains, which differs by more suggests other work.
constexpr double kUnlikeWork = 0.25;
// A part of the unexplained rest is mentioned from this share of it.
constexpr double kNotableRest = 0.25;

// These faults burn CPU time that looks like work from inside one run: spinning that was not
// sampled, switching, cold caches, imports, pickling.
constexpr auto kBurnsCpu = std::to_array<std::string_view>(
    {"nested-threads", "too-many-workers", "binding", "smt-sharing", "duplicated-job", "gil",
     "worker-churn", "communication", "serial-bottleneck", "slow-io", "memory-pressure",
     "memory-contention", "remote-memory"});

bool judged(const db::Report& report, const std::string& rule) {
  return std::ranges::count(report.verdict.not_judged, rule, &NotJudged::rule) == 0;
}

// By how much a finding's loss may be less (negative) or more than expected, from its gain's range.
std::pair<double, double> leeway_s(const Finding& finding) {
  if (!finding.speedup || !finding.lost_s || !(finding.speedup->expected > 1)) return {0, 0};
  const Speedup& gain = *finding.speedup;
  const double before_s = *finding.lost_s / (1 - 1 / gain.expected);
  const auto change_s = [&](double speedup) {
    return before_s * (1 - 1 / std::max(speedup, 1.0)) - *finding.lost_s;
  };
  return {std::min(change_s(gain.low), 0.0), std::max(change_s(gain.high), 0.0)};
}

class Comparer {
 public:
  Comparer(const db::Report& a, const db::Report& b, std::optional<Work> work)
      : a_(a),
        b_(b),
        result_{{a.run.workers, a.run.wall_s},
                {b.run.workers, b.run.wall_s, fixed_s_of(b)},
                work ? work : known_work(a, b)},
        a_parts_(parts_of(a, 1)),
        b_parts_(parts_of(b, result_.scale())) {}

  Comparison run() {
    charge_rules();
    // Without a worker on each side there is no CPU time to compare.
    if (!a_.workers.empty() && !b_.workers.empty()) {
      charge_busy_cpus();
      charge_cpu_time();
    }
    settle(result_);
    describe_rest();
    list_setup();
    warn_of_work();
    warn_of_ending(a_, "A", result_);
    warn_of_ending(b_, "B", result_);
    return std::move(result_);
  }

 private:
  void charge_rules() {
    std::map<std::string, double> by_rule = b_parts_.lost_s;
    for (const auto& [rule, lost_s] : a_parts_.lost_s) by_rule[rule] -= lost_s;
    for (const auto& [rule, seconds] : by_rule) {
      if (judged(a_, rule) && judged(b_, rule)) {
        result_.causes.push_back(
            {rule, seconds,
             seconds > 0 ? loss_summary(rule, b_, "B") : loss_summary(rule, a_, "A")});
      } else if (std::abs(seconds) > noise_s(a_.run.wall_s)) {
        result_.warnings.push_back(
            fmt::format("{} could not be judged in {}, so its loss is left unexplained.", rule,
                        judged(a_, rule) ? "B" : "A"));
      }
    }
  }

  void charge_busy_cpus() {
    const double seconds = a_parts_.useful_s / b_parts_.cpus - a_parts_.useful_s / a_parts_.cpus;
    if (std::abs(width_of(a_) - width_of(b_)) < 0.5) {
      less_busy_s_ = seconds - charge_to_findings(seconds, false);
      return;
    }
    result_.causes.push_back(
        {kParallelism, seconds,
         fmt::format(
             "B can use {} at once and A {}. The other causes aside, B keeps {:.1f} at work "
             "and A {:.1f}.",
             count_text(width_of(b_), "CPU"), amount_text(width_of(a_)), b_parts_.cpus,
             a_parts_.cpus)});
  }

  void charge_cpu_time() {
    const CoreSpeed cores(a_, b_, a_parts_.useful_s, b_parts_.useful_s);
    double cores_cpu_s = cores.explained_s();
    more_cpu_s_ = b_parts_.useful_s - a_parts_.useful_s - cores_cpu_s;
    more_cpu_s_ -= b_parts_.cpus * charge_to_findings(more_cpu_s_ / b_parts_.cpus, true);
    instructions_agree_ = cores.instructions_agree();
    if (result_.work && a_parts_.useful_s > 0 && b_parts_.useful_s > 0)
      cores_cpu_s += std::exchange(more_cpu_s_, 0);
    result_.causes.push_back(cores.cause(cores_cpu_s, b_parts_.cpus));
  }

  // One run gives a finding's loss as a range, and a run without that finding says where in it the
  // loss lies. Returns how much of `seconds` that accounts for.
  double charge_to_findings(double seconds, bool is_cpu_time) {
    double left_s = seconds;
    for (const auto& [report, other, weight] :
         {std::tuple{&b_, &a_, b_parts_.scale}, {&a_, &b_, -1.0}}) {
      for (const Finding& finding : report->verdict.findings) {
        const auto cause = std::ranges::find(result_.causes, finding.rule, &Cause::cause);
        if (cause == result_.causes.end() || other->verdict.finding_of(finding.rule) != nullptr ||
            (is_cpu_time && std::ranges::count(kBurnsCpu, finding.rule) == 0))
          continue;
        const auto [less_s, more_s] = leeway_s(finding);
        double& moved_s = moved_s_[finding.rule];
        const double step_s = std::clamp(left_s / weight, less_s - moved_s, more_s - moved_s);
        moved_s += step_s;
        const double taken_s = weight * step_s;
        cause->seconds += taken_s;
        left_s -= taken_s;
      }
    }
    return seconds - left_s;
  }

  void describe_rest() {
    if (result_.is_same) return;
    const double rest_s = result_.unexplained_s;
    const auto is_notable = [&](double seconds) {
      return seconds * rest_s > kNotableRest * rest_s * rest_s;
    };
    const char* slower = rest_s > 0 ? "B" : "A";
    Strings sentences;
    if (std::abs(rest_s) <= noise_s(std::min(result_.a.wall_s, result_.b_s()))) {
      sentences.emplace_back("No more than two runs of one job can differ by.");
    } else {
      if (const double seconds = b_parts_.stalled_s - a_parts_.stalled_s; is_notable(seconds)) {
        sentences.push_back(fmt::format(
            "For {} longer, nothing in {} wanted a CPU: it slept, or waited for something outside.",
            duration_text(std::abs(seconds)), slower));
      }
      if (is_notable(more_cpu_s_ / b_parts_.cpus)) {
        sentences.push_back(fmt::format("{} used {} more CPU time, perhaps for more work.", slower,
                                        duration_text(std::abs(more_cpu_s_))));
      }
      if (is_notable(less_busy_s_)) {
        sentences.push_back(
            fmt::format("The other causes aside, B keeps {:.1f} CPUs at work and A {:.1f}.",
                        b_parts_.cpus, a_parts_.cpus));
      }
    }
    result_.unexplained_summary = join(sentences, " ");
  }

  void list_setup() {
    for (size_t i = 0; i < std::min(a_.setup.size(), b_.setup.size()); ++i) {
      const db::Fact& fact = a_.setup[i];
      if (fact.bears_on_speed && fact.value != b_.setup[i].value)
        result_.setup.push_back({fact.name, fact.value, b_.setup[i].value});
    }
  }

  void warn_of_work() {
    if (result_.work) return;
    Strings& warnings = result_.warnings;
    warnings.emplace_back(kEqualWork);
    if (a_.work().has_value() != b_.work().has_value())
      warnings.push_back(fmt::format("Only {} marked its work.", a_.work() ? "A" : "B"));
    if (instructions_agree_) return;
    Strings signs;
    if (a_.run.program != b_.run.program && !a_.run.program.empty() && !b_.run.program.empty())
      signs.push_back(fmt::format("A ran {} and B {}", a_.run.program, b_.run.program));
    if (const double in_a = steps_of(a_), in_b = steps_of(b_);
        std::abs(in_a - in_b) > kUnlikeWork * std::min(in_a, in_b) && std::min(in_a, in_b) > 0)
      signs.push_back(fmt::format("A took {} and B {}, which need not hold the same work",
                                  count_text(in_a, "step"), amount_text(in_b)));
    if (std::abs(more_cpu_s_) > kUnlikeWork * std::min(a_parts_.useful_s, b_parts_.useful_s) &&
        std::abs(more_cpu_s_) / b_parts_.cpus > noise_s(std::min(a_.run.wall_s, b_.run.wall_s))) {
      signs.push_back(fmt::format(
          "A computed for {} and B for {}, which the speed of their cores does not explain",
          duration_text(a_parts_.useful_s), duration_text(b_parts_.useful_s)));
    }
    if (!signs.empty())
      result_.unlikeness =
          warnings.emplace_back("The runs look unlike: " + join(signs, "; ") + ".");
  }

  const db::Report &a_, &b_;
  Comparison result_;
  Parts a_parts_, b_parts_;
  std::map<std::string, double> moved_s_;    // by rule: how far its loss was moved within its range
  double more_cpu_s_ = 0, less_busy_s_ = 0;  // that no cause has taken
  bool instructions_agree_ = false;
};

}  // namespace

bool Comparison::is_noise(double seconds) const {
  return std::abs(seconds) <= noise_s(std::max(a.wall_s, b_s()));
}

Comparison compare(const db::Report& a, const db::Report& b, std::optional<Work> work) {
  Comparison result = Comparer(a, b, work).run();
  result.functions = changed_functions(a.inside, b.inside, parts_of(b, result.scale()).scale);
  return result;
}

}  // namespace perfwrap::compare
