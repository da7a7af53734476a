// The few things we ask of PAPI, with every result checked. A build without PAPI gets
// papi_absent.cpp instead.
#pragma once

#include <optional>
#include <string>

#include "base/text.h"
#include "schemas/spool.h"

namespace perfwrap::agent::papi {

// Nothing on success, or why PAPI cannot count here.
std::optional<std::string> start();
bool knows_names();
// Whether this is an event's name, or could be on a machine that allows counting.
bool may_exist(const std::string& event);

// A running event set, or -1.
int attach(int tid, const Strings& events);
std::optional<spool::Numbers> read(int event_set, size_t events);
// Accepts -1.
void detach(int event_set);

}  // namespace perfwrap::agent::papi
