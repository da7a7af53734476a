#include "preload/launch/environment.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

namespace perfwrap::launch {

Environment Environment::current() {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return Environment(std::move(entries));
}

void Environment::set(const std::string& name, const std::string& value) {
  unset(name);
  entries_.push_back(name + "=" + value);
}

void Environment::unset(const std::string& name) {
  std::erase_if(entries_, [&](const std::string& entry) { return entry.starts_with(name + "="); });
}

void Environment::prepend(const std::string& name, const std::string& item) {
  const std::string rest = find_setting(entries_, name).value_or("");
  set(name, rest.empty() ? item : item + ":" + rest);
}

std::string for_any_loader(const std::string& shim) {
  const std::string name(base_name(shim));
  const std::string folder = shim.substr(0, shim.size() - name.size());
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* platform = reinterpret_cast<const char*>(getauxval(AT_PLATFORM));
  return platform != nullptr && path_exists(folder + platform + "/" + name)
             ? folder + "$PLATFORM/" + name
             : shim;
}

void add_preload(Environment& environment, const std::string& shim) {
  if (shim.find_first_of(":;") != std::string::npos) {
    throw Error("perfwrap cannot work from " + printable(shim) +
                ": move it to a path without ':' or ';'");
  }
  // The loader splits LD_PRELOAD at spaces, but not its search path.
  if (contains(shim, " ")) {
    environment.prepend("LD_LIBRARY_PATH", shim.substr(0, shim.rfind('/')));
    environment.prepend("LD_PRELOAD", std::string(base_name(shim)));
  } else {
    environment.prepend("LD_PRELOAD", shim);
  }
  // gcc's AddressSanitizer aborts unless it is loaded first. That matters only to libraries that
  // replace malloc, which the shim does not.
  environment.prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace perfwrap::launch
