// debug-left-on: a dump, trace or debug setting is on.
#include <set>

#include "analyzer/rules/rule.h"
#include "analyzer/site/debug.h"

namespace perfwrap::rules {
namespace {

Answer debug_left_on(const Situation& situation) {
  const Model& model = situation.model;
  std::vector<int> processes = model.workers.processes;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    if (model.workers.role_of[thread] == model::Role::Coordinator &&
        model.recording.is_main(thread))
      processes.push_back(model.recording.threads[thread].process);
  }
  site::Risks risks;
  std::set<std::string> seen;
  for (const ProcessId process : processes) {
    for (site::Risk& risk :
         site::debug_risks(model.recording.processes[process].program().settings)) {
      if (seen.insert(risk.summary.plain()).second) risks.push_back(std::move(risk));
    }
  }
  if (risks.empty()) return Clear{};
  Finding note = site::as_finding(risks);
  note.evidence.emplace_back(
      "What that costs cannot be seen from one run: run again without, and use perfwrap compare.");
  return Found{.note = note};
}

}  // namespace

extern const Rule kDebugLeftOnRule{debug_left_on, kAnyRun};

}  // namespace perfwrap::rules
