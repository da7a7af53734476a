#include "report/export/speedscope.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "report/db/call_tree.h"

namespace perfwrap::render {
namespace {

struct Sampled {
  std::vector<int> paths;
  std::vector<double> seconds;
};

std::string as_json(const std::string& text) {
  return nlohmann::json(valid_utf8(text)).dump();
}

std::string frames_json(const db::StoredPaths& stored) {
  std::vector<int64_t> lines(stored.functions.size());
  for (const db::StoredPaths::Path& path : stored.paths) {
    int64_t& first = lines[path.function];
    if (first == 0 || (path.line > 0 && path.line < first)) first = path.line;
  }
  Strings frames;
  for (size_t i = 0; i < stored.functions.size(); ++i) {
    const db::TreeFunction& function = stored.functions[i];
    const std::string& file = function.file.empty() ? function.module : function.file;
    frames.push_back(fmt::format(R"({{"name":{}{}{}}})", as_json(function.name),
                                 file.empty() ? "" : R"(,"file":)" + as_json(file),
                                 lines[i] > 0 ? fmt::format(R"(,"line":{})", lines[i]) : ""));
  }
  return join(frames, ",\n");
}

std::string profile_json(const db::StoredPaths& stored, const std::string& name,
                         const Sampled& sampled) {
  Strings stacks;
  double total_s = 0;
  for (size_t i = 0; i < sampled.paths.size(); ++i) {
    std::vector<int> frames;
    for (int at = sampled.paths[i]; at != kNone; at = stored.paths[at].caller)
      frames.push_back(stored.paths[at].function);
    stacks.push_back(fmt::format("[{}]", fmt::join(frames.rbegin(), frames.rend(), ",")));
    total_s += sampled.seconds[i];
  }
  return fmt::format(R"({{"type":"sampled","name":{},"unit":"seconds","startValue":0,)"
                     R"("endValue":{},"samples":[{}],"weights":[{}]}})",
                     as_json(name), total_s, join(stacks, ","), fmt::join(sampled.seconds, ","));
}

}  // namespace

void write_speedscope(const db::Database& database, TimeRange range,
                      const std::function<void(std::string_view)>& write) {
  const db::StoredPaths stored = db::read_paths(database);
  std::string before = fmt::format(
      R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"perfwrap",)"
      R"("shared":{{"frames":[{}]}},"profiles":[)",
      frames_json(stored));
  bool has_any = false;
  for (const auto& [time, what] :
       {std::pair{db::TreeTime::Cpu, "CPU time"}, {db::TreeTime::Wall, "wall time"}}) {
    std::map<int, Sampled> by_thread;
    db::each_path_time(
        database, stored,
        {.time = time, .from_s = to_seconds(range.from_ns), .to_s = to_seconds(range.to_ns)},
        [&](const db::PathShare& share) {
          by_thread[share.thread].paths.push_back(share.path);
          by_thread[share.thread].seconds.push_back(share.seconds);
        });
    for (db::Statement row = database.prepare(
             "SELECT threads.id, coalesce(worker, role || ' ' || processes.pid), tid FROM threads "
             "JOIN "
             "processes "
             "ON processes.id = process ORDER BY active DESC, worker IS NULL, threads.id");
         row.step();) {
      const auto found = by_thread.find(static_cast<int>(row.integer(0)));
      if (found == by_thread.end()) continue;
      write(std::exchange(before, ",") + "\n" +
            profile_json(stored,
                         fmt::format("{}, thread {}: {}", row.text(1), row.integer(2), what),
                         found->second));
      has_any = true;
    }
  }
  if (!has_any)
    throw Error(
        "there are no call stacks to export. Under \"Not measured\" the report says if they "
        "were forbidden or turned off; else the run or the range is too short");
  write("]}\n");
}

}  // namespace perfwrap::render
