// Masks what looks like a password or a token, before an argument is stored even for its owner.
#pragma once

#include "base/text.h"

namespace perfwrap {

inline constexpr std::string_view kMasked = "<masked>";

// Also inside an argument that holds a whole command, as for sh -c.
Strings without_secrets(Strings arguments);

}  // namespace perfwrap
