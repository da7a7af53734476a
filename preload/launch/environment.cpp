#include "preload/launch/environment.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "schemas/environment.h"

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
  environment.prepend("ASAN_OPTIONS", kAsanOption);
}

void drop_own_preload(const std::string& shim) {
  Environment added({});
  add_preload(added, shim);
  for (const std::string& entry : added.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    const std::string item = entry.substr(name.size() + 1);
    const std::string value = find_setting(Environment::current().entries(), name).value_or("");
    if (value == item) unsetenv(name.c_str());
    if (value.starts_with(item + ":")) setenv(name.c_str(), &value[item.size() + 1], 1);
  }
}

}  // namespace perfwrap::launch
