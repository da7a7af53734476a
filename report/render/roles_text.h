// The part of the text report on roles and the replay. Each is empty if there is nothing to say.
#pragma once

#include "report/db/report.h"

namespace perfwrap::render {

// Their names alone, for the short verdict after a run.
std::string role_names_text(const db::RoleGraph& graph);
// Each role with whom it waits for, the scaling curves, and the check of the replay.
std::string roles_text(const db::Report& report);

}  // namespace perfwrap::render
