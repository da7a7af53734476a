// The rank-to-rank matrix, with the sender across and the receiver down.
#include <fmt/core.h>

#include <bit>

#include "base/figures.h"
#include "gui/model/words.h"
#include "gui/views/views.h"

namespace perfwrap::gui {
namespace {

struct MeasureWords {
  const char *title, *across, *down, *reading;
};
constexpr std::array<MeasureWords, Matrix::kMeasures> kMeasureWords = {
    {{"Waiting", "The rank that was late", "waited",
      "How long each rank waited for each other, over the whole run. A strong column is a rank "
      "that holds up the others."},
     {"Bytes", "The rank that sent", "received",
      "Point-to-point messages over the whole run. Collective calls are not counted."},
     {"Messages", "The rank that sent", "received",
      "Point-to-point messages over the whole run. Collective calls are not counted."}}};

std::string measure_text(Matrix::Measure measure, double amount) {
  return measure == Matrix::kWaited  ? length_text(1e9 * amount)
         : measure == Matrix::kBytes ? bytes_text(amount)
                                     : grouped(std::llround(amount));
}

// Anything at all can be told from nothing.
Colour heat(const Palette& colours, double share) {
  if (!(share > 0)) return colours.well;
  return blend(colours.well, colours.accent, 0.06F + 0.94F * static_cast<float>(share));
}

Box cell_box(Box grid, float cell, float sender, float receiver) {
  return {grid.x + cell * sender, grid.y + cell * receiver, cell, cell};
}

void paint_cells(const PaneView& view, const Matrix& matrix, Box grid, int cell) {
  const Matrix::Measure measure = view.state.measure;
  Picture& picture = view.ui.picture(grid, view.ui.colours().paper);
  const int side = cell >= 8 ? cell - 1 : cell;
  for (int receiver = 0; receiver < matrix.lines; ++receiver) {
    const int y = receiver * cell;
    for (int sender = 0; sender < matrix.lines; ++sender) {
      std::fill_n(
          &picture.at(sender * cell, y), side,
          heat(view.ui.colours(), matrix.at(sender, receiver)[measure] / matrix.most[measure]));
    }
    for (int below = 1; below < side; ++below)
      std::copy_n(&picture.at(0, y), picture.width(), &picture.at(0, y + below));
  }
}

void draw_numbers(const PaneView& view, const Matrix& matrix, Box grid, float cell) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const Matrix::Measure measure = view.state.measure;
  const auto step =
      static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::ceil(ui.px(30) / cell))));
  for (int line = 0; line < matrix.lines; line += step) {
    const std::string rank =
        std::to_string(view.run().processes[matrix.line(line)[0]].rank.value_or(0));
    const float middle = (static_cast<float>(line) + 0.5F) * cell;
    ui.text({grid.x + middle - ui.px(24), grid.y - ui.px(18), ui.px(48), ui.px(16)}, rank,
            colours.soft, Font::Small, Align::Centre);
    ui.text({grid.x - ui.px(48), grid.y + middle - ui.px(8), ui.px(42), ui.px(16)}, rank,
            colours.soft, Font::Small, Align::Right);
  }
  for (int at = 0; cell >= ui.px(66) && at < matrix.lines * matrix.lines; ++at) {
    const int sender = at / matrix.lines;
    const int receiver = at % matrix.lines;
    const double amount = matrix.at(sender, receiver)[measure];
    if (amount <= 0) continue;
    ui.text(cell_box(grid, cell, sender, receiver), measure_text(measure, amount),
            ink_on(heat(colours, amount / matrix.most[measure])), Font::Small, Align::Centre);
  }
}

void point_at_cell(const PaneView& view, const Matrix& matrix, Box grid, float cell) {
  if (!is_hovered(grid)) return;
  const ImVec2 mouse = ImGui::GetMousePos();
  const int sender = std::min(static_cast<int>((mouse.x - grid.x) / cell), matrix.lines - 1);
  const int receiver = std::min(static_cast<int>((mouse.y - grid.y) / cell), matrix.lines - 1);
  outline(cell_box(grid, cell, sender, receiver).inset(-1, -1), view.ui.colours().ink);
  const Matrix::Cell& amounts = matrix.at(sender, receiver);
  const std::string from = matrix.line_name(view.run(), sender);
  const std::string to = matrix.line_name(view.run(), receiver);
  view.ui.tooltip(
      {from + " → " + to,
       fmt::format("{} waited {} for {}", capitalised(to),
                   measure_text(Matrix::kWaited, amounts[Matrix::kWaited]), from),
       fmt::format("Messages: {}, with {} bytes", grouped(std::llround(amounts[Matrix::kMessages])),
                   grouped(std::llround(amounts[Matrix::kBytes])))});
  if (!is_clicked(grid)) return;
  std::vector<int> threads;
  for (const int line : {sender, receiver}) {
    for (const int process : matrix.line(line)) threads.push_back(view.run().caller_in(process));
  }
  view.select(threads);
}

