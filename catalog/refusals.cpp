#include "catalog/refusals.h"

#include <fmt/core.h>

#include "base/cpu_set.h"
#include "base/figures.h"

namespace perfwrap::catalog {
namespace {

// From "a:2,b".
std::optional<int64_t> listed_slots(const std::string& hosts) {
  int64_t slots = 0;
  for (const std::string_view host : split(hosts, ',')) {
    const size_t colon = host.find(':');
    const auto count = colon == std::string_view::npos ? 1 : parse_integer(host.substr(colon + 1));
    if (!count || *count < 1 || *count > kMostRanks) return std::nullopt;
    slots += *count;
  }
  return slots;
}

class OpenMpiRequest {
 public:
  OpenMpiRequest(Launcher launcher, const Strings& words, const Strings& settings)
      : is_five_(launcher == Launcher::OpenMpi5), options_(launcher, words), settings_(settings) {
    mapping_ = lower_case(
        options_.find({"map-by"})
            .value_or(parameter("rmaps_base_mapping_policy", "rmaps_default_mapping_policy")));
    binding_ = lower_case(
        options_.find({"bind-to"})
            .value_or(parameter("hwloc_base_binding_policy", "hwloc_default_binding_policy")));
    const size_t width = mapping_.find("pe=");
    width_ = width != std::string::npos
                 ? std::clamp<int64_t>(atoll(&mapping_[width + 3]), 1, CpuSet::kMaxCpus)
                 : options_.count({"cpus-per-proc", "cpus-per-rank"}).value_or(1);
    is_plain_ =
        !options_.find({"hostfile", "machinefile", "default-hostfile", "rankfile", "rf", "app",
                        "npernode", "N", "npersocket", "ppr", "cpu-set", "cpu-list"}) &&
        parameter("orte_default_hostfile", "prte_default_hostfile").empty() &&
        !contains(mapping_, "ppr") && !contains(mapping_, "file") &&
        !contains(mapping_, "pe-list") && std::ranges::count(words, ":") == 0;
  }

  [[nodiscard]] std::optional<Refusal> judge(const Capacity& capacity) const {
    const auto ranks = options_.count({"n", "np", "c"});
    const auto hosts = options_.find({"H", "host"});
    if (!ranks || !is_plain_ || (hosts && !listed_slots(*hosts))) return std::nullopt;
    const bool is_here = !hosts || (hosts->starts_with("localhost") && !contains(*hosts, ","));
    const int64_t places = !is_here ? 0 : counts_hyperthreads() ? capacity.cpus : capacity.cores;
    const bool is_by_machine = !hosts && capacity.slurm_tasks == 0;
    const int64_t slots = hosts           ? *listed_slots(*hosts)
                          : is_by_machine ? places
                                          : capacity.slurm_tasks;
    const bool lacks_slots = slots > 0 && *ranks > slots && !oversubscribes();
    const bool lacks_places = places > 0 && binds_strictly() && *ranks * width_ > places;
    if (!lacks_slots && !lacks_places) return std::nullopt;

    const std::string unit = counts_hyperthreads() ? "hyperthread" : "core";
    const std::string there = count_text(static_cast<double>(lacks_slots ? slots : places),
                                         !lacks_slots || is_by_machine ? unit
                                         : hosts                       ? "slot"
                                                                       : "task");
    Refusal refusal{
        .ranks = *ranks,
        .fitting = std::min(lacks_slots ? slots : *ranks, lacks_places ? places / width_ : *ranks),
        .reason =
            !lacks_slots
                ? fmt::format(
                      "It was told to bind each to {} of its own, and there are {}.",
                      width_ > 1 ? count_text(static_cast<double>(width_), unit) : "a " + unit,
                      there)
            : is_by_machine ? fmt::format("Open MPI starts one rank for each {}, and there are {}.",
                                          unit, there)
            : hosts         ? fmt::format("Its list of hosts has {}.", there)
                    : fmt::format("Open MPI starts one rank for each task that Slurm granted, "
                                  "however many CPUs those have, and the job has {}.",
                                  there),
        .is_by_slurm = lacks_slots && !hosts && !is_by_machine};
    if (refusal.is_by_slurm) {
      refusal.directives = fmt::format("--ntasks={}", *ranks);
      if (capacity.slurm_cpus > capacity.slurm_tasks)
        refusal.directives +=
            fmt::format(" --cpus-per-task={}", std::max<int64_t>(capacity.slurm_cpus / *ranks, 1));
    }
    if (!oversubscribes() && slots > 0 && *ranks > slots)
      refusal.crowding_option = "--oversubscribe";
    if (lacks_places) {
      const std::string level = binding_.empty() ? "core" : binding_.substr(0, binding_.find(':'));
      refusal.crowding_option += fmt::format("{}--bind-to {}:overload-allowed",
                                             refusal.crowding_option.empty() ? "" : " ", level);
      if (const auto flag = options_.find({"bind-to"}))
        refusal.replaced_option = "--bind-to " + *flag;
      if (width_ > 1) refusal.crowding_option.clear();
    }
    if (is_here && !counts_hyperthreads() && (is_by_machine || !lacks_slots) && width_ == 1 &&
        *ranks <= capacity.cpus)
      refusal.hyperthread_option = "--use-hwthread-cpus";
    add_variables(refusal, lacks_places);
    return refusal;
  }

