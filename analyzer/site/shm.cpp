#include "analyzer/site/shm.h"

#include <fmt/core.h>

#include "base/figures.h"

namespace perfwrap::site {

bool has_small_shm(const Site& site) {
  // Linux's own default is half of the memory. A few batches of images take this much.
  constexpr int64_t kSmallBytes = 512 << 20;
  const int64_t bytes = site.around.seen.shm_bytes;
  return bytes > 0 && bytes < kSmallBytes && 8 * bytes < site.node.description.memory_bytes;
}

Fix shm_fix(const Site& site) {
  // It costs only the memory that is used.
  const int64_t gigabytes = std::max<int64_t>(8, site.around.seen.shm_bytes >> 28);
  return fix_at(
      site,
      {.docker = option_fix("docker run", fmt::format("--shm-size={}g", gigabytes)),
       .apptainer = site.around.seen.is_apart != 0 && site.around.seen.sees_journal != 0
                        ? Fix()
                        : option_fix("apptainer exec", "--bind /dev/shm"),
       .kubernetes = launch_fix(
           "Add this volume to the pod, and mount it at /dev/shm:",
           fmt::format("{{name: shm, emptyDir: {{medium: Memory, sizeLimit: {}Gi}}}}", gigabytes)),
       .determined = determined_fix(fmt::format("shm_size_bytes: {}", gigabytes << 30)),
       .elsewhere =
           site.platform == Platform::Container
               ? launch_fix("Give the container a larger /dev/shm, or bind the node's into it.")
               : administrator_fix("Ask an administrator to enlarge it:",
                                   fmt::format("mount -o remount,size={}G /dev/shm", gigabytes))});
}

Risks shm_risks(const Site& site) {
  if (!has_small_shm(site)) return {};
  return {{"small-shm",
           fmt::format("/dev/shm holds only {}.",
                       bytes_text(static_cast<double>(site.around.seen.shm_bytes))),
           {"PyTorch's DataLoader, NCCL and MPI pass data through it, and crash when it is full."},
           shm_fix(site)}};
}

}  // namespace perfwrap::site
