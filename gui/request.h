// What `perfwrap view` asks of the viewer, which is a program of its own so that perfwrap needs no
// graphics library. Both come from one build, so the words between them are no interface.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace perfwrap::gui {

inline constexpr const char* kViewerProgram = "perfwrap-view";

inline constexpr int kLeastWidth = 760, kLeastHeight = 480;
inline constexpr float kLeastScale = 0.5F, kMostScale = 4;

enum class Tab : uint8_t { Timeline, Cpus, Placement, Ranks, Roles };
inline constexpr std::array<const char*, 5> kTabNames = {"timeline", "cpus", "placement", "ranks",
                                                         "roles"};
inline constexpr std::array<const char*, 5> kTabTitles = {"Timeline", "By CPU", "Placement",
                                                          "Rank to rank", "Roles"};

struct Request {
  Strings runs;
  std::string screenshot;
  Tab tab = Tab::Timeline;
  bool is_dark = false;
  // A number that is 0 was not given.
  double scale = 0, width = 0, height = 0;
  double from_s = 0, to_s = 0;
  double work_a = 0, work_b = 0;

  static constexpr std::array kNumbers = {&Request::scale,  &Request::width, &Request::height,
                                          &Request::from_s, &Request::to_s,  &Request::work_a,
                                          &Request::work_b};

  [[nodiscard]] Strings words() const {
    Strings all = {screenshot, kTabNames[static_cast<size_t>(tab)], is_dark ? "dark" : "light"};
    for (auto number : kNumbers) all.push_back(fmt::format("{}", this->*number));
    all.insert(all.end(), runs.begin(), runs.end());
    return all;
  }

  static Request from_words(const Strings& all) {
    constexpr size_t kFirstNumber = 3, kFirstRun = kFirstNumber + kNumbers.size();
    if (all.size() <= kFirstRun) throw Error("the viewer is started by: perfwrap view RUN");
    Request request{
        {all.begin() + kFirstRun, all.end()}, all[0], tab_named(all[1]), all[2] == "dark"};
    for (size_t i = 0; i < kNumbers.size(); ++i)
      request.*kNumbers[i] = strtod(all[kFirstNumber + i].c_str(), nullptr);
    return request;
  }

  static Tab tab_named(const std::string& name) {
    const auto* found = std::find(kTabNames.begin(), kTabNames.end(), name);
    return found != kTabNames.end() ? static_cast<Tab>(found - kTabNames.begin()) : Tab::Timeline;
  }

  // The reason, and what to do instead.
  [[nodiscard]] std::string no_window_text(const std::string& reason) const {
    const bool compares = runs.size() == 2;
    return fmt::format(
        "{}.\nFor the same findings as a page with pictures:\n  perfwrap {} {} --format html > "
        "{}.html",
        reason, compares ? "compare" : "report", shell_command(runs),
        compares ? "comparison" : "report");
  }
};

}  // namespace perfwrap::gui
