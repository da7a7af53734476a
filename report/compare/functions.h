// Which functions take more or less CPU time in one run than in another.
#pragma once

#include "report/compare/compare.h"

namespace perfwrap::compare {

// Those that changed by more than sampling explains, the largest change first. B's times are
// multiplied by `scale`.
std::vector<FunctionChange> changed_functions(const db::Inside& a, const db::Inside& b,
                                              double scale);

}  // namespace perfwrap::compare
