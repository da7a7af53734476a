#include "gui/views/views.h"

#include <fmt/core.h>

#include "analyzer/model/words.h"
#include "gui/model/words.h"

namespace perfwrap::gui {

void PaneView::select(std::span<const int> threads) const {
  session.active = index;
  std::vector<int> sorted(threads.begin(), threads.end());
  std::sort(sorted.begin(), sorted.end());
  if (ImGui::GetIO().KeyCtrl) {
    pane().toggle(sorted);
  } else {
    pane().select(std::move(sorted));
  }
}

const NodeLoad* PaneView::load(int node) const {
  return own().loads[node].update(pane().load(node, session.range_in(pane())));
}

int PaneView::selected_node() const {
  return pane().has_selected_some() ? run().threads[pane().selected().front()].node : kNobody;
}

void draw_ledger(const Ui& ui, const model::Account& account, float width) {
  const Palette& colours = ui.colours();
  for (const size_t state : states_by_time(account)) {
    Box row = ui.next_row(16, width);
    ui.swatch(row, colours.bands[model::kBandOf[state]]);
    ui.text(row.take_right(ui.px(56)), share_text(account.in[state], account.alive_s()),
            colours.ink, Font::Regular, Align::Right);
    ui.text(row.take_right(ui.px(84)), length_text(1e9 * account.in[state]), colours.soft,
            Font::Regular, Align::Right);
    ui.text(row, kStateMeanings[state], colours.ink);
  }
}

void cpu_tooltip(const PaneView& view, int node, const Run::Cpu& cpu, Range range) {
  constexpr size_t kMostTenants = 12;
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
    for (size_t at = 0; at < std::min(load.tenants.size(), kMostTenants); ++at) {
      const Run::Thread& thread = view.run().threads[load.tenants[at].thread];
      add(colours.tenants[channel_of(thread.worker)], view.run().name_of_thread(thread.id),
          share_text(load.tenants[at].on_cpu, 1));
    }
    if (load.tenants.size() > kMostTenants)
      ui.paragraph(fmt::format("and {} more", load.tenants.size() - kMostTenants), colours.soft);
    if (load.watched > 0) {
      add(colours.tenants[kOutsiders], "other programs", share_text(load.outsiders, 1));
      add(colours.well, "idle", share_text(std::max(1 - load.job - load.outsiders, 0.0), 1));
    } else {
      ui.paragraph("Other programs were not watched here.", colours.soft);
    }
    add(colours.bands[model::kQueuedBand], "threads queued, on average",
        fmt::format("{:.2f}", load.queued));
  }
  ImGui::EndTooltip();
}

}  // namespace perfwrap::gui
