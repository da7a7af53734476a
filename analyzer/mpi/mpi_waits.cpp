#include "analyzer/mpi/mpi_waits.h"

#include <unordered_map>

#include "analyzer/mpi/errand.h"
#include "base/clock.h"
#include "base/progress.h"

namespace perfwrap::model {
namespace {

// Folded calls that took longer on average were folded for lack of room, and may have waited.
constexpr double kShortCallS = 20e-6;

// Where a call of this kind goes if it waited for nobody.
double MpiTime::*part_for(CallKind kind, bool unmatched) {
  if (kind == CallKind::Start || kind == CallKind::End) return &MpiTime::setup_s;
  if (kind == CallKind::File) return &MpiTime::file_s;
  return unmatched ? &MpiTime::unsplit_s : &MpiTime::transfer_s;
}

class Splitter : public MatchListener {
 public:
  Splitter(const Recording& recording, const Windows& windows, MatchListener* also)
      : recording_(recording), windows_(windows), also_(also), streams_(recording.streams.size()) {
    for (int index = 0; index < count_of(streams_); ++index) {
      if (!recording.holds(recording.streams[index])) continue;
      const Process& process = recording.process_of(recording.streams[index].thread);
      Stream& stream = streams_[index];
      stream.process = recording.threads[recording.streams[index].thread].process;
      stream.rank = &result_.ranks[stream.process];
      stream.rank->windows.resize(windows.count);
      stream.rank->start_ns = recording.threads[process.threads[0]].start_ns();
      stream.rank->end_ns = recording.threads[process.threads[0]].end_ns();
    }
  }

  void on_progress(int64_t time_ns) override {
    if (also_ != nullptr) also_->on_progress(time_ns);

    progress::report(progress::Stage::Matching, static_cast<double>(time_ns),
                     static_cast<double>(recording_.wall_ns));
  }

  void on_call(const MatchedCall& call) override {
    if (also_ != nullptr) also_->on_call(call);
    Stream& stream = streams_[call.stream];
    RankWaits& rank = *stream.rank;
    if (call.site >= stream.sites.size()) stream.sites.resize(call.site + 1);
    Site& site = stream.sites[call.site];
    ++site.calls;
    const auto rest = part_for(call.traits->kind, call.unmatched);
    const double rest_s = to_seconds(call.end_ns - call.waited_until_ns());
    site.time.*rest += rest_s;
    windows_.spread(call.waited_until_ns(), call.end_ns, [&](int at, double share) {
      rank.windows[at].time.*rest += share * rest_s;
      if (rest == &MpiTime::unsplit_s) rank.windows[at].hidden_s += share * rest_s;
    });
    if (call.traits->kind == CallKind::Start) rank.start_ns = call.end_ns;
    if (call.traits->kind == CallKind::End) {
      rank.end_ns = call.start_ns;
      rank.finalized = true;
    }
    if (call.polls.calls > 0 && !call.unmatched) split_polls(call, stream);
    if (call.came_ns <= call.start_ns) return;
    add_waiting(call, site, {call.start_ns, call.came_ns},
                to_seconds(call.came_ns - call.start_ns));
  }

  void on_fold(int index, int64_t start_ns, int64_t end_ns, int64_t calls, int64_t inside_ns,
               bool are_polls) override {
    if (also_ != nullptr) also_->on_fold(index, start_ns, end_ns, calls, inside_ns, are_polls);
    Stream& stream = streams_[index];
    stream.folded_s.resize(windows_.count);
    windows_.spread(start_ns, end_ns, [&](int at, double share) {
      stream.folded_s[at] += share * to_seconds(inside_ns);
      stream.rank->windows[at].hidden_s += share * to_seconds(inside_ns);
    });
  }

  void on_hidden_calls(int64_t calls) override { result_.folded_calls += calls; }

  void on_send(int sender, int receiver, int64_t bytes) override {
    Link& between = link(sender, receiver);
    ++between.messages;
    between.bytes += bytes;
  }

  void on_message(const Arrival& send, const Arrival& receive) override {
    if (also_ != nullptr) also_->on_message(send, receive);
  }

