// Words a fix for the software that a worker runs, from the catalog's advice.
#pragma once

#include "analyzer/rules/situation.h"
#include "catalog/fixes.h"

namespace perfwrap::rules {

using catalog::Software;
using catalog::Topic;

// Whom the advice is for.
struct Subject {
  ProcessId process;
  ThreadId thread;
  const Weights* stacks = nullptr;  // that are at fault, if those are known
};
inline Subject subject_of(const Model& model, RoleId role, const Weights* stacks = nullptr) {
  const ThreadId thread = model.roles.list[role].members[0];
  return {model.recording.threads[thread].process, thread, stacks};
}

// Only for wording a fix: no cause may depend on it. A Python library counts wherever in the job it
// was sampled, unless `in_its_thread`.
bool uses(const Model& model, Subject subject, Software software, bool in_its_thread = false);

// Null if the catalog has none for that software.
const catalog::Advice* find_advice(const Model& model, Subject subject, Topic topic);

// Empty in that case.
template <class... Arguments>
Fix advice_on(const Model& model, Subject subject, Topic topic, const Arguments&... arguments) {
  const catalog::Advice* advice = find_advice(model, subject, topic);
  if (advice == nullptr) return {};
  return {phrase(fmt::runtime(advice->text), arguments...),
          phrase(fmt::runtime(advice->paste), arguments...)};
}

// The same fix, after one more sentence.
inline Fix after(const Text& sentence, Fix fix) {
  fix.advice = sentence + " " + fix.advice;
  return fix;
}

// How to run with this many workers in all, in the words of whatever started the present ones.
// `alternative` is a sentence with a blank at its end.
Fix pool_size_fix(const Situation& situation, int total, const Text& alternative = {});

}  // namespace perfwrap::rules
