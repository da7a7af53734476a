// The table of many runs, in each format.
#pragma once

#include "report/compare/runs.h"
#include "report/render/page/page.h"

namespace perfwrap::render {

std::string runs_text(const compare::RunTable& table);
std::string runs_json(const compare::RunTable& table);
Page runs_page(const compare::RunTable& table);

}  // namespace perfwrap::render
