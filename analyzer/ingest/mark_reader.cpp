#include "analyzer/ingest/mark_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <tuple>

namespace perfwrap::ingest {
namespace {

using journal::MarkKind;

// More suggests that a name holds a step's number. Each would be a table of its own in the report.
constexpr size_t kMostPhaseNames = 1000;
constexpr double kMostWork = 1e30;

std::string take_word(std::string_view& text) {
  std::string word = lower_case(text.substr(0, text.find(' ')));
  text = trim(text.substr(word.size()));
  return word;
}

struct MarkText {
  MarkKind kind = MarkKind::Step;
  double amount = 0;
  std::string name;
  std::optional<int64_t> pid;
};

// "[@PID] step [AMOUNT]", "... work AMOUNT", "... begin NAME" or "... end NAME".
std::optional<MarkText> parse_mark_line(std::string_view rest) {
  MarkText mark;
  std::string word = take_word(rest);
  if (word.starts_with('@')) {
    mark.pid = parse_integer(std::string_view(word).substr(1));
    if (!mark.pid) return std::nullopt;
    word = take_word(rest);
  }
  if (word == "begin" || word == "end") {
    mark.kind = word == "begin" ? MarkKind::Begin : MarkKind::End;
    mark.name = rest;
    return rest.empty() ? std::nullopt : std::optional(mark);
  }
  if (word == "step" && rest.empty()) return mark;
  if (word != "step" && word != "work") return std::nullopt;
  mark.kind = word == "step" ? MarkKind::Step : MarkKind::Work;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), mark.amount);
  return error == std::errc() && end == rest.data() + rest.size() ? std::optional(mark)
                                                                  : std::nullopt;
}

// All agents of a node see the same lines. This gives each once, with the earliest time.
class LineMerger {
 public:
  void add(const RecordLog& log, int64_t offset_ns) {
    sources_.emplace_back(RecordLog::Reader(log), offset_ns);
    advance(sources_.size() - 1);
  }

  std::optional<spool::MarkLine> next() {
    std::optional<spool::MarkLine> line;
    while (!heads_.empty() && (!line || heads_.begin()->first == place_of(*line))) {
      auto [source, head] = std::move(heads_.extract(heads_.begin()).mapped());
      if (!line || head.time_ns < line->time_ns) line = std::move(head);
      advance(source);
    }
    return line;
  }

 private:
  using Place = std::tuple<int64_t, int64_t, int64_t>;

  // Each time that the file is overwritten, its number gets one larger and turns negative.
  static Place place_of(const spool::MarkLine& line) {
    return {std::max(line.file, -line.file), line.file, line.offset};
  }

  void advance(size_t source) {
    auto& [reader, offset_ns] = sources_[source];
    auto record = reader.next();
    if (!record) return;
    auto& line = std::get<spool::MarkLine>(*record);
    line.time_ns += offset_ns;
    const Place place = place_of(line);
    heads_.emplace(place, std::pair(source, std::move(line)));
  }

  std::vector<std::pair<RecordLog::Reader, int64_t>> sources_;
  std::multimap<Place, std::pair<size_t, spool::MarkLine>> heads_;
};

}  // namespace

bool MarkReader::keep(MarkFolder& folder, const MarkFolder::Writer& writer, MarkFolder::Mark mark,
                      const std::string& name) {
  if (mark.kind >= MarkKind::Count || !(mark.amount >= 0 && mark.amount <= kMostWork)) return false;
  if (mark.kind == MarkKind::Begin || mark.kind == MarkKind::End) {
    auto& names = tally_.names;
    if (name.empty() || (names.size() >= kMostPhaseNames && !names.contains(name))) return false;
    mark.name = names.try_emplace(name, count_of(names)).first->second;
  }
  folder.add(writer, mark);
  return true;
}

void MarkReader::add(SpoolFile& file, const Merged& merged) {
  for (auto& [id, from] : file.threads) {
    const int thread = index_of(merged.threads, id);
    if (thread != kNone && !from.marks.empty())
      calls_[thread] = {std::move(from.marks), merged.offset_ns};
  }
  if (!file.mark_lines.empty())
    lines_[merged.node].push_back({std::move(file.mark_lines), merged.offset_ns});
}

