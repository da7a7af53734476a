// The answer: the verdict and the findings, in the words of the text report.
#include <fmt/core.h>

#include "base/figures.h"
#include "gui/model/words.h"
#include "gui/views/views.h"
#include "report/render/inside_text.h"
#include "report/render/wording.h"

namespace perfwrap::gui {
namespace {

// Draws what `content` draws, and then a ground of its size behind that. Returns its box.
template <class Content>
Box draw_card(Ui& ui, Colour ground, Colour edge, Content content) {
  const ImVec2 at = ImGui::GetCursorScreenPos();
  const float width = ImGui::GetContentRegionAvail().x;
  const float pad = ui.px(10);
  ImDrawList* list = ImGui::GetWindowDrawList();
  ImDrawListSplitter layers;
  layers.Split(list, 2);
  layers.SetCurrentChannel(list, 1);
  ui.set_right_margin(pad);
  ImGui::Indent(pad);
  ImGui::Dummy({1, pad - ImGui::GetStyle().ItemSpacing.y});
  content();
  ImGui::Dummy({1, pad - ImGui::GetStyle().ItemSpacing.y});
  ImGui::Unindent(pad);
  ui.set_right_margin(0);
  const Box box{at.x, at.y, width, ImGui::GetItemRectMax().y - at.y};
  layers.SetCurrentChannel(list, 0);
  fill(box, ground, ui.px(6));
  outline(box, edge, 1, ui.px(6));
  layers.Merge(list);
  ImGui::Spacing();
  return box;
}

Box draw_warning(Ui& ui, const std::string& title, const std::string& text) {
  const Palette& colours = ui.colours();
  return draw_card(ui, colours.warning_paper, colours.warning_paper, [&] {
    ui.paragraph(title, colours.warning, Font::Bold);
    ui.paragraph(printable_lines(text), colours.warning);
  });
}

void draw_finding_body(const PaneView& view, const Finding& finding, bool is_open) {
  Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  if (is_open) ui.paragraph(printable_lines(join(plain(finding.evidence), " ")), colours.soft);
  if (finding.speedup)
    ui.paragraph("Fixing it: " + render::gain_text(finding), colours.accent, Font::Bold);
  if (is_open) {
    ui.paragraph(printable_lines(finding.fix.advice.plain()), colours.ink);
    ui.paragraph(printable(finding.fix.paste.plain()), colours.ink, Font::Mono);
  }
  ImGui::Spacing();
  Box buttons = ui.next_row(26);
  if (ui.button(buttons, "Copy the fix", is_open ? Look::Strong : Look::Framed))
    ui.copy(fix_to_copy(finding.fix), "the fix");
  const Tab best = tab_for(finding.rule);
  const Tab other = view.session.tab == best ? Tab::Timeline : best;
  constexpr std::array<const char*, 3> kShow = {"Show the timeline", "Show it by CPU",
                                                "Show the placement"};
  if (other != view.session.tab &&
      ui.button(buttons, kShow[static_cast<size_t>(other)], Look::Framed)) {
    view.session.choose(view.index, finding);
    view.session.tab = other;
  }
}

// No further than it takes to read its start, so that the headline stays if it can.
void scroll_to(Ui& ui, Box card) {
  const float top = card.y - ImGui::GetWindowPos().y;
  const float below = top + std::min(card.height, ui.px(120)) - ImGui::GetWindowHeight();
  if (top >= 0 && below <= 0) return;
  ImGui::SetScrollY(ImGui::GetScrollY() + top - ui.px(40));
  ui.redraw_in(0);
}

void draw_finding(const PaneView& view, const Finding& finding, const std::string& lead) {
  Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const bool is_chosen = view.session.active == view.index && view.pane().finding == finding.rule;
  // It stays open when the user selects something else, so that nothing moves.
  if (is_chosen) view.own().open_finding = finding.rule;
  const bool is_open = view.own().open_finding == finding.rule;
  ImGui::PushID(&finding);
  const Box box = draw_card(ui, colours.paper, is_chosen ? colours.accent : colours.rule, [&] {
    ui.paragraph(lead + printable(finding.rule), colours.soft, Font::Small);
    ui.paragraph(printable_lines(finding.summary.plain()), colours.ink,
                 finding.speedup || is_open ? Font::Bold : Font::Regular);
    if (is_open || finding.speedup) draw_finding_body(view, finding, is_open);
  });
  ImGui::PopID();
  if (is_chosen && std::exchange(view.state.shown_finding, &finding) != &finding)
    scroll_to(ui, box);
  if (!is_hovered(box) || ImGui::IsAnyItemHovered()) return;
  ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  outline(box, colours.accent, 1, ui.px(6));
  if (is_clicked(box)) view.session.choose(view.index, finding);
}

void draw_shares(const PaneView& view) {
  constexpr double kLeastShare = 0.005;
  const Ui& ui = view.ui;
  const model::Account& ledger = view.run().report.ledger;
  const double whole_s = ledger.alive_s();
  if (!(whole_s > 0)) return;
  std::array<double, timeline::kChannelCount> parts_s{};
  for (size_t band = 0; band < model::kBandCount; ++band)
    parts_s[band] = model::seconds_in(ledger, band);
  if (const auto summary = view.pane().lane_summary(Lane{}, view.run().whole())) {
    parts_s[timeline::kLateChannel] = summary->late_s;
    parts_s[model::kMpiBand] -= summary->late_s;
  }
  const Palette& colours = ui.colours();
  Box bar = ui.next_row(22).inset(0, ui.px(3));
  const double scale = bar.width / whole_s;
  for (const size_t channel : kStackOrder) {
    fill(bar.take_left(std::round(static_cast<float>(parts_s[channel] * scale))),
         colours.bands[channel]);
    if (parts_s[channel] < kLeastShare * whole_s) continue;
    Box row = ui.next_row(15);
    ui.swatch(row, colours.bands[channel]);
    ui.text(row.take_right(ui.px(40)), percent_text(parts_s[channel], whole_s), colours.ink,
            Font::Regular, Align::Right);
    ui.text(row, channel_meaning(channel), colours.ink);
  }
  ImGui::Dummy({1, ui.px(4)});
}

void draw_verdict(const PaneView& view, Font headline_font) {
  Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  const db::Report& report = view.run().report;
  const Verdict& verdict = report.verdict;
  ui.paragraph(capitalised(printable_lines(render::headline(report))), colours.ink, headline_font);
  ImGui::Spacing();
  if (!report.run.complete) {
    draw_warning(ui, "Partial recording",
                 "The job was killed, is still running, or lost a recorder. A blank part of a lane "
                 "was not recorded.");
  }
  if (const std::string failure = view.pane().failure(); !failure.empty())
    draw_warning(ui, "Part of the report cannot be read", capitalised(failure) + ".");
  draw_shares(view);
  if (const std::string text = render::last_calls_text(report.inside); !text.empty())
    draw_warning(ui, "", unwrapped(text));
  if (const std::string text = render::opening_text(report); !text.empty())
    draw_card(ui, colours.paper, colours.rule,
              [&] { ui.paragraph(printable_lines(text), colours.ink); });
  for (size_t at = 0; at < verdict.findings.size(); ++at)
    draw_finding(view, verdict.findings[at], fmt::format("Finding {}: ", at + 1));
  for (const Finding& note : verdict.notes) draw_finding(view, note, "Note: ");
  if (const std::string text = render::busiest_sentence(report.inside); !text.empty())
    ui.paragraph("Most time: " + printable_lines(text), colours.ink);
  for (const std::string& text : render::not_judged_texts(verdict))
    ui.paragraph("Not judged: " + printable_lines(text), colours.soft, Font::Small);
  for (const auto& gap : report.not_measured)
    ui.paragraph(printable_lines("Not measured: " + render::not_measured_text(gap)), colours.soft,
                 Font::Small);
}

void draw_comparison(const View& view, const compare::Comparison& comparison) {
  Ui& ui = view.ui;
  const Palette& colours = ui.colours();
  ui.paragraph(printable_lines(render::headline(comparison)), colours.ink, Font::Large);
  ImGui::Spacing();
  for (const std::string& warning : comparison.warnings) draw_warning(ui, "", warning);
  const auto start_part = [&](const std::string& title) {
    ImGui::Spacing();
    fill(ui.next_row(1), colours.rule);
    ImGui::Spacing();
    ui.paragraph(title, colours.accent, Font::Bold);
  };
  for (const size_t index : {1, 0}) {
    start_part(run_title(view.session, index));
    draw_verdict({view, index}, Font::Regular);
  }
  if (!comparison.setup.empty()) start_part("What differs in the set-up");
  for (const compare::SetupDifference& each : comparison.setup) {
    ui.paragraph(printable_lines(each.name), colours.ink);
    ui.paragraph(printable_lines(fmt::format("A: {}\nB: {}", each.a, each.b)), colours.soft,
                 Font::Small);
  }
}

}  // namespace

void draw_sidebar(const View& view, Box box) {
  Ui& ui = view.ui;
  Session& session = view.session;
  fill(box, ui.colours().panel);
  fill(box.take_right(1), ui.colours().rule);
  const Scroller scroller("sidebar", box, 0, ui.px(12));
  if (session.is_opening()) draw_warning(ui, "Opening…", "");
  if (!session.problem.empty()) {
    if (session.problem != view.state.shown_problem) ImGui::SetScrollY(0);
    if (is_clicked(draw_warning(ui, "", session.problem))) session.problem.clear();
  }
  view.state.shown_problem = session.problem;
  if (session.comparison) {
    draw_comparison(view, *session.comparison);
  } else {
    draw_verdict({view, 0}, Font::Large);
  }
}

}  // namespace perfwrap::gui
