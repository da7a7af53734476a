// Stands in for papi_events.cpp in a build without PAPI.
#include "preload/agent/papi_events.h"

namespace perfwrap::agent::papi {

std::optional<std::string> start() {
  return "this perfwrap was built without PAPI";
}

bool knows_names() {
  return false;
}

bool may_exist(const std::string& /*event*/) {
  return false;
}

int attach(int /*tid*/, const Strings& /*events*/) {
  return -1;
}

std::optional<spool::Numbers> read(int /*event_set*/, size_t /*events*/) {
  return std::nullopt;
}

void detach(int /*event_set*/) {}

}  // namespace perfwrap::agent::papi