// Pids come round again, so it is the last that had started. Where lives were folded, a pid that
// has no row at that time is taken to be one of theirs.
std::optional<MarkFolder::Writer> MarkReader::writer_with(int node, int64_t pid,
                                                          int64_t time_ns) const {
  // A line gets the time at which the agent reads it, which may be after its writer's end.
  constexpr int64_t kLatestLineNs = 2 * kSecond;
  const auto main_of = [&](int process) -> const Thread& {
    return recording_.threads[recording_.processes[process].threads[0]];
  };
  int found = kNone;
  for (auto [at, end] = processes_.equal_range({node, pid}); at != end; ++at) {
    if (found == kNone || main_of(at->second).start_ns() <= time_ns) found = at->second;
  }
  if (folded_nodes_.contains(node) &&
      (found == kNone || main_of(found).lives > 1 || main_of(found).start_ns() > time_ns ||
       main_of(found).end_ns() + kLatestLineNs < time_ns))
    return MarkFolder::Writer{{node}, pid};
  return found != kNone ? std::optional(MarkFolder::Writer{{node, found}}) : std::nullopt;
}

void MarkReader::replay_calls(MarkFolder& folder, int thread, const Log& log) {
  const Marker marker{recording_.process_of(thread).node, recording_.threads[thread].process,
                      thread};
  for (RecordLog::Reader reader(log.records); const auto record = reader.next();) {
    if (const auto* end = std::get_if<spool::ThreadEnd>(&*record)) {
      folder.end_writers(end->time_ns + log.offset_ns);
      continue;
    }
    const auto& mark = std::get<spool::Mark>(*record);
    const auto kind = static_cast<MarkKind>(std::min<uint64_t>(mark.kind, UINT32_MAX));
    if (!keep(folder, {marker},
              {mark.time_ns + log.offset_ns, kind, std::bit_cast<double>(mark.amount)}, mark.name))
      ++tally_.bad_calls;
  }
  folder.end_writers(recording_.threads[thread].end_ns());
}

void MarkReader::replay_lines(MarkFolder& folder, int node, const std::vector<Log>& logs) {
  LineMerger lines;
  for (const Log& log : logs) lines.add(log.records, log.offset_ns);
  std::optional<int64_t> file;
  int64_t time_ns = 0;
  while (const auto line = lines.next()) {
    // Two agents' clocks differ a little, which must not swap two lines.
    time_ns = std::exchange(file, line->file) == line->file ? std::max(time_ns, line->time_ns)
                                                            : line->time_ns;
    if (line->file < 0) tally_.was_overwritten = true;
    const auto text = parse_mark_line(line->text);
    if (line->text.empty()) continue;
    const auto writer =
        text && text->pid ? writer_with(node, *text->pid, time_ns) : MarkFolder::Writer{{node}};
    const bool kept =
        text && writer && keep(folder, *writer, {time_ns, text->kind, text->amount}, text->name);
    if (!kept && tally_.bad_lines++ == 0) tally_.first_bad_line = line->text;
  }
  folder.end_writers(recording_.wall_ns);
}

void MarkReader::replay(MarkFolder& folder) {
  tally_ = {};
  for (const auto& [thread, log] : calls_) {
    replay_calls(folder, thread, log);
    folder.end_markers();
  }
  for (const auto& [node, logs] : lines_) {
    replay_lines(folder, node, logs);
    folder.end_markers();
  }
}

void MarkReader::add_gaps() const {
  std::vector<Gap>& gaps = recording_.gaps;
  if (tally_.bad_lines > 0) {
    gaps.push_back({"lines of marks that make no sense",
                    fmt::format("{} of them, first '{}'; a line is [@PID] step "
                                "[NUMBER], work NUMBER, begin NAME or end NAME",
                                tally_.bad_lines, tally_.first_bad_line)});
  }
  if (tally_.was_overwritten)
    gaps.push_back({"lines of marks that were overwritten", "append them with >>, not >"});
  if (tally_.bad_calls > 0) {
    gaps.push_back(
        {"marks that make no sense",
         fmt::format(
             "{} of them; work is a number from 0 up, and a phase has one of at most {} names",
             tally_.bad_calls, kMostPhaseNames)});
  }
}

void MarkReader::finish(size_t most_rows) {
  for (int index = 0; index < count_of(recording_.processes); ++index) {
    const Process& process = recording_.processes[index];
    if (!lines_.contains(process.node) || process.threads.empty()) continue;
    processes_.emplace(std::pair(process.node, process.pid), index);
    if (process.lives > 1) folded_nodes_.insert(process.node);
  }
  std::optional<MarkFolder> folder(std::in_place, recording_, most_rows, std::nullopt);
  replay(*folder);
  if (const auto strides = folder->needed_strides()) {
    replay(folder.emplace(recording_, most_rows, strides));
    recording_.is_folded = true;
    recording_.gaps.push_back(
        {"each step and phase on its own",
         "there were too many, so they were folded: a row of steps or "
         "phase_spans stands for several. That loses no count, work or time"});
  }
  recording_.marks = folder->finish();
  recording_.marks.phase_names.resize(tally_.names.size());
  for (const auto& [name, index] : tally_.names) recording_.marks.phase_names[index] = name;
  add_gaps();
}

}  // namespace perfwrap::ingest
