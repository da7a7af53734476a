// blocked: the job hardly computes, and waits for nothing that another rule can see.
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

// For the whole job.
constexpr double kHardlyBusyCpus = 0.25;

Answer blocked(const Situation& situation) {
  const Model& model = situation.model;
  const model::Account account = model.workers_account();
  if (!situation.so_far.findings.empty() || model.recording.has_failed() ||
      situation.so_far.said_by("busy-device") != nullptr ||
      account.blocked_s() <= model::kUsualShare * account.alive_s() ||
      model.cpu_s() >= kHardlyBusyCpus * model.wall_s())
    return Clear{};
  return Found{
      .note = Finding{
          .summary = phrase(
              "The workers were blocked for {} of their time: asleep, or waiting for something "
              "outside the job, such as a server.",
              percent_text(account.blocked_s(), account.alive_s())),
          .fix = {"More CPUs will not help. Shorten those waits, or let more workers wait side by "
                  "side."}}};
}

}  // namespace

extern const Rule kBlockedRule{blocked};

}  // namespace perfwrap::rules
