// How Dear ImGui's own widgets look.
#include "gui/views/ui.h"

namespace perfwrap::gui {

void Ui::apply_style() const {
  ImGuiStyle style;
  style.WindowPadding = {10, 8};
  style.FramePadding = {8, 5};
  style.ItemSpacing = {8, 4};
  style.CellPadding = {6, 2};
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
  set(own.paper, {ImGuiCol_WindowBg, ImGuiCol_PopupBg, ImGuiCol_FrameBg, ImGuiCol_FrameBgActive,
                  ImGuiCol_Button, ImGuiCol_TableHeaderBg});
  set(own.well, {ImGuiCol_FrameBgHovered, ImGuiCol_ButtonHovered, ImGuiCol_ButtonActive,
                 ImGuiCol_HeaderHovered});
  set(own.chosen, {ImGuiCol_Header, ImGuiCol_HeaderActive, ImGuiCol_TextSelectedBg});
  set(own.rule,
      {ImGuiCol_Border, ImGuiCol_Separator, ImGuiCol_TableBorderLight, ImGuiCol_TableBorderStrong});
  set(faded(own.soft, 0.4F), {ImGuiCol_ScrollbarGrab});
  set(faded(own.soft, 0.7F), {ImGuiCol_ScrollbarGrabHovered});
  set(faded(own.paper, 0), {ImGuiCol_ScrollbarBg, ImGuiCol_ChildBg});
  ImGui::GetStyle() = style;
}

}  // namespace perfwrap::gui
