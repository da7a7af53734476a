// software-rendering: a simulator renders on the CPU.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/rule.h"
#include "analyzer/site/risk.h"
#include "catalog/system.h"

namespace perfwrap::rules {
namespace {

bool is_renderers_thread(const Thread& thread) {
  return catalog::is_renderers_thread(thread.name, thread.start_library);
}

// Of each thread's time. A thread of the program's own is judged by its native samples.
std::vector<double> rendering_shares(const Recording& recording) {
  std::vector<bool> renders(recording.processes.size());
  for (const Thread& thread : recording.threads)
    renders[thread.process] = renders[thread.process] || is_renderers_thread(thread);
  std::vector<catalog::Renderer> kinds;  // by module
  for (const spool::Module& module : recording.modules)
    kinds.push_back(catalog::renderer_in(module.path));
  std::vector<double> shares;
  for (const Thread& thread : recording.threads) {
    double all = 0;
    double inside = 0;
    double generated = 0;  // llvmpipe compiles its shaders into memory
    for (const NativeSpan& span : thread.native) {
      for (const FrameId frame : span.frames) {
        const ModuleId module = frame != kNone ? recording.frames[frame].module : kNone;
        ++all;
        if (module == kNone) ++generated;
        if (module != kNone &&
            (kinds[module] == catalog::Renderer::Software ||
             (kinds[module] == catalog::Renderer::Either && renders[thread.process])))
          ++inside;
      }
    }
    // Other programs generate code too, so it counts only beside a fair part of the renderer's own.
    shares.push_back(is_renderers_thread(thread) ? 1
                     : inside > 0                ? (inside + std::min(generated, 20 * inside)) / all
                                                 : 0);
  }
  return shares;
}

Fix rendering_fix(const Situation& situation, ProcessId process) {
  const site::Site site(situation.model.recording, process);
  const bool has_gpu = !site.node.gpus.empty() || site.count_devices(catalog::kNvidiaDevice) > 0;
  const Text otherwise = advice_on(situation.model, {process}, Topic::LessRendering).advice;
  const Text how = advice_on(situation.model, {process}, Topic::GpuRendering).advice;
  if (!has_gpu)
    return {phrase("No NVIDIA GPU was seen here. On a node with one, render through EGL{}. {}", how,
                   otherwise)};
  if (how.empty()) return {"Render on the GPU, through EGL. " + otherwise};
  if (site.is_in_container() && site.setting(catalog::kMujocoGl) == catalog::kEgl) {
    const Text advice = "The container lacks the driver's EGL library. " + otherwise;
    return site::fix_at(
        site,
        {.apptainer = launch_fix(advice + " Add this to apptainer exec:", "--nv"),
         .elsewhere = launch_fix(advice + " Start it with:", "NVIDIA_DRIVER_CAPABILITIES=all")});
  }
  Variables wanted = {{catalog::kMujocoGl, catalog::kEgl}, {catalog::kPyOpenGl, catalog::kEgl}};
  if (is_turned_on(site.setting(catalog::kForcesSoftwareGl)))
    wanted[catalog::kForcesSoftwareGl] = "0";
  return situation.run_with(
      "Render on the GPU, through EGL. " + otherwise + " For MuJoCo and PyOpenGL:", wanted);
}

Answer software_rendering(const Situation& situation) {
  constexpr double kLeastShare = 0.01;
  const Model& model = situation.model;
  const Recording& recording = model.recording;
  const std::vector<double> shares = rendering_shares(recording);
  Weights threads;
  double all_s = 0;
  double rendering_s = 0;
  for (ThreadId thread = 0; thread < count_of(shares); ++thread) {
    all_s += model.ledger.threads[thread].cpu_s();
    if (shares[thread] > 0)
      rendering_s += threads[thread] = shares[thread] * model.ledger.threads[thread].cpu_s();
  }
  if (rendering_s <= kLeastShare * all_s) return Clear{};

  const std::vector<int> busiest = heaviest(threads);
  const site::Site site(recording, recording.threads[busiest[0]].process);
  const auto own = std::ranges::count_if(threads, [&](const auto& each) {
    return is_renderers_thread(recording.threads[each.first]);
  });
  Finding finding{
      .summary = phrase("The job renders its pictures on the CPU, which takes {} of its CPU time.",
                        percent_text(rendering_s, all_s)),
      .evidence = {phrase(
          "{} spent {} in a software OpenGL such as llvmpipe or OSMesa{}.",
          program_name(site.process.program()), duration_text(rendering_s),
          own > 0 ? ", with " + count_text(static_cast<double>(own), "thread") + " of its own"
                  : "")},
      .basis = Basis::UpperBound,
      .fix = rendering_fix(situation, recording.threads[busiest[0]].process),
      .focus = {busiest}};
  for (const std::string_view name : split(catalog::kRenderingVariables, ' ')) {
    if (const auto value = site.process.setting(name))
      finding.evidence.push_back(phrase("It runs with {}={}.", name, *value));
  }
  const model::Share rendering = [shares](const model::Lane& lane, const model::Step&) {
    return shares[lane.thread];
  };
  return Found{model::scaled(model::on_cpu() * rendering, 0), finding, finding};
}

}  // namespace

extern const Rule kSoftwareRenderingRule{software_rendering, kSomeWork, kFaultOfProgram};

}  // namespace perfwrap::rules
