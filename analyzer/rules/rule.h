// A rule looks at the model and answers found, clear, or could not judge. It does not price its finding:
// it names the change that its fix makes, and the what-if model says what that is worth.
#pragma once

#include <variant>

#include "analyzer/model/model.h"
#include "analyzer/model/what_if.h"
#include "analyzer/rules/finding.h"

namespace perfwrap::rules {

using model::Model;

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

Answer cpu_quota(const Model& model);
Answer binding(const Model& model);
Answer outside_load(const Model& model);
Answer nested_threads(const Model& model);
Answer too_many_workers(const Model& model);
Answer smt_sharing(const Model& model);
Answer idle_cores(const Model& model);

// Runs every rule, and charges each lost second to one of them.
Verdict judge(const Model& model);

}  // namespace perfwrap::rules
