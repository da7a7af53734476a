#include "gui/model/flame.h"

#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/clock.h"
#include "base/figures.h"
#include "catalog/python.h"

namespace perfwrap::gui {
namespace {

constexpr size_t kDeepestStack = 200;
// Of the whole. A narrower box would not be seen, even with its caller widened to the full width.
constexpr double kNarrowestBox = 1e-4;

struct Function {
  std::string name, place;
  bool is_user_code = false;
  auto operator<=>(const Function& other) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Branch {
  double seconds = 0;
  std::map<Function, Branch> callees;
};

using Seconds = std::unordered_map<int64_t, double>;  // by stack or frame
using Sampled = std::map<std::string, Seconds>;       // by who ran it

class FlameMaker {
 public:
  FlameMaker(Source& source, std::span<const int> threads, Range range, const Stop& stop)
      : source_(source), run_(source.run()), threads_(threads), range_(range), stop_(stop) {}

  Flame make(FlameKind kind) {
    if (threads_.empty()) return {};
    for (const auto& [who, stacks] : python_samples(kind)) {
      for (const auto& [stack, seconds] : stacks) add(who, python_path(stack), seconds);
    }
    for (const auto& [who, frames] : kind == FlameKind::OnCpu ? native_samples() : Sampled()) {
      for (const auto& [frame, seconds] : frames) add(who, native_path(frame), seconds);
    }
    flame_.total_s = root_.seconds;
    flame_.samples = static_cast<int64_t>(std::ceil(samples_ - 1e-6));
    lay_out(root_.callees.size() == 1 ? root_.callees.begin()->second : root_, 0, 0);
    return std::move(flame_);
  }

 private:
  [[nodiscard]] std::string who(int thread) const {
    const Run::Thread& own = run_.threads[thread];
    return own.worker != kNone ? "workers" : run_.processes[own.process].name + ", no worker";
  }

  // The share of a span that lies in the range.
  [[nodiscard]] double share_of(int64_t start_ns, int64_t end_ns) const {
    if (run_.is_whole(range_)) return 1;
    if (end_ns <= start_ns) return start_ns >= range_.from_ns && start_ns < range_.to_ns ? 1 : 0;
    return static_cast<double>(range_.overlap_ns(start_ns, end_ns)) /
           static_cast<double>(end_ns - start_ns);
  }

  // A sample cannot tell a thread that runs from one that queues.
  double running_share(int thread) {
    const model::Account& whole = run_.threads[thread].account;
    constexpr double kNoQueue = 0.001;
    if (whole.queue_s() <= kNoQueue * whole.cpu_s()) return 1;
    double on_cpu = 0;
    double runnable = 0;
    const auto life = source_.stretches(thread);
    for (const timeline::Stretch& each :
         timeline::stretches_in(*life, range_.from_ns, range_.to_ns)) {
      const auto inside_ns = static_cast<double>(range_.overlap_ns(each.start_ns, each.end_ns));
      on_cpu += inside_ns * each.on_cpu();
      runnable += inside_ns * (each.on_cpu() + each.queued());
    }
    return runnable > 0 ? on_cpu / runnable : 1;
  }

  Sampled python_samples(FlameKind kind) {
    Sampled sampled;
    db::Statement row = run_.database.prepare(
        "SELECT thread, start_s, end_s, samples, weight_s, stack, state IS 'runnable' "
        "FROM stack_samples WHERE thread BETWEEN ? AND ?");
    int last = kNone;
    double running = 1;
    Seconds* own = nullptr;
    for (row.bind(threads_.front(), threads_.back()); row.step();) {
      const auto thread = static_cast<int>(row.integer(0));
      if (!std::ranges::binary_search(threads_, thread)) continue;
      if (std::exchange(last, thread) != thread) {
        stop_.check();
        has_python_.insert(thread);
        running = kind == FlameKind::OnCpu ? running_share(thread) : 1;
        own = &sampled[who(thread)];
      }
      if ((row.integer(6) != 0) != (kind == FlameKind::OnCpu)) continue;
      // Each sample stands for the time around it.
      const double margin_s = std::max(row.real(4) - (row.real(2) - row.real(1)), 0.0) / 2;
      const double share =
          share_of(to_nanoseconds(row.real(1) - margin_s), to_nanoseconds(row.real(2) + margin_s));
      count(*own, row.integer(5), share * running * row.real(4), share * row.real(3));
    }
    return sampled;
  }

