#include "report/export/perfetto.h"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <utility>

#include "report/render/json_values.h"

namespace perfwrap::render {
namespace {

using db::Trace;

std::string json_string(const std::string& text) {
  return dump(Json(text), -1);
}

// The format counts in microseconds.
std::string microseconds(int64_t ns) {
  return fmt::format("{}.{:03}", ns / 1000, ns % 1000);
}

// A row of the picture, which is named only once something is on it.
struct Lane {
  int64_t pid = 0;
  std::string name;
  int64_t tid = 0;  // the one that it would like
  bool is_named = false;
  int64_t end_ns = 0;  // of its last outermost slice: slices must nest, and may not overlap
};

class TraceEvents {
 public:
  TraceEvents(const Trace& trace, TimeRange range,
              const std::function<void(std::string_view)>& write)
      : trace_(trace), range_{std::max<int64_t>(range.from_ns, 0), range.to_ns}, write_(write) {}

  int64_t write_all() {
    text_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
    for (const auto& [id, process] : trace_.processes) {
      const bool has_nodes = trace_.hosts.size() > 1;
      pids_[id] = add_process(
          process.name + (has_nodes ? " on " + trace_.hosts.at(process.node) : ""), process.pid);
      for (const Trace::Thread& thread : process.threads) add_thread(pids_[id], thread);
      for (const Trace::Curve& curve : trace_.process_curves(id)) add_curve(pids_[id], curve);
    }
    for (const auto& [node, host] : trace_.hosts) {
      const std::vector<Trace::Curve> curves = trace_.node_curves(node);
      const int64_t pid = curves.empty() ? 0 : add_process("node " + host, 0);
      for (const Trace::Curve& curve : curves) add_curve(pid, curve);
    }
    pids_[Trace::kNobody] = add_process("perfwrap", 0);
    for (const Trace::Marker& marker : trace_.markers) add_marks(marker);
    for (const Trace::Finding& finding : trace_.findings) {
      Lane lane{pids_[Trace::kNobody], "finding: " + finding.span.name};
      add_slice(lane, "finding", json_string(finding.span.name), finding.span.start_ns,
                finding.span.end_ns,
                fmt::format(R"("summary":{},"fix":{})", json_string(finding.summary),
                            json_string(finding.fix)));
    }
    write_(text_ + "\n]}\n");
    return events_;
  }

 private:
  template <class... Values>
  void add(fmt::format_string<Values...> form, Values&&... values) {
    constexpr size_t kPieceBytes = 1 << 18;
    text_ += events_++ > 0 ? ",\n{" : "\n{";
    fmt::format_to(std::back_inserter(text_), form, std::forward<Values>(values)...);
    text_ += '}';
    if (text_.size() < kPieceBytes) return;
    write_(text_);
    text_.clear();
  }

  // The kernel's own number, unless another node or an earlier life has taken it.
  int64_t unique(std::set<int64_t>& taken, int64_t wanted) {
    return wanted > 0 && wanted < kFirstMadeUpId && taken.insert(wanted).second ? wanted
                                                                                : made_up_id_++;
  }

  int64_t add_process(const std::string& name, int64_t wanted_pid) {
    const int64_t pid = unique(taken_pids_, wanted_pid);
    add(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":{}}})", pid, json_string(name));
    return pid;
  }

