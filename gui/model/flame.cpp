#include "gui/model/flame.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/clock.h"
#include "base/file.h"
#include "gui/model/time_view.h"
#include "gui/model/words.h"

namespace perfwrap::gui {
namespace {

constexpr int64_t kLargestSourceBytes = 4 << 20;
constexpr size_t kLongestSourceLine = 160;

void add_source_lines(Flame& flame, const db::Database& database, const Stop& stop) {
  db::Statement run = database.prepare("SELECT directory, start_epoch_s + wall_s FROM run");
  if (!run.step()) return;
  std::map<std::string, std::vector<std::pair<int, int64_t>>> wanted;  // by file
  for (const Flame::Node& node : flame.nodes) {
    const db::TreeFunction& function = flame.functions[node.function];
    if (function.is_own && node.line > 0)
      wanted[function.file].emplace_back(node.function, node.line);
  }
  for (const auto& [file, places] : wanted) {
    stop.check();
    const std::string path = std::filesystem::path(run.text(0)) / file;
    struct stat info {};
    if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0 ||
        info.st_size > kLargestSourceBytes || static_cast<double>(info.st_mtime) > run.real(1))
      continue;
    const std::string text = read_file(path).value_or("");
    const auto lines = lines_of(text);
    for (const auto& place : places) {
      if (place.second <= std::ssize(lines))
        flame.source_lines[place] =
            printable(trim(lines[place.second - 1]).substr(0, kLongestSourceLine));
    }
  }
}

}  // namespace

Strings Flame::describe(const Node& node) const {
  const db::TreeFunction& function = functions[node.function];
  const auto source = source_lines.find({node.function, node.line});
  return {function.name,
          function.file.empty() ? function.module
          : node.line > 0       ? fmt::format("{}:{}", function.file, node.line)
                                : function.file,
          source != source_lines.end() ? source->second : "",
          fmt::format("About {}, {} of all", length_text(1e9 * node.seconds),
                      share_text(node.seconds, total_s))};
}

Flame make_flame(Source& source, std::span<const int> threads, Range range, db::TreeTime time,
                 db::TreeOrder order, const Stop& stop) {
  if (threads.empty()) return {};
  const Run& run = source.run();
  const auto group_of = [&](int thread) -> std::optional<std::string> {
    stop.check();
    if (!std::ranges::binary_search(threads, thread)) return std::nullopt;
    const Run::Thread& own = run.threads[thread];
    return own.worker != kNone ? "workers" : run.processes[own.process].name + ", no worker";
  };
  db::TreeChoice choice{time, group_of};
  choice.first_thread = threads.front();
  choice.last_thread = threads.back();
  if (!run.is_whole(range)) {
    choice.from_s = to_seconds(range.from_ns);
    choice.to_s = to_seconds(range.to_ns);
  }
  Flame flame{db::read_call_tree(run.database, choice, order)};
  add_source_lines(flame, run.database, stop);
  return flame;
}

}  // namespace perfwrap::gui