  void on_collective(const CallTraits& traits, std::span<const Arrival> arrivals,
                     int root) override {
    if (also_ != nullptr) also_->on_collective(traits, arrivals, root);
    if (!traits.from_root || arrivals.size() < 2 || arrivals.back().process != root) return;
    const Arrival& before = arrivals[arrivals.size() - 2];
    const int64_t alone_ns = arrivals.back().start_ns - before.start_ns;
    if (alone_ns <= clock_error_ns(recording_, root, before.process).value_or(INT64_MAX)) return;

    windows_.spread(before.start_ns, arrivals.back().start_ns, [&](int at, double share) {
      leading_s_[{root, at}] += share * to_seconds(alone_ns);
    });
  }

  MpiWaits finish(std::vector<Progress> progress) {
    result_.progress = std::move(progress);

    for (int index = 0; index < count_of(streams_); ++index) {
      result_.sites.push_back(split_folds(index));
      auto& patterns = result_.patterns.emplace_back();
      for (const auto& [number, time] : result_.sites.back()) {
        if (time.waiting_s <= 0) continue;
        const Site& site = streams_[index].sites[number];
        for (size_t pattern = 0; pattern < site.patterns_s.size(); ++pattern) {
          if (site.patterns_s[pattern] > 0)
            patterns[{number, static_cast<WaitPattern>(pattern)}] = site.patterns_s[pattern];
        }
      }
    }
    for (auto& [process, rank] : result_.ranks) {
      for (MpiWindow& window : rank.windows) {
        window.time.unsplit_s = std::max(window.time.unsplit_s, 0.0);
        rank.total.add(window.time);
      }
    }
    if (recording_.crew != nullptr) {
      for (const std::string& helpers : recording_.crew->gather(pack_own()))
        add(WireReader(helpers));
      if (!recording_.crew->leads()) return {};
    }
    for (const auto& [key, between] : links_)
      result_.links[{static_cast<int>(key >> 32), static_cast<int>(key & UINT32_MAX)}] = between;
    for (const auto& [pair, between] : result_.links)
      result_.ranks[pair.first].caused_s += between.waited_s;
    for (const auto& [where, seconds] : leading_s_)
      result_.ranks[where.first].windows[where.second].leading_s = seconds;

    return std::move(result_);
  }

 private:
  struct Site {
    MpiTime time;
    int64_t calls = 0;
    std::array<double, kWaitPatternNames.size()> patterns_s{};
  };
  struct Stream {
    int process = kNone;
    RankWaits* rank = nullptr;
    std::vector<Site> sites;
    std::vector<double> folded_s;  // by window
  };

  [[nodiscard]] std::string pack_own() const {
    if (recording_.crew->leads()) return "";
    std::string out = packed(result_.ranks, result_.folded_calls, links_, leading_s_);
    for (int index = 0; index < count_of(streams_); ++index) {
      if (const int process = streams_[index].process; process != kNone)
        put(out, index, process, result_.sites[index], result_.patterns[index],
            result_.progress[process]);
    }
    return out;
  }

  void add(WireReader helpers) {
    helpers.read(result_.ranks);
    result_.folded_calls += helpers.take<int64_t>();
    for (const auto& [key, theirs] : helpers.take<decltype(links_)>()) {
      Link& own = links_[key];
      own = {own.messages + theirs.messages, own.bytes + theirs.bytes,
             own.waited_s + theirs.waited_s};
    }
    for (const auto& [where, seconds] : helpers.take<decltype(leading_s_)>())
      leading_s_[where] += seconds;
    while (helpers.has_more()) {
      const auto index = helpers.take<int>();
      const auto process = helpers.take<int>();
      helpers.read(result_.sites[index], result_.patterns[index], result_.progress[process]);
    }
  }

  void add_waiting(const MatchedCall& call, Site& site, TimeSpan span, double waited_s) {
    Stream& stream = streams_[call.stream];
    const bool by_message =
        call.traits->kind != CallKind::Collective && call.pattern <= WaitPattern::LateReceiver;
    site.time.waiting_s += waited_s;
    site.patterns_s[static_cast<size_t>(call.pattern)] += waited_s;
    windows_.spread(span.start_ns, span.end_ns, [&](int at, double share) {
      stream.rank->windows[at].time.waiting_s += share * waited_s;
      if (by_message) stream.rank->windows[at].by_messages_s += share * waited_s;
    });
    if (call.late != kNone) link(call.late, stream.process).waited_s += waited_s;
  }

