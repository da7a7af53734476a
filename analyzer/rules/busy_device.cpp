// busy-device: a GPU has work all the time, so nothing that the CPUs do can help.
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

// Those that wait for it themselves, and do not only keep a context open.
int count_users(const Model& model, const model::DeviceLoad& load) {
  Weights waited_s;  // by process
  for (const model::Blame& blame : model.waiting.blames) {
    if (blame.through == model::Through::Device)
      waited_s[model.recording.threads[blame.thread].process] += blame.seconds;
  }
  const double least_s = model::kSlightShare * load.windows() * model.ledger.windows.length_s;
  return static_cast<int>(
      std::ranges::count_if(load.users, [&](int process) { return waited_s[process] > least_s; }));
}

void name_waiter(const Model& model, Finding& note) {
  const auto edge =
      std::ranges::find(model.waiting.edges, model::Through::Device, &model::RoleEdge::through);
  if (edge == model.waiting.edges.end() || edge->seconds < model::kSlightShare * model.wall_s())
    return;
  const auto spot = model::hottest_in_stacks(model, edge->stacks);
  note.where = where_of(model, edge->role, spot);
  if (spot) note.evidence.push_back(phrase("The job waits for it in {}.", hot_spot_text(*spot)));
}

Answer busy_device(const Situation& situation) {
  const Model& model = situation.model;
  const model::DeviceLoad* longest = nullptr;
  double full_s = 0;
  double busy_s = 0;
  for (const model::DeviceLoad& load : model.device_loads) {
    if (!load.is_saturated()) continue;
    if (longest == nullptr || load.windows() > longest->windows()) longest = &load;
    full_s += load.windows() * model.ledger.windows.length_s;
    busy_s += load.windows() * model.ledger.windows.length_s * load.busy_share;
  }
  if (longest == nullptr || full_s < kPartOfAnyProgram * model.wall_s() ||
      situation.so_far.finding_of("shared-device") != nullptr)
    return Clear{};
  Finding note{
      .summary =
          phrase("{} sets the pace for {} of the run, in which it is {} busy.",
                 longest->device.name(), duration_text(full_s), percent_text(busy_s, full_s)),
      .fix = {"Faster code on the CPU, more workers or more CPUs will not shorten that. "
              "Give the GPU less to do, as with a lower precision, or use more GPUs. A GPU "
              "profiler, such as Nsight Systems, shows which kernels take the time."}};
  name_waiter(model, note);
  if (const int users = count_users(model, *longest); users > 1) {
    note.evidence.push_back(
        phrase("{} processes take turns on it. Switching between them counts as busy, and takes "
               "longer than a small kernel does.",
               users));
    note.fix = {
        "More workers will not help. Let one process do the GPU's work for all of them, in "
        "batches, or run a small model on the CPU. NVIDIA's MPS lets processes use one GPU at "
        "the same time."};
  }
  return Found{.note = note};
}

}  // namespace

extern const Rule kBusyDeviceRule{busy_device};

}  // namespace perfwrap::rules
