#include "preload/launch/recording.h"

#include <random>

#include "base/clock.h"
#include "base/cpu_set.h"
#include "base/file.h"
#include "catalog/settings.h"
#include "preload/rendezvous.h"
#include "schemas/environment.h"

namespace perfwrap::launch {

std::string random_id() {
  std::random_device random;
  return std::to_string(random()) + std::to_string(random());
}

Environment recording_environment(const Request& request, const RunFolder& folder,
                                  const std::string& run_id,
                                  std::optional<int64_t> shared_start_epoch_ns) {
  Environment environment = Environment::current();
  environment.unset(kJournalVariable);
  environment.unset(kStartVariable);
  environment.set(kRunVariable, folder.path());
  environment.set(kIdVariable, run_id);
  environment.set(kCountersVariable, request.counters);
  environment.set(kStacksVariable, request.stacks);
  environment.set(kWaitsVariable,
                  request.waits == "none"
                      ? ""
                      : std::to_string(shared_start_epoch_ns.value_or(now_ns(CLOCK_REALTIME))));
  environment.set(kMarksVariable, std::string(journal::directory()) + "/" + journal::kPrefix +
                                      run_id + "." + journal::kMarksScope);
  environment.set(kMaxSizeVariable, std::to_string(request.max_size_bytes));
  const int64_t filters = journal::confinement_of("/proc/self/status").filters;
  const uint64_t own_journal =
      shared_start_epoch_ns ? 0 : journal::identity_of(journal::path_for(run_id.c_str()));
  environment.set(kOriginVariable, std::to_string(own_journal) + "." +
                                       std::to_string(std::max<int64_t>(filters, 0)));
  environment.set(kLibraryPathVariable,
                  find_setting(environment.entries(), "LD_LIBRARY_PATH").value_or(""));
  return environment;
}

spool::Launch describe_command(Strings command, std::string directory, Strings environment,
                               int attached_pid) {
  std::erase_if(environment, [](const auto& entry) { return !is_recorded_setting(entry); });
  return {.version = PERFWRAP_VERSION,
          .directory = std::move(directory),
          .host = host_name(),
          .cpus = CpuSet::of_thread(attached_pid).text(),
          .command = std::move(command),
          .settings = std::move(environment),
          // Asking the system could mean asking a directory server.
          .user = first_setting(Environment::current().entries(), "USER LOGNAME").value_or(""),
          .attached_pid = attached_pid};
}

}  // namespace perfwrap::launch
