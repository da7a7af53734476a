// The result of `perfwrap check`.
#pragma once

#include "check/result.h"

namespace perfwrap::render {

std::string check_text(const check::Result& result, bool colour);
std::string check_json(const check::Result& result);
// The nodes and problems that check_json() wrote. Nothing if the text is something else.
std::optional<check::Result> check_from_json(std::string_view text);

}  // namespace perfwrap::render
