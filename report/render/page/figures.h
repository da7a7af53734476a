// The pictures on the pages. Each keeps to a screen or two, however large the job.
#pragma once

#include "report/render/page/page.h"

namespace perfwrap::render {

// Those of a report need its overview, and at least one worker.
Figure ledger_figure(const db::Report& report);
Figure timeline_figure(const db::Report& report);
Figure placement_figure(const db::Report& report);
// The report must have steps.
Figure pace_figure(const db::Report& report);
// One bar for each named account.
Figure ledger_figure(const std::vector<std::pair<std::string, model::Account>>& accounts);

// `what` is the time that it divides, in words. The tree must not be empty.
Figure flame_figure(const db::CallTree& tree, const std::string& title, const std::string& what);

Figure roles_figure(const db::RoleGraph& graph);
// The graph must have a curve to show.
Figure predicted_scaling_figure(const db::RoleGraph& graph);

Figure waterfall_figure(const compare::Comparison& comparison);
// At least one point must count.
Figure scaling_figure(const compare::Sweep& sweep);

}  // namespace perfwrap::render