void draw_matrix_notes(const PaneView& view, const Matrix& matrix, Box box) {
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const Matrix::Measure measure = view.state.measure;
  const Scroller scroller("notes", box);
  ui.paragraph(kMeasureWords[measure].reading, colours.ink);
  if (matrix.group > 1)
    ui.paragraph(fmt::format("Each line sums {} neighbouring ranks.", matrix.group), colours.soft);
  if (matrix.most[measure] > 0) {
    const Box scale = ui.next_row(22).inset(0, ui.px(5));
    const Colour least = heat(colours, 1e-9);
    ImGui::GetWindowDrawList()->AddRectFilledMultiColor({scale.x, scale.y},
                                                        {scale.right(), scale.bottom()}, least,
                                                        colours.accent, colours.accent, least);
    const Box ends = ui.next_row(12);
    ui.text(ends, "little", colours.soft, Font::Small);
    ui.text(ends, measure_text(measure, matrix.most[measure]), colours.soft, Font::Small,
            Align::Right);
    ImGui::Spacing();
    const auto [sender, share] = matrix.strongest_sender(measure);
    ui.paragraph(fmt::format("The strongest column is that of {}, with {} of the sum.",
                             matrix.line_name(view.run(), sender), percent_text(share, 1)),
                 colours.ink);
  } else {
    ui.paragraph("There were none.", colours.ink, Font::Bold);
  }
}

}  // namespace

void draw_ranks(const PaneView& view, Box box) {
  constexpr unsigned kMostLines = 256;
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const Box whole = box;
  box = box.inset(ui.px(14), ui.px(8));
  Box choices = box.take_top(ui.px(26));
  const bool is_wide = box.width > ui.px(640);
  Box notes = is_wide ? Box() : box.take_bottom(std::min(ui.px(170), box.height / 2));
  Box across = box.take_top(ui.px(26));
  box.take_top(ui.px(18));
  const Box down = box.take_left(ui.px(120));
  const float side = std::min(box.height, box.width - (is_wide ? ui.px(220) : 0));
  if (side < 2) return;
  const auto matrix = view.pane().matrix(
      static_cast<int>(std::min(std::bit_floor(static_cast<unsigned>(side / 2)), kMostLines)));
  if (!matrix) return;
  if (matrix->processes.size() < 2)
    return ui.placeholder(whole, "This view needs a run with two or more MPI ranks.");
  for (uint8_t measure = 0; measure < Matrix::kMeasures; ++measure) {
    if (ui.button(choices, kMeasureWords[measure].title,
                  view.state.measure == measure ? Look::On : Look::Plain))
      view.state.measure = static_cast<Matrix::Measure>(measure);
  }
  const auto lines = static_cast<float>(matrix->lines);
  const float cell = std::min(std::floor(side / lines), ui.px(110));
  const Box grid{box.x, box.y, cell * lines, cell * lines};
  const MeasureWords& words = kMeasureWords[view.state.measure];
  ui.text(across.between(grid.x, grid.x + std::max(grid.width, ui.px(200))), words.across,
          colours.ink, Font::Regular, Align::Centre);
  Box label{down.x, grid.middle_y() - ui.px(27), down.width - ui.px(40), ui.px(54)};
  for (const char* line : {"The rank", "that", words.down})
    ui.text(label.take_top(ui.px(18)), line, colours.ink, Font::Regular, Align::Centre);
  paint_cells(view, *matrix, grid, static_cast<int>(cell));
  draw_numbers(view, *matrix, grid, cell);
  point_at_cell(view, *matrix, grid, cell);
  if (is_wide)
    notes = box.between(grid.right() + ui.px(28), std::min(box.right(), grid.right() + ui.px(320)));
  draw_matrix_notes(view, *matrix, notes);
}

}  // namespace perfwrap::gui
