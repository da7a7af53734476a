// The job's environment. perfwrap injects itself here and never rewrites the command, so that it
// also reaches launchers that a script starts.
#pragma once

#include <string>

#include "base/text.h"

namespace perfwrap::launch {

// NAME=value entries, in their original order.
class Environment {
 public:
  static Environment current();
  explicit Environment(Strings entries) : entries_(std::move(entries)) {}

  void set(const std::string& name, const std::string& value);
  void unset(const std::string& name);
  // Puts `item` at the front of a colon-separated list.
  void prepend(const std::string& name, const std::string& item);
  [[nodiscard]] const Strings& entries() const { return entries_; }

 private:
  Strings entries_;
};

inline constexpr const char* kShim = "libperfwrap.so";

// The shim's path with $PLATFORM in it, which keeps it from programs for another C library or word
// size (shim/platforms.cmake). The plain path on a processor for which that is not set up.
std::string for_any_loader(const std::string& shim);

// Preloads `shim` ahead of the user's own preloads. Throws Error if the loader could not take its
// path.
void add_preload(Environment& environment, const std::string& shim);
// Undoes that in this process.
void drop_own_preload(const std::string& shim);

}  // namespace perfwrap::launch
