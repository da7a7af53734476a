#include <unistd.h>

#include <cstdlib>

#include "preload/shim/passages.h"
#include "preload/shim/session.h"
#include "preload/shim/system.h"
#include "preload/shim/word_list.h"

namespace perfwrap::shim {
namespace {

// The one that the user names, or else Ray's own. Null if there is none.
const char* find_jemalloc() {
  if (const char* named = getenv("RAY_JEMALLOC_LIB_PATH")) return *named != 0 ? named : nullptr;
  const std::string_view server = executable_path();
  const size_t core_end = server.rfind("/src/ray/");
  if (core_end == std::string_view::npos) return nullptr;
  char** path = (WordList().add({server.data(), core_end}) << "/libjemalloc.so").words();
  return path != nullptr && is_readable(path[0]) ? path[0] : nullptr;
}

}  // namespace

void keep_rays_allocator(char** argv) {
  const std::string_view shim = preloaded_shim();
  char* preloads = getenv("LD_PRELOAD");
  if (shim.empty() || shim.data() != preloads) return;
  const char* jemalloc = find_jemalloc();
  if (jemalloc == nullptr) return;
  // The launcher joins with a colon, so a blank marks the second start.
  if (preloads[shim.size()] == ' ' && std::string_view(preloads + shim.size() + 1) == jemalloc) {
    const char* on_workers = getenv("RAY_LD_PRELOAD_ON_WORKERS");
    if (on_workers == nullptr || std::string_view(on_workers) == "0") preloads[shim.size()] = 0;
    return;
  }
  if (preloads[shim.size()] != 0) return;
  WordList variables;
  variables.keep_variables_but("LD_PRELOAD").add("LD_PRELOAD=") << shim << " " << jemalloc;
  if (variables.words() != nullptr)
    system_call(SYS_execve, executable_path(), argv, variables.words());
}

}  // namespace perfwrap::shim
