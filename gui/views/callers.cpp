// The functions in which the selection spent its time, each opening to those that called it.
#include "gui/model/words.h"
#include "gui/views/views.h"

namespace perfwrap::gui {
namespace {

struct CallerRow {
  const Flame::Node* node = nullptr;
  size_t key = 0;  // of the functions that lead to it, and so the same in any selection
  bool has_callers = false, is_open = false;
};

// A click opens the likeliest callers up to the user's own function, and the first row starts so.
std::vector<CallerRow> visible_rows(const Flame& tree, const std::set<size_t>& toggled) {
  std::vector<CallerRow> rows;
  std::vector<CallerRow> above;
  for (size_t at = 0; at < tree.nodes.size(); ++at) {
    const Flame::Node& node = tree.nodes[at];
    if (node.depth > count_of(above)) continue;
    above.resize(node.depth);
    if (!above.empty() && !above.back().is_open) continue;
    const db::TreeFunction& function = tree.functions[node.function];
    const bool is_first = at == 0 || tree.nodes[at - 1].depth < node.depth;
    const bool starts_open = is_first && (at == 0 || !function.is_own);
    const size_t key =
        std::hash<std::string>()(function.name) + 31 * (above.empty() ? 0 : above.back().key);
    above.push_back({&node, key,
                     at + 1 < tree.nodes.size() && tree.nodes[at + 1].depth > node.depth,
                     starts_open != toggled.contains(key)});
    rows.push_back(above.back());
  }
  return rows;
}

void draw_caller(const Ui& ui, const Flame& tree, const CallerRow& own, Box row, Colour tint) {
  const Palette& colours = ui.colours();
  const Flame::Node& node = *own.node;
  const db::TreeFunction& function = tree.functions[node.function];
  fill(is_hovered(row) ? row : Box(row).take_top(1), colours.well);
  ui.text(row.take_left(ui.px(62)), length_text(1e9 * node.seconds), colours.ink, Font::Regular,
          Align::Right);
  row.take_left(ui.px(8));
  const Box share = row.take_left(ui.px(44));
  fill(Box(share)
           .take_left(std::round(share.width * static_cast<float>(node.seconds / tree.total_s)))
           .inset(0, ui.px(2)),
       blend(colours.paper, tint, 0.4F));
  ui.text(share, share_text(node.seconds, tree.total_s), colours.ink, Font::Small, Align::Right);
  row.take_left(ui.px(8) + std::min(ui.px(10) * static_cast<float>(node.depth), row.width / 2));
  ui.text(row.take_left(ui.px(14)), !own.has_callers ? "" : own.is_open ? "-" : "+", colours.soft);
  ui.take_text(row, function.name, colours.ink, function.is_own ? Font::Bold : Font::Regular);
  ui.take_text(row, function.place(node.line), colours.soft, Font::Small);
  const auto source = tree.source_lines.find({node.function, node.line});
  if (source != tree.source_lines.end() && row.width > ui.px(60))
    ui.text(row, source->second, colours.soft, Font::Mono);
}

}  // namespace

void draw_callers(const PaneView& view, const Flame& tree, Box box, Colour tint) {
  const Ui& ui = view.ui;
  std::set<size_t>& toggled = view.state.toggled_callers;
  const std::vector<CallerRow> rows = visible_rows(tree, toggled);
  const Scroller scroller("callers", box);
  const float height = ui.px(20);
  Box row{box.x, scroller.reserve(height * static_cast<float>(rows.size())), box.width - ui.px(16),
          height};
  for (auto own = rows.begin(); own != rows.end(); ++own, row.y += height) {
    if (row.bottom() < box.y || row.y > box.bottom()) continue;
    draw_caller(ui, tree, *own, row, tint);
    if (!is_hovered(row)) continue;
    Strings lines = tree.describe(*own->node);
    if (own->has_callers)
      lines.emplace_back(own->is_open ? "Click to hide its callers." : "Click to see its callers.");
    ui.tooltip(lines);
    if (is_clicked(row) && toggled.erase(own->key) == 0) toggled.insert(own->key);
  }
}

}  // namespace perfwrap::gui
