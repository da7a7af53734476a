// From A's time to B's, above both timelines.
#include "report/render/waterfall.h"

#include "gui/model/words.h"
#include "gui/views/views.h"

namespace perfwrap::gui {

void draw_waterfall(const View& view, Box& box) {
  if (!view.session.comparison) return;
  using render::Waterfall;
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const Waterfall waterfall = render::waterfall_of(*view.session.comparison);
  const std::array<Colour, 4> tints = {colours.soft, colours.bands[model::kQueuedBand],
                                       colours.bands[model::kWorkingBand],
                                       colours.bands[model::kAsleepBand]};
  const float height = ui.px(20);
  const float needed = height * static_cast<float>(waterfall.steps.size()) + ui.px(12);
  const Box area = box.take_top(std::min(needed, std::round(box.height / 3)));
  fill(box.take_top(1), colours.rule);
  const Scroller scroller("waterfall", area);
  float y = scroller.reserve(needed) + ui.px(6);
  for (const Waterfall::Step& step : waterfall.steps) {
    const Box whole{area.x, y, area.width - ui.px(14), height};
    y += height;
    if (is_hovered(whole)) fill(whole, colours.panel);
    Box row = whole;
    const Font font = step.kind == Waterfall::kTotal ? Font::Bold : Font::Regular;
    ui.text(row.take_left(ui.px(150)), printable(step.name), colours.ink, font, Align::Right);
    row.take_left(ui.px(10));
    const Box bars = row.take_left(std::round(row.width * 0.32F));
    const auto x_of = [&](double time_s) {
      return std::round(bars.x + bars.width * static_cast<float>(waterfall.share_at(time_s)));
    };
    const float left = x_of(std::min(step.from_s, step.to_s));
    fill(bars.between(left, std::max(x_of(std::max(step.from_s, step.to_s)), left + 1))
             .inset(0, ui.px(3)),
         tints[step.kind]);
    if (&step != &waterfall.steps.back())
      fill({x_of(step.to_s), bars.bottom() - ui.px(3), 1, ui.px(6)}, colours.soft);
    ui.text(row.take_left(ui.px(96)), step.amount, colours.ink, font, Align::Right);
    row.take_left(ui.px(12));
    ui.text(row, printable(step.reason), colours.soft);
    if (is_hovered(whole))
      ui.tooltip({printable(step.name) + ": " + step.amount, printable_lines(step.reason)});
    if (is_clicked(whole)) view.session.choose_cause(step.name, step.to_s - step.from_s);
  }
}

}  // namespace perfwrap::gui
