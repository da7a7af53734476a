// The selection's MPI calls, by function and call site.
#include "base/figures.h"
#include "gui/model/words.h"
#include "gui/views/views.h"

namespace perfwrap::gui {
namespace {

using Cells = std::array<std::string, 6>;
constexpr size_t kCallerColumn = 1;

Cells cells_of(const Run& run, const Summary::Place& each) {
  const Run::Place& place = place_of(run, each);
  return {place.function,
          place.brief_caller,
          grouped(each.total.calls),
          length_text(each.total.time_ns),
          each.knows_waits() ? length_text(each.total.waited_ns) : "unknown",
          each.has_bytes ? bytes_text(each.total.bytes) : "unknown"};
}

// Each as wide as its text needs. The call site takes the rest, and columns on the right give way.
std::array<float, 6> column_widths(const Ui& ui, const Cells& header,
                                   const std::vector<Cells>& rows, float width) {
  std::array<float, 6> widths{};
  for (const size_t column : {0, 3, 2, 4, 5}) {
    float own = ui.width_of(header[column], Font::Small);
    for (const Cells& row : rows) own = std::max(own, ui.width_of(row[column]));
    own += ui.px(14);
    if (own + (column >= 4 ? ui.px(90) : 0) > width) break;
    widths[column] = own;
    width -= own;
  }
  widths[kCallerColumn] = width >= ui.px(70) ? width : 0;
  return widths;
}

void draw_cells(const Ui& ui, Box row, const Cells& cells, const std::array<float, 6>& widths,
                Colour ink, Font font) {
  for (size_t at = 0; at < cells.size(); ++at) {
    ui.text(row.take_left(widths[at]), cells[at], at == kCallerColumn ? ui.colours().soft : ink,
            font, at > kCallerColumn ? Align::Right : Align::Left);
  }
}

}  // namespace

void draw_mpi_table(const PaneView& view, const Summary& summary, Box box) {
  // The rest hold next to no time. Copy has them all.
  constexpr size_t kMostRows = 100;
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  if (summary.places.empty()) return ui.placeholder(box, "No MPI call lies in this selection.");
  std::vector<Cells> rows;
  for (size_t at = 0; at < std::min(summary.places.size(), kMostRows); ++at)
    rows.push_back(cells_of(view.run(), summary.places[at]));
  const Cells header = {"function", "called from", "calls", "time", "of it waiting", "bytes"};
  const float height = ui.px(20);
  const float width = box.width - ui.px(16);
  const auto widths = column_widths(ui, header, rows, width);
  draw_cells(ui, box.take_top(height), header, widths, colours.soft, Font::Small);

  const Scroller scroller("mpi", box);
  const size_t hidden = summary.places.size() - rows.size();
  Box row{box.x, scroller.reserve(height * static_cast<float>(rows.size() + (hidden > 0 ? 1 : 0))),
          width, height};
  for (size_t at = 0; at < rows.size(); ++at, row.y += height) {
    if (row.bottom() < box.y || row.y > box.bottom()) continue;
    const Summary::Place& each = summary.places[at];
    fill(is_hovered(row) ? row : Box(row).take_top(1), colours.well);
    draw_cells(ui, row, rows[at], widths, colours.ink, Font::Regular);
    if (!is_hovered(row)) continue;
    const bool can_search = each.place != kFoldedPlace;
    const Run::Place& place = place_of(view.run(), each);
    ui.tooltip({place.function, place.caller,
                each.has_open_call ? "One had not returned when the recording ended." : "",
                "Its time includes any that the thread spent off a CPU inside the call.",
                can_search ? "Click to go to the longest of these calls." : ""});
    if (!can_search || !is_clicked(row)) continue;
    std::vector<bool> places(view.run().places.size());
    places[each.place] = true;
    view.pane().search(std::move(places), "", summary.range);
  }
  if (hidden > 0)
    ui.text(row, "and " + count_text(hidden, "more place") + ", which Copy includes", colours.soft);
}

}  // namespace perfwrap::gui