  int64_t tid_of(Lane& lane) {
    if (std::exchange(lane.is_named, true)) return lane.tid;
    lane.tid = unique(taken_tids_, lane.tid);
    add(R"("ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}})", lane.pid,
        lane.tid, json_string(lane.name));
    return lane.tid;
  }

  void add_slice(Lane& lane, const char* kind, std::string_view quoted_name, int64_t start_ns,
                 int64_t end_ns, std::string_view arguments) {
    if (end_ns < range_.from_ns || start_ns > range_.to_ns) return;
    start_ns = std::max(start_ns, range_.from_ns);
    end_ns = std::clamp(end_ns, start_ns, range_.to_ns);
    const int64_t tid = tid_of(lane);
    add(R"("ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}})", kind,
        quoted_name, lane.pid, tid, microseconds(start_ns), microseconds(end_ns - start_ns),
        arguments);
  }

  void add_thread(int64_t pid, const Trace::Thread& thread) {
    thread_names_[thread.id] = thread.name;
    Lane states{pid, thread.name, thread.tid};
    for (const Trace::State& state : trace_.states_of(thread)) {
      Strings shares;
      for (size_t band = 0; band < model::kBandCount; ++band) {
        const double percent =
            100 * state.ns[band] / static_cast<double>(state.end_ns - state.start_ns);
        if (percent >= 0.05)
          shares.push_back(fmt::format(R"("% {}":{:.1f})", model::kBandMeanings[band], percent));
      }
      add_slice(states, "state", json_string(model::kBandMeanings[state.band]), state.start_ns,
                state.end_ns, join(shares, ","));
    }
    Lane calls{pid, thread.name + ": MPI"};
    for (const int64_t stream : thread.streams) {
      std::map<int64_t, Trace::Site> sites = trace_.sites_of(stream);
      for (auto& [number, site] : sites)
        site = {json_string(site.function), json_string(site.place), site.has_bytes};
      trace_.each_call(stream, range_.from_ns, range_.to_ns, [&](const timeline::Call& call) {
        const auto site = sites.find(call.site);
        add_call(calls, call, site != sites.end() ? &site->second : nullptr);
      });
    }
  }

  // The site's words are quoted already.
  void add_call(Lane& lane, const timeline::Call& call, const Trace::Site* site) {
    // Each block of calls has a clock of its own, so two may overlap by a little.
    const int64_t start_ns = std::max(call.start_ns, lane.end_ns);
    lane.end_ns = std::max(call.end_ns, start_ns);
    if (site == nullptr) {
      return add_slice(
          lane, "mpi", R"("short MPI calls")", start_ns, lane.end_ns,
          fmt::format(R"("calls":{},"in_mpi_ns":{})", call.folded_calls, call.folded_ns));
    }
    std::string arguments = R"("from":)" + site->place;
    if (site->has_bytes && !call.unfinished) arguments += fmt::format(R"(,"bytes":{})", call.bytes);
    if (const auto peer = rank_of(call.peer)) arguments += fmt::format(R"(,"peer":{})", *peer);
    if (call.unfinished) arguments += R"(,"unfinished":true)";
    add_slice(lane, "mpi", site->function, start_ns, lane.end_ns, arguments);
    const int64_t came_ns = std::min(call.start_ns + call.waited_ns, lane.end_ns);
    if (const auto late = rank_of(call.late); late && came_ns > start_ns)
      add_slice(lane, "wait", fmt::format(R"("waiting for rank {}")", *late), start_ns, came_ns,
                "");
  }

  [[nodiscard]] std::optional<int64_t> rank_of(int process) const {
    const auto found = trace_.processes.find(process);
    return found != trace_.processes.end() ? found->second.rank : std::nullopt;
  }

  void add_marks(Trace::Marker marker) {
    const auto thread = thread_names_.find(marker.thread);
    Lane lane{pids_.at(marker.process),
              thread != thread_names_.end() ? thread->second + ": marks" : "marks"};
    for (const Trace::Span& phase : trace_.phases_of(marker))
      add_slice(lane, "phase", json_string(phase.name), phase.start_ns, phase.end_ns, "");
    for (const Trace::Step& step : trace_.steps_of(marker)) {
      if (step.end_ns < range_.from_ns || step.end_ns > range_.to_ns) continue;
      const int64_t tid = tid_of(lane);
      add(R"("ph":"i","s":"t","cat":"step","name":"step","pid":{},"tid":{},"ts":{},"args":{{"work":{}}})",
          lane.pid, tid, microseconds(step.end_ns), Json(step.work).dump());
    }
  }

  void add_curve(int64_t pid, const Trace::Curve& curve) {
    const std::string name = json_string(curve.name);
    for (size_t i = 0; i < curve.points.size(); ++i) {
      const auto& [time_ns, value] = curve.points[i];
      const bool is_over = i + 1 == curve.points.size()
                               ? time_ns < range_.from_ns
                               : curve.points[i + 1].first <= range_.from_ns;
      if (is_over || time_ns > range_.to_ns || !std::isfinite(value)) continue;
      add(R"("ph":"C","name":{},"pid":{},"ts":{},"args":{{"{}":{:.6g}}})", name, pid,
          microseconds(std::max(time_ns, range_.from_ns)), curve.unit, value);
    }
  }

  static constexpr int64_t kFirstMadeUpId = 5'000'000;  // Linux's end at 2^22

  const Trace& trace_;
  TimeRange range_;
  const std::function<void(std::string_view)>& write_;
  std::string text_;
  int64_t events_ = 0, made_up_id_ = kFirstMadeUpId;
  std::set<int64_t> taken_pids_, taken_tids_;
  std::map<int64_t, int64_t> pids_;  // by process
  std::map<int64_t, std::string> thread_names_;
};

}  // namespace

int64_t write_perfetto(const Trace& trace, TimeRange range,
                       const std::function<void(std::string_view)>& write) {
  return TraceEvents(trace, range, write).write_all();
}

}  // namespace perfwrap::render
