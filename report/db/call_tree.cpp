#include "report/db/call_tree.h"

#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "base/figures.h"
#include "base/weights.h"
#include "catalog/symbols.h"

namespace perfwrap::db {
namespace {

// A tree shows so many levels. A path that is deeper than any report's starts anew.
constexpr size_t kMostLevels = 400, kDeepestPath = 4096;
constexpr double kLeastShareOfTree = 1e-4;

TreeFunction function_in(const Statement& row) {
  TreeFunction function;
  std::string class_name;
  std::optional<std::string> language;
  row.read(function.name, class_name, function.file, function.module, function.is_own, language);
  function.is_marker = !language;
  function.name = catalog::public_name(function.module, without_parameters(function.name));
  if (!class_name.empty()) function.name.insert(0, class_name + ".");
  if (function.name.empty())
    function.name = function.module.starts_with('/')
                        ? "[" + std::string(base_name(function.module)) + "]"
                        : function.module;
  for (std::string* text : {&function.name, &function.file, &function.module})
    *text = printable(*text);
  if (function.name.empty()) function.name = "?";
  return function;
}

class TreeMaker {
 public:
  explicit TreeMaker(StoredPaths stored) : paths_(std::move(stored.paths)) {
    tree_.functions = std::move(stored.functions);
  }

  void add(const std::string& group, const std::map<int, double>& times, TreeOrder order) {
    std::vector<StoredPaths::Path> steps;
    const int group_function = count_of(tree_.functions);
    tree_.functions.push_back({.name = group, .is_marker = true});
    for (const auto& [path, seconds] : times) {
      steps.clear();
      for (int at = path; at != kNone; at = paths_[at].caller) steps.push_back(paths_[at]);
      if (order == TreeOrder::FromCallers) {
        if (!group.empty()) steps.push_back({.function = group_function});
        std::ranges::reverse(steps);
      }
      steps.resize(std::min(steps.size(), kMostLevels));
      root_.seconds += seconds;
      Branch* branch = &root_;
      for (const StoredPaths::Path& step : steps) {
        branch = &branch->children[step.function];
        branch->seconds += seconds;
        branch->lines[static_cast<int>(step.line)] += seconds;
      }
    }
  }

  CallTree finish(TreeOrder order, double samples) {
    skips_ = order == TreeOrder::FromCallers;
    tree_.total_s = root_.seconds;
    tree_.samples = static_cast<int64_t>(std::ceil(samples - 1e-6));
    lay_out(root_, false, false, 0, 0);
    return std::move(tree_);
  }

 private:
  struct Branch {
    double seconds = 0;
    Weights lines;
    std::map<int, Branch> children;  // by function
  };
  using Child = std::pair<const int, Branch>;

  [[nodiscard]] bool leads_to_own(const Branch& branch) const {
    return std::ranges::any_of(branch.children, [&](const Child& child) {
      return 2 * child.second.seconds > branch.seconds &&
             (tree_.functions[child.first].is_own || leads_to_own(child.second));
    });
  }

  // Below the user's code, only a function whose name tells a user nothing is left out. Above it
  // are such as the dozen frames with which multiprocessing starts a worker.
  [[nodiscard]] const Child* only_callee(const Child& child, bool is_below_own) const {
    constexpr double kAll = 0.995;
    const TreeFunction& function = tree_.functions[child.first];
    const bool is_telling = !function.name.starts_with('[') && !function.name.starts_with('_') &&
                            !contains(function.name, "._");
    if (!skips_ || function.is_own || function.is_marker ||
        (is_telling && (is_below_own || !leads_to_own(child.second))))
      return nullptr;
    for (const Child& callee : child.second.children) {
      if (callee.second.seconds >= kAll * child.second.seconds &&
          !tree_.functions[callee.first].is_marker)
        return &callee;
    }
    return nullptr;
  }

