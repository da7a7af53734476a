#include "preload/agent/papi_events.h"

#include <papi.h>

#include <algorithm>
#include <array>

namespace perfwrap::agent::papi {
namespace {

constexpr int kCpuComponent = 0;

bool is_preset(const std::string& event) {
  int code = PAPI_PRESET_MASK;
  for (int found = PAPI_enum_event(&code, PAPI_ENUM_FIRST); found == PAPI_OK;
       found = PAPI_enum_event(&code, PAPI_ENUM_EVENTS)) {
    std::array<char, PAPI_MAX_STR_LEN> name{};
    if (PAPI_event_code_to_name(code, name.data()) == PAPI_OK && event == name.data()) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> start() {
  if (!knows_names()) {
    const int version = PAPI_library_init(PAPI_VER_CURRENT);
    if (version != PAPI_VER_CURRENT)
      return "PAPI did not start (error " + std::to_string(version) + ")";
  }
  const PAPI_component_info_t* component = PAPI_get_component_info(kCpuComponent);
  if (component == nullptr) return "PAPI has no CPU component";
  if (component->disabled == 0 || component->disabled == PAPI_EDELAY_INIT) return std::nullopt;
  return std::string("PAPI cannot count here: ") + component->disabled_reason;
}

bool knows_names() {
  return PAPI_is_initialized() != PAPI_NOT_INITED;
}

bool may_exist(const std::string& event) {
  int code = 0;
  if (PAPI_event_name_to_code(event.c_str(), &code) == PAPI_OK || is_preset(event)) return true;
  // Without its CPU component PAPI knows no native names. Those with their qualifier get through.
  return start().has_value() && contains(event, ":");
}

int attach(int tid, const Strings& events) {
  int event_set = PAPI_NULL;
  if (PAPI_create_eventset(&event_set) != PAPI_OK) return -1;
  const auto add = [&](const std::string& event) {
    return PAPI_add_named_event(event_set, event.c_str()) == PAPI_OK;
  };
  // After a failed attach the set would count the agent instead.
  const bool running = PAPI_assign_eventset_component(event_set, kCpuComponent) == PAPI_OK &&
                       PAPI_attach(event_set, tid) == PAPI_OK && std::ranges::all_of(events, add) &&
                       PAPI_start(event_set) == PAPI_OK;
  if (running) return event_set;
  detach(event_set);
  return -1;
}

std::optional<spool::Numbers> read(int event_set, size_t events) {
  std::vector<long long> values(events);
  if (PAPI_read(event_set, values.data()) != PAPI_OK) return std::nullopt;
  return spool::Numbers(values.begin(), values.end());
}

void detach(int event_set) {
  if (event_set < 0) return;
  PAPI_stop(event_set, nullptr);
  PAPI_cleanup_eventset(event_set);
  PAPI_destroy_eventset(&event_set);
}

}  // namespace perfwrap::agent::papi
