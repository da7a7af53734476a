// Replacing a job's words inside a longer text.
#pragma once

#include <string>
#include <string_view>

namespace perfwrap::db {

// The order to replace in, since a word may be a part of a longer one.
struct LongerFirst {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  }
};

// Replaces each `from` for which is_whole(text, start, end) holds.
template <class IsWhole>
void replace_whole(std::string& text, std::string_view from, std::string_view to,
                   IsWhole is_whole) {
  for (size_t at = 0; !from.empty() && (at = text.find(from, at)) != std::string::npos;) {
    const bool replaces = is_whole(text, at, at + from.size());
    if (replaces) text.replace(at, from.size(), to);
    at += replaces ? to.size() : 1;
  }
}

}  // namespace perfwrap::db
