#include "catalog/tasks.h"

#include "catalog/variables.h"

namespace perfwrap::catalog {
namespace {

struct Numbering {
  std::string_view rank, count;
};
// A rank also inherits the numbers of the Slurm task that started its launcher.
constexpr auto kNumberings = std::to_array<Numbering>({
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {kSlurmTask, "SLURM_STEP_NUM_TASKS"},
});

// Each of these is the same in all tasks of one launch.
constexpr std::string_view kLaunchIds =
    " SLURM_JOB_ID SLURM_RESTART_COUNT PBS_JOBID LSB_JOBID FLUX_JOB_ID PMIX_NAMESPACE PALS_APID "
    "I_MPI_HYDRA_UUID PMI_JOBID ";

}  // namespace

std::optional<int64_t> slurm_step_of(const Strings& settings) {
  const auto step = parse_integer(find_setting(settings, kSlurmStep).value_or(""));
  return step && *step >= 0 && *step < INT32_MAX && !find_setting(settings, "SLURM_PTY_PORT")
             ? step
             : std::nullopt;
}

std::optional<Task> task_among_several(const Strings& settings) {
  const auto text = [&](std::string_view name) {
    return find_setting(settings, name).value_or("");
  };
  for (const Numbering& numbering : kNumberings) {
    const auto rank = parse_integer(text(numbering.rank));
    const auto count = parse_integer(text(numbering.count));
    if (!rank || !count) continue;
    const bool is_slurms = numbering.rank == kSlurmTask;
    if (*count < 2 || *rank < 0 || (is_slurms && !slurm_step_of(settings))) break;
    // Ranks on the first node may be in no step, while the others are in their daemons'.
    const std::string launch = is_slurms ? text(kSlurmStep) : "";
    Task task{*rank, *count, std::to_string(*count) + " " + launch};
    for (const std::string_view name : split(kLaunchIds, ' ')) {
      task.launch += " " + text(name);
    }
    return task;
  }
  return std::nullopt;
}

std::string_view mpi_libraries_for(const Strings& settings) {
  if (first_setting(settings, "OMPI_COMM_WORLD_RANK PMIX_RANK")) return "libmpi.so.40";
  return find_setting(settings, "PMI_RANK") ? "libmpi.so.12 libmpich.so.12 libmpi.so.0" : "";
}

bool is_batch_script(const Strings& command) {
  return std::ranges::any_of(
      command, [](const std::string& word) { return word.ends_with("/slurm_script"); });
}

}  // namespace perfwrap::catalog
