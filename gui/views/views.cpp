#include "gui/views/views.h"

#include <fmt/core.h>

#include "gui/model/words.h"

namespace perfwrap::gui {

void PaneView::select(std::span<const int> threads) const {
  session.active = index;
  if (ImGui::GetIO().KeyCtrl) {
    pane().toggle({threads.begin(), threads.end()});
  } else {
    pane().select({threads.begin(), threads.end()});
  }
}

int PaneView::selected_node() const {
  return pane().has_selected_some() ? run().threads[pane().selected().front()].node : kNone;
}

void draw_ledger(const Ui& ui, const Summary& summary, float width) {
  // Less would read as 0.0%.
  constexpr double kLeastShare = 0.0005;
  const Palette& colours = ui.colours();
  const model::Account& account = summary.account;
  const auto add = [&](size_t channel, const char* name, double seconds, bool is_part) {
    if (!(seconds > kLeastShare * account.alive_s())) return;
    Box row = ui.next_row(16, width);
    row.take_left(is_part ? ui.px(16) : 0);
    ui.swatch(row, colours.bands[channel]);
    ui.text(row.take_right(ui.px(54)), share_text(seconds, account.alive_s()), colours.ink,
            Font::Regular, Align::Right);
    const std::string time = length_text(1e9 * seconds);
    if (ui.width_of(name) + ui.width_of(time) + ui.px(4) <= row.width)
      ui.text(row, time, colours.soft, Font::Regular, Align::Right);
    ui.text(row, name, colours.ink);
  };
  for (const size_t state : states_by_time(account)) {
    add(model::kBandOf[state], kStateMeanings[state], account.in[state], false);
    if (state == model::kInMpi)
      add(timeline::kLateChannel, "of it, for a late rank", summary.late_s, true);
  }
}

void cpu_tooltip(const PaneView& view, int node, const Run::Cpu& cpu, Range range) {
  constexpr size_t kMostThreads = 12;
  const Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  Strings lines = {fmt::format("CPU {} of {}", cpu.id, view.run().nodes[node].host),
                   range_text(range)};
  if (!cpu.allocated) lines.emplace_back("The job was not given this CPU.");
  const auto loads = view.pane().load(node, range);
  ui.begin_tooltip(lines);
  const auto add = [&](Colour colour, const std::string& name, const std::string& amount) {
    Box row = ui.next_row(16, 300);
    ui.swatch(row, colour);
    ui.text(row.take_right(ui.px(60)), amount, colours.ink, Font::Regular, Align::Right);
    ui.text(row, name, colours.ink);
  };
  if (loads) {
    const CpuLoad& load = loads->cpus.at(cpu.id);
    for (size_t at = 0; at < std::min(load.threads.size(), kMostThreads); ++at) {
      const Run::Thread& thread = view.run().threads[load.threads[at].thread];
      add(colours.cpu_colours[channel_of(thread.worker)], view.run().name_of_thread(thread.id),
          share_text(load.threads[at].on_cpu, 1));
    }
    if (load.threads.size() > kMostThreads)
      ui.paragraph(fmt::format("and {} more", load.threads.size() - kMostThreads), colours.soft,
                   Font::Regular, ui.px(300));
    if (load.watched > 0) {
      add(colours.cpu_colours[kOutsiders], "other programs", share_text(load.outsiders, 1));
      add(colours.well, "idle", share_text(std::max(1 - load.job - load.outsiders, 0.0), 1));
    } else {
      ui.paragraph("Other programs were not watched here.", colours.soft, Font::Regular,
                   ui.px(300));
    }
    add(colours.bands[model::kQueuedBand], "threads queued, on average",
        fmt::format("{:.2f}", load.queued));
  }
  ImGui::EndTooltip();
}

}  // namespace perfwrap::gui
