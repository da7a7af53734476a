#pragma once

#include <tuple>

// In a struct: the members that are written and read, in their order.
#define PW_FIELDS(...)                \
  auto fields() {                     \
    return std::tie(__VA_ARGS__);     \
  }                                   \
  [[nodiscard]] auto fields() const { \
    return std::tie(__VA_ARGS__);     \
  }
