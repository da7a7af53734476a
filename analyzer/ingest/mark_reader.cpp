#include "analyzer/ingest/mark_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>

namespace perfwrap::ingest {
namespace {

using journal::MarkKind;

// More suggests that a name holds a step's number. Each would be a table of its own in the report.
constexpr size_t kMostPhaseNames = 1000;
constexpr double kMostWork = 1e30;

// Without a byte-order mark, and with plain blanks.
std::string plain(std::string_view line) {
  std::string text(line);
  for (const std::string_view odd : {"\xef\xbb\xbf", "\xc2\xa0", "\t"}) {
    for (size_t at = 0; (at = text.find(odd, at)) != std::string::npos;)
      text.replace(at, odd.size(), " ");
  }
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '#' && (at == 0 || text[at - 1] == ' ')) text.resize(at);
  }
  return std::string(trim(text));
}

std::string take_word(std::string_view& text) {
  std::string word(text.substr(0, text.find(' ')));
  text = trim(text.substr(word.size()));
  for (char& letter : word) letter = static_cast<char>(tolower(static_cast<unsigned char>(letter)));
  return word;
}

}  // namespace

std::optional<MarkText> parse_mark_line(std::string_view line) {
  const std::string text = plain(line);
  std::string_view rest = text;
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

bool MarkReader::keep(Mark mark, const std::string& name) {
  if (mark.kind >= MarkKind::Count || !(mark.amount >= 0 && mark.amount <= kMostWork)) return false;
  if (mark.kind == MarkKind::Begin || mark.kind == MarkKind::End) {
    if (name.empty() || (names_.size() >= kMostPhaseNames && !names_.contains(name))) return false;
    const auto [entry, is_new] = names_.try_emplace(name, count_of(names_));
    if (is_new) recording_.phase_names.push_back(name);
    mark.name = entry->second;
  }
  recording_.marks.push_back(mark);
  return true;
}

void MarkReader::add(const SpoolFile& file, const Merged& merged) {
  for (const spool::Mark& mark : file.marks) {
    const int thread = index_of(merged.threads, mark.thread);
    if (thread == kNone) continue;
    const auto kind = static_cast<MarkKind>(std::min<uint64_t>(mark.kind, UINT32_MAX));
    if (!keep({merged.node, recording_.threads[thread].process, thread,
               mark.time_ns + merged.offset_ns, kind, std::bit_cast<double>(mark.amount)},
              mark.name)) {
      ++bad_calls_;
    }
  }
  for (spool::MarkLine line : file.mark_lines) {
    line.time_ns += merged.offset_ns;
    const auto [first, is_new] = lines_.try_emplace({merged.node, line.file, line.offset}, line);
    first->second.time_ns = std::min(first->second.time_ns, line.time_ns);
  }
}

// Pids come round again, so it is the last that had started.
int MarkReader::process_with(int node, int64_t pid, int64_t time_ns) const {
  int found = kNone;
  for (int index = 0; index < count_of(recording_.processes); ++index) {
    const Process& process = recording_.processes[index];
    if (process.node != node || process.pid != pid || process.threads.empty()) continue;
    if (found == kNone || recording_.threads[process.threads[0]].start_ns() <= time_ns)
      found = index;
  }
  return found;
}

void MarkReader::finish() {
  int64_t bad_lines = 0;
  std::string first_bad;
  std::map<std::pair<int, int64_t>, int> processes;
  std::pair<int, int64_t> file;
  int64_t time_ns = 0;
  for (const auto& [key, line] : lines_) {
    const int node = std::get<0>(key);
    // Two agents' clocks differ a little, which must not swap two lines.
    time_ns = std::exchange(file, {node, line.file}) == std::pair(node, line.file)
                  ? std::max(time_ns, line.time_ns)
                  : line.time_ns;
    if (plain(line.text).empty()) continue;
    const auto text = parse_mark_line(line.text);
    int process = kNone;
    if (text && text->pid) {
      const auto [entry, is_new] = processes.try_emplace({node, *text->pid});
      if (is_new) entry->second = process_with(node, *text->pid, time_ns);
      process = entry->second;
    }
    const bool kept = text && (!text->pid || process != kNone) &&
                      keep({node, process, kNone, time_ns, text->kind, text->amount}, text->name);
    if (!kept && bad_lines++ == 0) first_bad = line.text;
  }
  if (bad_lines > 0) {
    recording_.gaps.push_back({"lines of marks that make no sense",
                               fmt::format("{} of them, first '{}'; a line is [@PID] step "
                                           "[NUMBER], work NUMBER, begin NAME or end NAME",
                                           bad_lines, first_bad)});
  }
  if (std::any_of(lines_.begin(), lines_.end(),
                  [](const auto& each) { return each.second.file < 0; })) {
    recording_.gaps.push_back(
        {"lines of marks that were overwritten", "append them with >>, not >"});
  }
  if (bad_calls_ > 0) {
    recording_.gaps.push_back(
        {"marks that make no sense",
         fmt::format(
             "{} of them; work is a number from 0 up, and a phase has one of at most {} names",
             bad_calls_, kMostPhaseNames)});
  }
  std::stable_sort(recording_.marks.begin(), recording_.marks.end(),
                   [](const Mark& a, const Mark& b) { return a.time_ns < b.time_ns; });
}

}  // namespace perfwrap::ingest
