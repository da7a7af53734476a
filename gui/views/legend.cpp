// What the colours mean, under the view that uses them.
#include "gui/model/words.h"
#include "gui/views/views.h"

namespace perfwrap::gui {
namespace {

using Legend = std::vector<std::pair<Colour, std::string>>;

Legend lanes_legend(const View& view) {
  Legend legend;
  for (const size_t channel : kStackOrder) {
    const auto has_it = [&](const auto& pane) { return pane->run().has_channel[channel]; };
    if (std::ranges::any_of(view.session.panes, has_it))
      legend.emplace_back(view.ui.colours().bands[channel], channel_meaning(channel));
  }
  if (view.session.shows_path) legend.emplace_back(view.ui.colours().accent, "the critical path");
  return legend;
}

Legend cpus_legend(const View& view) {
  const Palette& colours = view.ui.colours();
  const std::vector<Run::Worker>& workers = view.session.pane().run().workers;
  Legend legend;
  if (view.session.tab == Tab::Placement) {
    legend.emplace_back(colours.bands[model::kWorkingBand], "busy with the job");
  } else {
    // Many workers get their swatches side by side, and the tooltips their names.
    constexpr size_t kMostNamed = 4;
    const size_t count = std::min(workers.size(), kWorkerColours);
    for (size_t at = 0; at < count; ++at) {
      legend.emplace_back(colours.cpu_colours[at], count <= kMostNamed ? workers[at].name
                                                   : at + 1 < count    ? ""
                                                   : count < workers.size()
                                                       ? "workers (the colours repeat)"
                                                       : "one worker each");
    }
    legend.emplace_back(colours.cpu_colours[kHelpers], "helpers");
  }
  legend.emplace_back(colours.cpu_colours[kOutsiders], "other programs");
  legend.emplace_back(colours.well, "idle");
  legend.emplace_back(colours.bands[model::kQueuedBand], "on top: threads queue for it");
  if (!view.session.pane().selected().empty())
    legend.emplace_back(colours.accent, "where the selected workers could run");
  return legend;
}

}  // namespace

void draw_legend(const View& view, Box& box) {
  const Ui& ui = view.ui;
  const Tab tab = view.session.tab;
  if (tab == Tab::Ranks || tab == Tab::Roles) return;
  const Legend legend = tab == Tab::Timeline ? lanes_legend(view) : cpus_legend(view);
  const float line = ui.px(18);
  const float width = box.width - ui.px(24);
  std::vector<Box> places;
  Box next{0, 0, 0, line};
  for (const auto& [colour, text] : legend) {
    next = {next.right(), next.y,
            text.empty() ? ui.px(10) : ui.width_of(text, Font::Small) + ui.px(30), line};
    if (next.right() - ui.px(14) > width && next.x > 0) next = {0, next.y + line, next.width, line};
    places.push_back(next);
  }
  const Box area = box.take_bottom(next.bottom() + ui.px(4));
  for (size_t at = 0; at < legend.size(); ++at) {
    Box place = places[at].moved(area.x + ui.px(12), area.y + ui.px(4));
    ui.swatch(place, legend[at].first);
    ui.text(place, legend[at].second, ui.colours().soft, Font::Small);
  }
}

}  // namespace perfwrap::gui
