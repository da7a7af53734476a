// A rule looks at the model and answers found, clear, or could not judge. It does not price its
// finding: it names the change that its fix makes, and the what-if model says what that is worth.
#pragma once

#include <variant>

#include "analyzer/rules/situation.h"

namespace perfwrap::rules {

inline constexpr const char* kMeasured = "measured";
inline constexpr const char* kModelled = "modelled";
inline constexpr const char* kUpperBound = "upper_bound";

struct Clear {};

struct CannotJudge {
  std::string reason;
};

struct Found {
  std::optional<model::Change> change;  // none: a risk with no known cost
  std::optional<Finding> finding;       // if the change is worth enough
  std::optional<Finding> note;          // otherwise
};

using Answer = std::variant<Clear, CannotJudge, Found>;

Answer cpu_quota(const Situation& situation);
Answer binding(const Situation& situation);
Answer outside_load(const Situation& situation);
Answer nested_threads(const Situation& situation);
Answer too_many_workers(const Situation& situation);
Answer smt_sharing(const Situation& situation);
Answer idle_cores(const Situation& situation);

// Runs every rule, and charges each lost second to one of them.
Verdict judge(const Model& model);

}  // namespace perfwrap::rules
