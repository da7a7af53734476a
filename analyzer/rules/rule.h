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

// With neither a change nor a saving, a finding is a failure, which has no price.
struct Found {
  std::optional<model::Change> change;  // to where the job runs
  std::optional<Finding> finding;       // if the fix is worth enough
  std::optional<Finding> note;          // otherwise
  std::optional<model::Saving> saving;  // by a change to the program
  bool too_short = false;               // to be worth fixing, whatever its share of the run
  double transfer_left = 1;             // of the time that the ranks spend moving data
};
using Answer = std::variant<Clear, CannotJudge, Found>;

Answer launch_refused(const Situation& situation);
Answer small_shm(const Situation& situation);
Answer debug_left_on(const Situation& situation);
Answer cpu_quota(const Situation& situation);
Answer binding(const Situation& situation);
Answer outside_load(const Situation& situation);
Answer nested_threads(const Situation& situation);
Answer too_many_workers(const Situation& situation);
Answer smt_sharing(const Situation& situation);
Answer duplicated_job(const Situation& situation);
Answer software_rendering(const Situation& situation);
Answer shared_device(const Situation& situation);
Answer rdma_unusable(const Situation& situation);
Answer slow_transport(const Situation& situation);
Answer memory_pressure(const Situation& situation);
Answer slow_io(const Situation& situation);
Answer gil(const Situation& situation);
Answer worker_churn(const Situation& situation);
Answer communication(const Situation& situation);
Answer serial_bottleneck(const Situation& situation);
Answer imbalance(const Situation& situation);
Answer memory_contention(const Situation& situation);
Answer remote_memory(const Situation& situation);
Answer startup(const Situation& situation);
Answer idle_cores(const Situation& situation);

// Runs every rule, and charges each lost second to one of them.
Verdict judge(const Model& model);
Strings rule_names();

}  // namespace perfwrap::rules
