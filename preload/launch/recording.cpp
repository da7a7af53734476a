#include "preload/launch/recording.h"

#include <random>

#include "preload/rendezvous.h"
#include "schemas/environment.h"

namespace perfwrap::launch {

std::string random_id() {
  std::random_device random;
  return std::to_string(random()) + std::to_string(random());
}

Environment recording_environment(const Request& request, const RunFolder& folder,
                                  const std::string& run_id) {
  Environment environment = Environment::current();
  environment.set(kRunVariable, folder.path());
  environment.set(kIdVariable, run_id);
  environment.set(kCountersVariable, request.counters);
  environment.set(kStacksVariable, request.stacks);
  environment.set(kMarksVariable, std::string(journal::directory()) + "/" + journal::kPrefix +
                                      run_id + "." + journal::kMarksScope);
  environment.set(kMaxSizeVariable, std::to_string(request.max_size_bytes));
  const int64_t filters = journal::confinement_of("/proc/self/status").filters;
  environment.set(kOriginVariable,
                  std::to_string(journal::identity_of(journal::path_for(run_id.c_str()))) + "." +
                      std::to_string(std::max<int64_t>(filters, 0)));
  environment.set(kLibraryPathVariable,
                  find_setting(environment.entries(), "LD_LIBRARY_PATH").value_or(""));
  return environment;
}

std::string user_name() {
  // Asking the system could mean asking a directory server.
  for (const char* name : {"USER", "LOGNAME"}) {
    if (const char* user = getenv(name)) return user;
  }
  return "";
}

}  // namespace perfwrap::launch
