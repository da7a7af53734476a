// This stands apart from python.h because the shim, which links none of the catalog, needs it.
#pragma once

#include <string_view>

namespace perfwrap::catalog {

// Of CPython's own program or library, without its folder.
constexpr bool is_interpreter_name(std::string_view name) {
  return name.starts_with("python") || name.starts_with("libpython");
}

}  // namespace perfwrap::catalog