  Sampled native_samples() {
    Sampled sampled;
    db::Statement row = run_.database.prepare(
        "SELECT thread, end_s, coalesce(frame, -1), samples, period_ns FROM native_samples "
        "WHERE thread BETWEEN ? AND ?");
    int last = kNone;
    Range span;
    Seconds* own = nullptr;
    for (row.bind(threads_.front(), threads_.back()); row.step();) {
      const auto thread = static_cast<int>(row.integer(0));
      if (!std::ranges::binary_search(threads_, thread) || has_python_.contains(thread)) continue;
      if (std::exchange(last, thread) != thread) {
        stop_.check();
        const auto life = source_.stretches(thread);
        span.to_ns = life->empty() ? 0 : life->front().start_ns;
        own = &sampled[who(thread)];
      }
      if (const int64_t end_ns = to_nanoseconds(row.real(1)); end_ns != span.to_ns)
        span = {span.to_ns, end_ns};
      const double samples = share_of(span.from_ns, span.to_ns) * row.real(3);
      count(*own, row.integer(2), samples * to_seconds(row.integer(4)), samples);
    }
    return sampled;
  }

  void count(Seconds& into, int64_t id, double seconds, double samples) {
    if (!(seconds > 0 && seconds < 1e12 && samples < 1e12)) return;
    into[id] += seconds;
    samples_ += samples;
  }

  // From the outermost in.
  std::vector<Function> python_path(int64_t stack) {
    std::vector<Function> path;
    for (std::optional<int64_t> at = stack; at && path.size() < kDeepestStack;) {
      auto [known, is_new] = stacks_.try_emplace(*at);
      if (is_new) {
        stop_.check();
        db::Statement row = run_.database.prepare(
            "SELECT caller, function, file FROM stacks JOIN frames ON frames.id = frame "
            "WHERE stacks.id = ?");
        if (!row.bind(*at).step()) break;
        const std::string file = row.text(2);
        known->second = {
            row.optional_integer(0),
            {printable(row.text(1)), printable(file), !catalog::is_library_file(file)}};
      }
      path.push_back(known->second.second);
      at = known->second.first;
    }
    std::ranges::reverse(path);
    return path;
  }

  [[nodiscard]] std::vector<Function> native_path(int64_t frame) const {
    stop_.check();
    db::Statement row = run_.database.prepare("SELECT module, function FROM frames WHERE id = ?");
    if (!row.bind(frame).step()) return {{"code without a file"}};
    std::vector<Function> path = {{printable(base_name(row.text(0))), printable(row.text(0))}};
    if (!row.is_null(1))
      path.push_back({printable(without_parameters(row.text(1))), path[0].place});
    return path;
  }

  void add(const std::string& who, const std::vector<Function>& path, double seconds) {
    root_.seconds += seconds;
    Branch* branch = &root_.callees[{who}];
    branch->seconds += seconds;
    for (const Function& function : path) {
      branch = &branch->callees[function];
      branch->seconds += seconds;
    }
  }

  // Such as the dozen frames with which multiprocessing starts a worker.
  static bool only_passes_on(const Function& function, const Branch& branch) {
    constexpr double kAll = 0.995;
    const bool is_python = function.place.ends_with(".py") || function.place.starts_with('<');
    return is_python && !function.is_user_code && branch.callees.size() == 1 &&
           branch.callees.begin()->second.seconds >= kAll * branch.seconds;
  }

  void lay_out(const Branch& caller, int depth, double start_s) {
    std::vector<const std::pair<const Function, Branch>*> callees;
    for (const auto& each : caller.callees) {
      const auto* shown = &each;
      while (only_passes_on(shown->first, shown->second)) shown = &*shown->second.callees.begin();
      if (shown->second.seconds >= kNarrowestBox * flame_.total_s) callees.push_back(shown);
    }
    std::ranges::stable_sort(callees, std::greater(),
                             [](auto* each) { return each->second.seconds; });
    for (const auto* each : callees) {
      const auto& [function, branch] = *each;
      flame_.boxes.push_back(
          {function.name, function.place, depth, start_s, branch.seconds, function.is_user_code});
      flame_.depths = std::max(flame_.depths, depth + 1);
      lay_out(branch, depth + 1, start_s);
      start_s += branch.seconds;
    }
  }

  Source& source_;
  const Run& run_;
  std::span<const int> threads_;
  Range range_;
  const Stop& stop_;
  std::set<int> has_python_;
  std::unordered_map<int64_t, std::pair<std::optional<int64_t>, Function>> stacks_;  // with callers
  double samples_ = 0;
  Branch root_;
  Flame flame_;
};

}  // namespace

Flame make_flame(Source& source, std::span<const int> threads, Range range, FlameKind kind,
                 const Stop& stop) {
  return FlameMaker(source, threads, range, stop).make(kind);
}

}  // namespace perfwrap::gui
