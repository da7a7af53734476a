// A flame graph, with callers above what they call.
#include <fmt/core.h>

#include "base/figures.h"
#include "report/render/page/figures.h"
#include "report/render/page/svg.h"

namespace perfwrap::render {

Figure flame_figure(const db::CallTree& tree, const std::string& title, const std::string& what) {
  constexpr double kRow = 18, kNarrowest = 2;
  constexpr int kMostRows = 40;
  Svg svg;
  int rows = 0;
  for (const db::CallTree::Node& node : tree.nodes) {
    const double width = Svg::kWidth * node.seconds / tree.total_s;
    if (width < kNarrowest || node.depth >= kMostRows) continue;
    rows = std::max(rows, node.depth + 1);
    const db::TreeFunction& function = tree.functions[node.function];
    const std::string place = function.place(node.line);
    const std::string name =
        place.empty() ? function.name : fmt::format("{} ({})", function.name, place);
    const Point corner{Svg::kWidth * node.start_s / tree.total_s, kRow * node.depth};
    svg.rect(corner, {width - 1, kRow - 1},
             function.is_own      ? "own"
             : function.is_marker ? "marker"
                                  : "library",
             fmt::format("{}: {}, {}", name, duration_text(node.seconds),
                         percent_text(node.seconds, tree.total_s)));
    const std::string label = fitted(name, width) == name ? name : fitted(function.name, width);
    if (!label.empty())
      svg.text({corner.x + 3, corner.y + kRow / 2}, label, Svg::Anchor::Start, "dark");
  }
  return {
      title,
      svg.finish(kRow * rows, title),
      fmt::format("Each bar is a function, as wide as its share of {}: {} in {}. Below it are the "
                  "functions that it calls. Point at one for its line and time.",
                  what, duration_text(tree.total_s),
                  count_text(static_cast<double>(tree.samples), "sample")),
      {{"own", "your code"}, {"library", "libraries"}, {"marker", "no function"}}};
}

}  // namespace perfwrap::render