 private:
  [[nodiscard]] std::string parameter(const std::string& in_four,
                                      const std::string& in_five) const {
    const std::string& name = is_five_ ? in_five : in_four;
    return options_.find({"mca " + name})
        .value_or(
            find_setting(settings_, (is_five_ ? "PRTE_MCA_" : "OMPI_MCA_") + name).value_or(""));
  }
  [[nodiscard]] bool oversubscribes() const {
    if (options_.find({"nooversubscribe"}) || contains(mapping_, "nooversub")) return false;
    return options_.find({"oversubscribe"}) || contains(mapping_, "oversub") ||
           is_turned_on(parameter("rmaps_base_oversubscribe", "")) ||
           contains(lower_case(parameter("", "rmaps_default_mapping_policy")), ":oversub");
  }
  [[nodiscard]] bool counts_hyperthreads() const {
    return options_.find({"use-hwthread-cpus"}) || contains(mapping_, "hwtcpus") ||
           (!is_five_ && (binding_.starts_with("hwthread") ||
                          is_turned_on(parameter("hwloc_base_use_hwthreads_as_cpus", ""))));
  }
  [[nodiscard]] bool binds_strictly() const {
    return !binding_.starts_with("none") && !contains(binding_, "overload-allowed") &&
           (!binding_.empty() || width_ > 1);
  }

  // A flag beats a variable, so none can lift a --bind-to or a --nooversubscribe.
  void add_variables(Refusal& refusal, bool lacks_places) const {
    const bool mapping_is_free = mapping_.empty() && !options_.find({"nooversubscribe"});
    const bool can_crowd = !lacks_places && !options_.find({"nooversubscribe"}) &&
                           !contains(mapping_, "nooversub") &&
                           (!is_five_ || parameter("", "rmaps_default_mapping_policy").empty());
    refusal.env_uses_hyperthreads =
        !refusal.hyperthread_option.empty() && (!is_five_ || mapping_is_free);
    if (refusal.env_uses_hyperthreads) {
      refusal.env.insert(
          is_five_ ? std::pair("PRTE_MCA_rmaps_default_mapping_policy", ":hwtcpus:oversubscribe")
                   : std::pair("OMPI_MCA_hwloc_base_use_hwthreads_as_cpus", "1"));
    } else if (can_crowd) {
      refusal.env.insert(is_five_
                             ? std::pair("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
                             : std::pair("OMPI_MCA_rmaps_base_oversubscribe", "1"));
    }
  }

  bool is_five_, is_plain_ = true;
  LauncherOptions options_;
  const Strings& settings_;
  std::string mapping_, binding_;
  int64_t width_ = 1;  // CPUs for each rank
};

std::optional<Refusal> refusal_by_srun(const Strings& words, const Capacity& capacity) {
  const LauncherOptions options(Launcher::Srun, words);
  const int64_t tasks = options.count({"ntasks"}).value_or(capacity.slurm_tasks);
  const int64_t width = options.count({"cpus-per-task"}).value_or(capacity.inherited_cpus);
  if (capacity.slurm_cpus == 0 || tasks * width <= capacity.slurm_cpus ||
      options.find({"overcommit"}) || std::ranges::count(words, ":") > 0)
    return std::nullopt;
  return Refusal{.ranks = tasks,
                 .fitting = capacity.slurm_cpus / width,
                 .reason = fmt::format("They need {}, and the job has {}.",
                                       count_text(static_cast<double>(tasks * width), "CPU"),
                                       capacity.slurm_cpus),
                 .is_by_slurm = true,
                 .crowding_option = "--overcommit"};
}

}  // namespace

std::optional<Refusal> refusal_of(Launcher launcher, const Strings& words, const Strings& settings,
                                  const Capacity& capacity) {
  if (launcher == Launcher::Srun) return refusal_by_srun(words, capacity);
  if (launcher != Launcher::OpenMpi4 && launcher != Launcher::OpenMpi5) return std::nullopt;
  return OpenMpiRequest(launcher, words, settings).judge(capacity);
}

std::string choices_text(const Refusal& refusal, Launcher launcher) {
  Strings choices;
  if (refusal.is_by_slurm) {
    choices.push_back(launcher == Launcher::Srun ? "ask Slurm for more CPUs"
                                                 : "ask Slurm for `" + refusal.directives + "`");
  }
  if (refusal.fitting > 0) {
    choices.push_back(fmt::format("start {} (`{} {}`), which can change the results",
                                  count_text(static_cast<double>(refusal.fitting),
                                             launcher == Launcher::Srun ? "task" : "rank"),
                                  launcher == Launcher::Srun ? "-n" : "-np", refusal.fitting));
  }
  if (!refusal.hyperthread_option.empty())
    choices.push_back("add `" + refusal.hyperthread_option + "`");
  if (!refusal.replaced_option.empty() && !refusal.crowding_option.empty()) {
    choices.push_back(fmt::format("write `{}` in place of `{}`", refusal.crowding_option,
                                  refusal.replaced_option));
  } else if (!refusal.crowding_option.empty()) {
    choices.push_back("add `" + refusal.crowding_option + "`");
  }
  if (choices.empty()) return "Ask for fewer CPUs for each rank.";
  if (choices.size() == 1) return capitalised(choices[0]) + ".";
  choices.back().insert(0, "or ");
  return "Choose one: " + join(choices, "; ") + ".";
}

}  // namespace perfwrap::catalog
