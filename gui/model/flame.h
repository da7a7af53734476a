// The call tree of some threads in a range, for the flame graph and the tree of callers.
#pragma once

#include "gui/model/source.h"
#include "report/db/call_tree.h"

namespace perfwrap::gui {

struct Flame : db::CallTree {
  // The text of the user's own lines, by function and line, where the file is still as it was.
  std::map<std::pair<int, int64_t>, std::string> source_lines;

  // Its name, place, source line and time.
  [[nodiscard]] Strings describe(const Node& node) const;
  [[nodiscard]] size_t bytes() const { return bytes_of(nodes) + 3 * bytes_of(functions); }
};

// `threads` is sorted.
Flame make_flame(Source& source, std::span<const int> threads, Range range, db::TreeTime time,
                 db::TreeOrder order, const Stop& stop);

}  // namespace perfwrap::gui
