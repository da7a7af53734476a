#include "gui/views/ui.h"

#include "gui/model/wrap.h"

namespace perfwrap::gui {
namespace {

constexpr std::string_view kEllipsis = "…";
constexpr double kNoticeS = 2;

}  // namespace

void Ui::set_fonts(const Fonts& fonts, float scale) {
  fonts_ = fonts;
  scale_ = scale;
  apply_style();
}

void Ui::set_dark(bool is_dark) {
  is_dark_ = is_dark;
  apply_style();
}

void Ui::apply_style() const {
  ImGuiStyle style;
  style.WindowPadding = {10, 8};
  style.FramePadding = {8, 5};
  style.ItemSpacing = {8, 4};
  style.FrameRounding = style.PopupRounding = style.WindowRounding = 5;
  style.ScrollbarSize = 12;
  style.ScaleAllSizes(scale_);
  style.FrameBorderSize = 1;
  style.DisplaySafeAreaPadding = {0, 0};

  const Palette& own = colours();
  const auto set = [&](Colour colour, std::initializer_list<ImGuiCol> uses) {
    for (const ImGuiCol use : uses) style.Colors[use] = ImGui::ColorConvertU32ToFloat4(colour);
  };
  set(own.ink, {ImGuiCol_Text});
  set(own.soft, {ImGuiCol_TextDisabled, ImGuiCol_ScrollbarGrabActive});
  set(own.paper, {ImGuiCol_WindowBg, ImGuiCol_PopupBg, ImGuiCol_FrameBg, ImGuiCol_FrameBgActive});
  set(own.well, {ImGuiCol_FrameBgHovered, ImGuiCol_HeaderHovered});
  set(own.chosen, {ImGuiCol_Header, ImGuiCol_HeaderActive, ImGuiCol_TextSelectedBg});
  set(own.rule, {ImGuiCol_Border, ImGuiCol_Separator});
  set(faded(own.soft, 0.4F), {ImGuiCol_ScrollbarGrab});
  set(faded(own.soft, 0.7F), {ImGuiCol_ScrollbarGrabHovered});
  set(faded(own.paper, 0), {ImGuiCol_ScrollbarBg, ImGuiCol_ChildBg});
  ImGui::GetStyle() = style;
}

void Ui::begin_frame() {
  used_ = 0;
  redraw_s_.reset();
}

void Ui::redraw_in(double seconds) {
  redraw_s_ = std::min(redraw_s_.value_or(seconds), seconds);
}

Picture& Ui::picture(Box box, Colour background) {
  if (used_ == pictures_.size()) pictures_.emplace_back();
  Picture& next = pictures_[used_];
  next.clear(static_cast<int>(box.width), static_cast<int>(box.height), background);
  ImGui::GetWindowDrawList()->AddImage(
      texture_(used_++), {box.x, box.y},
      {box.x + static_cast<float>(next.width()), box.y + static_cast<float>(next.height())});
  return next;
}

float Ui::width_of(std::string_view text, Font font) const {
  if (text.empty()) return 0;
  const ImFont* own = face(font);
  return std::ceil(
      own->CalcTextSizeA(own->FontSize, FLT_MAX, 0, text.data(), text.data() + text.size()).x);
}

std::string Ui::fitting(const Strings& texts, float width, Font font) const {
  return *std::find_if(texts.begin(), texts.end() - 1,
                       [&](const std::string& each) { return width_of(each, font) <= width; });
}

float Ui::text(Box box, std::string_view text, Colour colour, Font font, Align align) const {
  const ImFont* own = face(font);
  float width = width_of(text, font);
  std::string cut;
  if (width > box.width) {
    const float room = box.width - width_of(kEllipsis, font);
    const char* end = text.data();
    if (room > 0) own->CalcTextSizeA(own->FontSize, room, 0, end, end + text.size(), &end);
    if (end == text.data()) return 0;
    text = cut.assign(text.data(), end).append(kEllipsis);
    width = width_of(text, font);
  }
  if (text.empty()) return 0;
  const float spare = (box.width - width) * static_cast<float>(align) / 2;
  ImGui::GetWindowDrawList()->AddText(
      own, own->FontSize,
      {std::round(box.x + spare), std::round(box.middle_y() - own->FontSize / 2)}, colour,
      text.data(), text.data() + text.size());
  return width;
}

void Ui::placeholder(Box box, std::string_view message) const {
  text(box, message, colours().soft, Font::Regular, Align::Centre);
}

void Ui::take_text(Box& row, std::string_view text, Colour colour, Font font) const {
  row.take_left(this->text(row, text, colour, font) + px(10));
}

void Ui::paragraph(std::string_view text, Colour colour, Font font, float width) const {
  if (text.empty()) return;
  if (width <= 0) width = ImGui::GetContentRegionAvail().x - right_margin_;
  const ImFont* own = face(font);
  const auto exact_width = [&](std::string_view part) {
    return own->CalcTextSizeA(own->FontSize, FLT_MAX, 0, part.data(), part.data() + part.size()).x;
  };
  const ImVec2 at = ImGui::GetCursorScreenPos();
  ImVec2 size;
  for (const std::string_view line : wrap(text, width, exact_width)) {
    const Box row{at.x, at.y + size.y, width + 1, own->FontSize + px(2)};
    size = {std::max(size.x, this->text(row, line, colour, font)), size.y + row.height};
  }
  ImGui::Dummy(size);
}

void Ui::begin_tooltip(const Strings& lines) const {
  ImGui::BeginTooltip();
  for (const std::string& line : lines)
    paragraph(line, colours().ink, &line == lines.data() ? Font::Bold : Font::Regular, px(520));
}

void Ui::tooltip(const Strings& lines) const {
  begin_tooltip(lines);
  ImGui::EndTooltip();
}

bool Ui::button(Box& row, std::string_view label, Look look, Align end) const {
  const auto take = [&](float size) {
    return end == Align::Right ? row.take_right(size) : row.take_left(size);
  };
  const Box box = take(width_of(label) + px(20));
  take(px(4));
  if (box.width < 1 || box.height < 1) return false;
  const ImVec2 cursor = ImGui::GetCursorScreenPos();
  ImGui::SetCursorScreenPos({box.x, box.y});
  ImGui::PushID(label.data(), label.data() + label.size());
  const bool was_clicked = ImGui::InvisibleButton("button", {box.width, box.height});
  ImGui::PopID();
  ImGui::SetCursorScreenPos(cursor);

  const Palette& own = colours();
  const Colour ink = look == Look::Strong ? own.paper : look == Look::On ? own.accent : own.ink;
  if (look != Look::Plain)
    fill(box, look == Look::Strong ? own.accent : look == Look::On ? own.chosen : own.paper, px(5));
  if (look == Look::Framed) outline(box, own.rule, 1, px(5));
  if (ImGui::IsItemHovered()) {
    fill(box, faded(own.ink, 0.08F), px(5));
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  }
  text(box, label, ink, Font::Regular, Align::Centre);
  return was_clicked;
}

Box Ui::next_row(float height, float width) const {
  const ImVec2 at = ImGui::GetCursorScreenPos();
  const Box row{at.x, at.y, width > 0 ? px(width) : ImGui::GetContentRegionAvail().x, px(height)};
  ImGui::Dummy({row.width, row.height});
  return row;
}

void Ui::swatch(Box& row, Colour colour) const {
  const float side = px(11);
  const Box box{row.take_left(side + px(5)).x, std::round(row.middle_y() - side / 2), side, side};
  fill(box, colour);
  outline(box, faded(colours().ink, 0.2F));
}

void Ui::notify(const std::string& text) {
  notice_ = text;
  notice_until_s_ = ImGui::GetTime() + kNoticeS;
}

void Ui::copy(const std::string& text, const std::string& what) {
  ImGui::SetClipboardText(text.c_str());
  notify("Copied " + what);
}

void Ui::draw_notice(Box over) {
  const double left_s = notice_until_s_ - ImGui::GetTime();
  if (left_s <= 0) return;
  redraw_in(left_s);
  const ImVec2 size{width_of(notice_) + px(28), px(32)};
  const ImVec2 at{std::round(over.x + (over.width - size.x) / 2), over.bottom() - px(56)};
  ImDrawList* front = ImGui::GetForegroundDrawList();
  front->AddRectFilled(at, {at.x + size.x, at.y + size.y}, colours().ink, px(6));
  front->AddText({at.x + px(14), at.y + std::round((size.y - ImGui::GetFontSize()) / 2)},
                 colours().paper, notice_.c_str());
}

void fill(Box box, Colour colour, float rounding) {
  if (box.width <= 0 || box.height <= 0) return;
  ImGui::GetWindowDrawList()->AddRectFilled({box.x, box.y}, {box.right(), box.bottom()}, colour,
                                            rounding);
}

void outline(Box box, Colour colour, float thickness, float rounding) {
  if (rounding > 0) {
    ImGui::GetWindowDrawList()->AddRect({box.x, box.y}, {box.right(), box.bottom()}, colour,
                                        rounding, 0, thickness);
    return;
  }
  fill(box.take_top(thickness), colour);
  fill(box.take_bottom(thickness), colour);
  fill(box.take_left(thickness), colour);
  fill(box.take_right(thickness), colour);
}

bool drag_area(const char* id, Box box, ImGuiButtonFlags buttons) {
  if (box.width < 1 || box.height < 1) return false;
  ImGui::SetCursorScreenPos({box.x, box.y});
  ImGui::InvisibleButton(id, {box.width, box.height}, buttons);
  return true;
}

bool is_dragging() {
  return ImGui::IsMouseDragging(ImGuiMouseButton_Left) ||
         ImGui::IsMouseDragging(ImGuiMouseButton_Right);
}

bool is_hovered(Box box) {
  return !is_dragging() && ImGui::IsWindowHovered(ImGuiHoveredFlags_AllowWhenBlockedByActiveItem) &&
         ImGui::IsMouseHoveringRect({box.x, box.y}, {box.right(), box.bottom()});
}

bool is_clicked(Box box) {
  const ImGuiIO& io = ImGui::GetIO();
  return ImGui::IsMouseReleased(ImGuiMouseButton_Left) && is_hovered(box) &&
         io.MouseDragMaxDistanceSqr[0] < io.MouseDragThreshold * io.MouseDragThreshold;
}

Scroller::Scroller(const char* id, Box box, ImGuiWindowFlags flags, float padding) : box_(box) {
  ImGui::SetCursorScreenPos({box.x, box.y});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {padding, padding});
  ImGui::BeginChild(id, {std::max(box.width, 4.0F), std::max(box.height, 4.0F)}, false,
                    flags | ImGuiWindowFlags_AlwaysUseWindowPadding);
  ImGui::PopStyleVar();
}

float Scroller::reserve(float height) const {
  ImGui::SetCursorPos({0, 0});
  ImGui::Dummy({1, height});
  return box_.y - std::clamp(ImGui::GetScrollY(), 0.0F, std::max(height - box_.height, 0.0F));
}

void Scroller::show(float from_y, float to_y) const {
  const float top = ImGui::GetScrollY();
  if (from_y >= top && to_y <= top + box_.height) return;
  ImGui::SetScrollY(std::max(std::min(from_y, (from_y + to_y - box_.height) / 2), 0.0F));
}

}  // namespace perfwrap::gui
