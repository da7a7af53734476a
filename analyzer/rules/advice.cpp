#include "analyzer/rules/advice.h"

#include "analyzer/stacks/hot_spots.h"
#include "catalog/python.h"

namespace perfwrap::rules {
namespace {

bool shows(const Model& model, Subject subject, const catalog::Sign& sign, bool in_its_thread) {
  const Process& process = model.recording.processes[subject.process];
  switch (sign.place) {
    case catalog::Sign::kExecutable:
      return base_name(process.program().executable).starts_with(sign.text);
    case catalog::Sign::kArgument:
      return std::ranges::count(process.program().arguments, sign.text) > 0;
    case catalog::Sign::kSetting:
      return process.setting(sign.text).has_value();
    case catalog::Sign::kPythonFile:
      break;
  }
  if (in_its_thread) return model::works_in(model, subject.thread, sign.text);
  return std::ranges::any_of(model.recording.frames, [&](const Frame& frame) {
    return frame.module == kNone && frame.place.function != catalog::kTopLevel &&
           contains(frame.place.file, sign.text);
  });
}

}  // namespace

bool uses(const Model& model, Subject subject, Software software, bool in_its_thread) {
  if (software == Software::OpenMp) {
    const auto runtime = model.recording.threads[subject.thread].runtime();
    return runtime && runtime->is_openmp;
  }
  return software == Software::Any ||
         std::ranges::any_of(catalog::kSigns, [&](const catalog::Sign& sign) {
           return sign.software == software && shows(model, subject, sign, in_its_thread);
         });
}

const catalog::Advice* find_advice(const Model& model, Subject subject, Topic topic) {
  for (const catalog::Advice& advice : catalog::all_advice()) {
    if (advice.topic == topic && uses(model, subject, advice.software, advice.is_of_worker))
      return &advice;
  }
  return nullptr;
}

}  // namespace perfwrap::rules