  void lay_out(const Branch& parent, bool is_own, bool is_below_own, int depth, double start_s) {
    std::vector<const Child*> children;
    for (const Child& each : parent.children) {
      const Child* shown = &each;
      // The function that the user's code calls is the one that they know.
      while (const Child* callee = is_own ? nullptr : only_callee(*shown, is_below_own))
        shown = callee;
      if (shown->second.seconds >= kLeastShareOfTree * tree_.total_s) children.push_back(shown);
    }
    std::ranges::stable_sort(children, std::greater(),
                             [](auto* each) { return each->second.seconds; });
    for (const Child* each : children) {
      const auto& [function, branch] = *each;
      tree_.nodes.push_back(
          {function, depth, largest(branch.lines).first, start_s, branch.seconds});
      tree_.depths = std::max(tree_.depths, depth + 1);
      const bool is_users = tree_.functions[function].is_own;
      lay_out(branch, is_users, is_below_own || is_users, depth + 1, start_s);
      start_s += branch.seconds;
    }
  }

  std::vector<StoredPaths::Path> paths_;
  Branch root_;
  CallTree tree_;
  bool skips_ = false;
};

}  // namespace

std::string TreeFunction::place(int64_t line) const {
  if (file.empty()) return contains(name, base_name(module)) ? "" : std::string(base_name(module));
  return std::string(base_name(file)) + (line > 0 ? ":" + std::to_string(line) : "");
}

StoredPaths read_paths(const Database& database) {
  StoredPaths stored;
  std::vector<size_t> depths;
  std::map<std::tuple<std::string, std::string, std::string, bool>, int> known;
  for (Statement row =
           database.prepare("SELECT function, class_name, file, module, is_own, language, id, "
                            "coalesce(caller, -1), line FROM call_paths ORDER BY id");
       row.step() && row.integer(6) == std::ssize(stored.paths);) {
    TreeFunction function = function_in(row);
    const auto [entry, is_new] =
        known.try_emplace({function.name, function.file, function.module, function.is_own},
                          count_of(stored.functions));
    if (is_new) stored.functions.push_back(std::move(function));
    const int64_t caller = row.integer(7);
    const bool has_caller =
        caller >= 0 && caller < std::ssize(depths) && depths[caller] < kDeepestPath;
    depths.push_back(has_caller ? depths[caller] + 1 : 1);
    stored.paths.push_back(
        {has_caller ? static_cast<int>(caller) : int{kNone}, entry->second, row.integer(8)});
  }
  return stored;
}

void each_path_time(const Database& database, const StoredPaths& paths, const TreeChoice& choice,
                    const std::function<void(const PathShare&)>& visit) {
  constexpr double kMostOfRow = 1e12;
  constexpr std::array kColumns = {"cpu_s", "blocked_s", "cpu_s + queued_s + blocked_s"};
  Statement row = database.prepare(std::string("SELECT thread, path, start_s, end_s, samples, ") +
                                   kColumns[static_cast<size_t>(choice.time)] +
                                   " AS seconds FROM path_times WHERE thread BETWEEN ? AND ? AND "
                                   "end_s >= ? AND start_s < ? AND seconds > 0");
  for (row.bind(choice.first_thread, choice.last_thread, choice.from_s, choice.to_s); row.step();) {
    PathShare share;
    double start_s = 0;
    double end_s = 0;
    row.read(share.thread, share.path, start_s, end_s, share.samples, share.seconds);
    const double inside =
        end_s > start_s
            ? (std::min(end_s, choice.to_s) - std::max(start_s, choice.from_s)) / (end_s - start_s)
            : 1;
    share.seconds *= inside;
    share.samples *= inside;
    if (share.path >= 0 && share.path < count_of(paths.paths) && share.seconds > 0 &&
        share.seconds < kMostOfRow && share.samples >= 0 && share.samples < kMostOfRow)
      visit(share);
  }
}

CallTree read_call_tree(const Database& database, const TreeChoice& choice, TreeOrder order) {
  StoredPaths stored = read_paths(database);
  std::map<std::string, std::map<int, double>> groups;
  std::map<int, double>* times = nullptr;
  std::optional<int> thread;
  double samples = 0;
  each_path_time(database, stored, choice, [&](const PathShare& share) {
    if (std::exchange(thread, share.thread) != share.thread) {
      const auto group = choice.group_of(share.thread);
      times = group ? &groups[*group] : nullptr;
    }
    if (times == nullptr) return;
    (*times)[share.path] += share.seconds;
    samples += share.samples;
  });
  TreeMaker maker(std::move(stored));
  for (const auto& [group, own] : groups) maker.add(groups.size() > 1 ? group : "", own, order);
  return maker.finish(order, samples);
}

}  // namespace perfwrap::db