  // Their time has been counted as unsplit, or will be. Now it is known what they waited for.
  void split_polls(const MatchedCall& call, Stream& stream) {
    const PollRun& polls = call.polls;
    if (polls.site >= stream.sites.size()) stream.sites.resize(polls.site + 1);
    Site& site = stream.sites[polls.site];
    const int64_t came_ns = std::clamp(call.came_ns, polls.start_ns, polls.end_ns);
    const double density = to_seconds(polls.inside_ns) /
                           to_seconds(std::max<int64_t>(polls.end_ns - polls.start_ns, 1));
    const double moving_s = density * to_seconds(polls.end_ns - came_ns);
    add_waiting(call, site, {polls.start_ns, came_ns},
                density * to_seconds(came_ns - polls.start_ns));
    site.time.transfer_s += moving_s;
    site.time.unsplit_s -= to_seconds(polls.inside_ns);
    stream.rank->between_polls_s += to_seconds(polls.end_ns - polls.start_ns - polls.inside_ns);
    windows_.spread(came_ns, polls.end_ns, [&](int at, double share) {
      stream.rank->windows[at].time.transfer_s += share * moving_s;
    });
    windows_.spread(polls.start_ns, polls.end_ns, [&](int at, double share) {
      MpiWindow& window = stream.rank->windows[at];
      window.time.unsplit_s -= share * to_seconds(polls.inside_ns);
      window.hidden_s -= share * to_seconds(polls.inside_ns);
    });
  }

  Link& link(int first, int second) {
    return links_[static_cast<uint64_t>(first) << 32 | static_cast<uint32_t>(second)];
  }

  // The exact totals tell what the folds held. Short calls moved data, unless they were polls.
  std::map<int64_t, MpiTime> split_folds(int index) {
    const Stream& stream = streams_[index];
    const MpiStream& recorded = recording_.streams[index];
    std::map<int64_t, MpiTime> sites;
    if (stream.rank == nullptr) return sites;

    MpiTime folded;
    for (const auto& [number, call] : recorded.sites) {
      const Site seen =
          number >= 0 && number < count_of(stream.sites) ? stream.sites[number] : Site{};
      MpiTime& time = sites[number] = seen.time;
      const auto calls = static_cast<double>(call.total.calls - seen.calls);
      const double rest_s = to_seconds(call.total.time_ns) - seen.time.total_s();
      if (calls <= 0 || rest_s <= 0) continue;
      const CallKind kind = traits_of(call.site.function).kind;
      const auto part = part_for(kind, kind == CallKind::Poll || kind == CallKind::Opaque ||
                                           rest_s > calls * kShortCallS ||
                                           recorded.description.decodes_arguments == 0);
      time.*part += rest_s;
      folded.*part += rest_s;
      time.unsplit_s = std::max(time.unsplit_s, 0.0);
    }
    for (int at = 0; at < count_of(stream.folded_s) && folded.total_s() > 0; ++at) {
      stream.rank->windows[at].time.add(folded, stream.folded_s[at] / folded.total_s());
    }
    return sites;
  }

  const Recording& recording_;
  const Windows& windows_;
  MatchListener* also_;
  std::vector<Stream> streams_;
  std::unordered_map<uint64_t, Link> links_;
  std::map<std::pair<int, int>, double> leading_s_;  // by process and window
  MpiWaits result_;
};

}  // namespace

void MpiTime::add(const MpiTime& other, double share) {
  for (auto part : {&MpiTime::waiting_s, &MpiTime::transfer_s, &MpiTime::unsplit_s,
                    &MpiTime::setup_s, &MpiTime::file_s}) {
    this->*part += share * other.*part;
  }
}

bool MpiWaits::is_mostly_unsplit(double wall_s) const {
  MpiTime total;
  for (const auto& [process, rank] : ranks) total.add(rank.total, 1.0 / count_of(ranks));
  return 4 * total.unsplit_s > wall_s && total.unsplit_s > 2 * total.waiting_s;
}

MpiWaits find_mpi_waits(const Recording& recording, const Communicators& communicators,
                        const Windows& windows, MatchListener* also) {
  send_errand({Errand::kWaits, windows, also != nullptr ? also->orders() : ""}, recording,
              communicators);
  Splitter splitter(recording, windows, also);
  return splitter.finish(match_calls(recording, communicators, splitter));
}

}  // namespace perfwrap::model
