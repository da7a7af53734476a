#include "analyzer/mpi/matching.h"

#include <algorithm>
#include <deque>
#include <list>
#include <queue>
#include <utility>

#include "analyzer/mpi/switchboard.h"
#include "base/clock.h"
#include "schemas/call_block.h"

namespace perfwrap::model {
namespace {

using mpi::EventKind;

// One node's times come from one counter, converted block by block.
constexpr int64_t kLeastErrorNs = 2000;
// A call that only hands a small message to the library is over sooner.
constexpr int64_t kQuickCallNs = 10'000;
// A longer pause between two polls is work, unless the rank lost its CPU.
constexpr int64_t kLongestPollGapNs = 250'000;
// What one round of a loop of polls takes outside MPI, at the most.
constexpr int64_t kPythonPollNs = 1500;
// A thread that has slept finds its caches cold.
constexpr int64_t kAroundSleepNs = 10'000;
constexpr size_t kMostUnfinishedSends = 1 << 13;

struct Shared {
  Replay replay;
  const Communicators& communicators;
  std::vector<Progress> progress;
  std::map<std::string, CallTraits> traits;
  Switchboard switchboard{replay, communicators};
  bool wants_messages = replay.listener.wants_messages();
};

// All of a communicator's first collectives, and ever fewer of the later ones.
bool is_sampled(int32_t sequence) {
  constexpr uint32_t kFirst = 2048, kScatter = 2'654'435'761;
  const auto number = static_cast<uint32_t>(sequence);
  return (number * kScatter >> 8) % (number / kFirst + 1) == 0;
}

// Replays one thread's calls.
class Player {
 public:
  Player(Shared& shared, int index)
      : shared_(shared),
        index_(index),
        stream_(shared.replay.recording.streams[index]),
        process_(shared.replay.recording.threads[stream_.thread].process),
        progress_(shared.progress[process_]),
        is_python_((shared.replay.recording.threads[stream_.thread].totals().flags &
                    spool::kGilSeen) != 0) {
    for (const auto& [number, site] : stream_.sites) {
      if (number < 0 || number >= mpi::kMaxSites) continue;
      const auto [known, is_new] = shared.traits.try_emplace(site.site.function);
      if (is_new) known->second = traits_of(site.site.function);
      sites_.resize(number + 1);
      sites_[number].traits = &known->second;
    }
  }

  // False at the end.
  bool play_until(int64_t time_ns) {
    // A job may make nearly all of its calls in a small part of its time.
    constexpr int kMostEvents = 1024;
    for (int events = 0; now_ns_ <= time_ns && events < kMostEvents; ++events) {
      const auto event = reader_.next();
      if (event) {
        play(*event);
      } else if (auto block = next_block()) {
        block_start_ns_ = block->start_ns;
        ns_per_tick_ = static_cast<double>(block->tick_fs) / 1e6;
        reader_ = mpi::CallBlockReader(block->data, block->events);
      } else {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] int64_t now_ns() const { return now_ns_; }

 private:
  struct Site {
    const CallTraits* traits = nullptr;
    int64_t last_start_ns = 0;
  };

  std::optional<spool::MpiCalls> next_block() {
    std::optional<spool::MpiCalls> block;
    do {
      block = std::exchange(following_, blocks_.next());
    } while (block && following_ &&
             !shared_.replay.listener.wants_calls_between(block->start_ns, following_->start_ns));
    return block;
  }

  [[nodiscard]] int64_t to_ns(uint64_t ticks) const {
    constexpr double kLongestNs = 1e18;
    const double ns = static_cast<double>(static_cast<int64_t>(ticks)) * ns_per_tick_;
    return static_cast<int64_t>(std::clamp(ns, -kLongestNs, kLongestNs));
  }

  void play(const mpi::Event& event) {
    if (event.kind() != EventKind::Call && event.kind() != EventKind::Fold)
      return parts_.push_back(event);
    const int64_t start_ns = block_start_ns_ + to_ns(event.start);
    now_ns_ = start_ns + to_ns(event.ticks());
    if (event.kind() == EventKind::Fold) {
      shared_.replay.listener.on_fold(index_, start_ns, now_ns_,
                                      static_cast<int64_t>(event.bytes()),
                                      to_ns(event.folded_ticks()), event.is_polls());
      if (event.is_polls()) {
        add_polls({start_ns, now_ns_, to_ns(event.folded_ticks()),
                   static_cast<int64_t>(event.bytes()), event.site()});
        return note_last_call(event);
      }
      polls_ = {};
      shared_.replay.listener.on_hidden_calls(static_cast<int64_t>(event.bytes()));
      folded_until_ns_ = now_ns_;
      progress_.folded = true;
      probe_ = {};
      forget_unfinished_sends();
      for (const auto& [key, comm] : std::exchange(unfinished_collectives_, {}))
        shared_.switchboard.finish(*comm, {index_, key.first, key.second, {}, kNone, {process_}},
                                   {});
    } else if (Site* site = site_of(event)) {
      site->last_start_ns = start_ns;
      play_call(event, {index_, event.site(), site->traits, start_ns, now_ns_, start_ns});
      note_last_call(event);
    }
    parts_.clear();
  }

  // The time outside its sleeps, where those were timed, with the calls around them.
  [[nodiscard]] int64_t awake_ns(int64_t from_ns, int64_t to_ns) const {
    const std::vector<WaitEvent>& events =
        shared_.replay.recording.threads[stream_.thread].waits.events;
    // Their times are coarser than those of MPI's calls.
    const auto middle_of = [](const WaitEvent& each) {
      return each.start_ns + each.length_ns() / 2;
    };
    int64_t left_ns = to_ns - from_ns;
    for (auto at = std::ranges::lower_bound(events, from_ns, {}, middle_of);
         at != events.end() && middle_of(*at) < to_ns; ++at) {
      if (at->call == waits::Call::Sleep || at->call == waits::Call::Retry)
        left_ns -= at->length_ns() + kAroundSleepNs;
    }
    return left_ns;
  }

  // Whether a rank does nothing else. Python needs time for the loop itself, and can do no work in
  // it.
  [[nodiscard]] bool only_polls(const PollRun& run, int64_t gap_ns) const {
    return gap_ns < kLongestPollGapNs &&
           run.awake_ns + gap_ns <=
               2 * run.inside_ns + (is_python_ ? kPythonPollNs * run.calls : 0);
  }

  [[nodiscard]] bool polls_lead_to(int64_t start_ns) const {
    return polls_.calls > 0 && only_polls(polls_, awake_ns(polls_.end_ns, start_ns));
  }

  void add_polls(PollRun more) {
    more.awake_ns = awake_ns(more.start_ns, more.end_ns);
    const PollRun both{polls_.start_ns,           more.end_ns, polls_.inside_ns + more.inside_ns,
                       polls_.calls + more.calls, polls_.site, polls_.awake_ns + more.awake_ns};
    const int64_t gap_ns = polls_.calls > 0 ? awake_ns(polls_.end_ns, more.start_ns) : 0;
    const bool goes_on = polls_.calls > 0 && only_polls(both, gap_ns);
    polls_ = goes_on ? both : more;
    if (goes_on) polls_.awake_ns += gap_ns;
  }

  void note_last_call(const mpi::Event& event) {
    if (site_of(event) == nullptr || now_ns_ < progress_.last_end_ns) return;
    progress_.last_stream = index_;
    progress_.last_site = event.site();
    progress_.last_end_ns = now_ns_;
  }

  void forget_unfinished_sends() {
    unfinished_sends_.clear();
    unfinished_count_ = 0;
  }

  Site* site_of(const mpi::Event& event) {
    return event.site() < sites_.size() && sites_[event.site()].traits != nullptr
               ? &sites_[event.site()]
               : nullptr;
  }

  // MPI_Mrecv names no communicator: it is the one last probed.
  const Communicator* comm_of(const mpi::Event& event) {
    const uint32_t number = event.comm() != 0 ? event.comm() : probed_comm_;
    if (std::exchange(cached_number_, number) != number)
      cached_comm_ = shared_.communicators.find(process_, number);
    return cached_comm_;
  }

  // Made only for a call that needs someone.
  const SharedCall& need_peer() {
    if (!open_) open_ = {shared_.replay, process_, call_};
    open_->expect();
    return open_;
  }

  void play_call(const mpi::Event& event, const MatchedCall& call) {
    const CallKind kind = call.traits->kind;
    if (!shared_.wants_messages && (kind != CallKind::Collective || !is_sampled(event.tag))) return;
    call_ = call;
    if (kind == CallKind::Poll && parts_.empty()) {
      add_polls({call.start_ns, call.end_ns, call.end_ns - call.start_ns, 1, call.site});
    } else {
      if (polls_lead_to(call.start_ns) && (kind == CallKind::Poll || kind == CallKind::Receive))
        call_.polls = polls_;
      polls_ = {};
    }
    call_.came_ns = call_.waits_from_ns();
    call_.bytes = static_cast<int64_t>(event.bytes());
    if (const Communicator* comm = event.comm() != 0 ? comm_of(event) : nullptr)
      call_.peer = comm->peer(event.peer);
    // A poll that found nothing was waiting, but for whom is unknown.
    call_.unmatched = kind == CallKind::Opaque || stream_.description.decodes_arguments == 0 ||
                      (parts_.empty() &&
                       (kind == CallKind::Poll || (kind == CallKind::Complete &&
                                                   call.end_ns - call.start_ns > kQuickCallNs)));
    if (stream_.description.decodes_arguments != 0) {
      for (const mpi::Event& part : parts_) play_part(part);
      play_own_part(event, kind);
    }
    if (!open_) shared_.replay.listener.on_call(call_);
    open_ = {};
    previous_start_ns_ = call.start_ns;
  }

  void play_part(const mpi::Event& part) {
    const Site* site = site_of(part);
    if (site == nullptr) return;

    if (part.kind() == EventKind::Sent) send(part, false);
    if (part.kind() == EventKind::Finished) finish(part, site->traits->kind);
    if (part.kind() != EventKind::Received) return;
    if (site->traits->kind == CallKind::File) return void(need_peer());
    const int sender = receive(part, site->last_start_ns);
    if (site->traits->kind != CallKind::StartReceive || part.comm() == 0) return;
    auto& open = progress_.open_receives;
    --open[open[sender] > 0 ? sender : kNone];
  }

  void play_own_part(const mpi::Event& event, CallKind kind) {
    if (kind == CallKind::Send || kind == CallKind::Exchange || kind == CallKind::StartSend) {
      send(event, kind != CallKind::StartSend);
    } else if (kind == CallKind::Receive) {
      receive(event, call_.start_ns);
    } else if (kind == CallKind::StartReceive && event.comm() != 0 && event.peer != mpi::kNoPeer) {
      if (const Communicator* comm = comm_of(event))
        ++progress_.open_receives[comm->peer(event.peer)];
    } else if (kind == CallKind::Collective || kind == CallKind::StartCollective) {
      join_collective(event, kind == CallKind::Collective);
    } else if (event.comm() != 0 && (kind == CallKind::Probe || kind == CallKind::Poll)) {
      probed_comm_ = event.comm();
      if (kind == CallKind::Probe) probe_ = need_peer();
    }
  }

  void send(const mpi::Event& event, bool blocks) {
    if (event.peer < 0) return;
    const Communicator* comm = comm_of(event);
    const int receiver = comm != nullptr ? comm->peer(event.peer) : kNone;
    const auto bytes = static_cast<int64_t>(event.bytes());
    MessageEnd end{true, call_.start_ns, call_.end_ns, bytes};
    if (event.bytes() >= mpi::kLeastAwaitedBytes ||
        (blocks && call_.end_ns - call_.start_ns > kQuickCallNs) || call_.traits->awaits_receiver) {
      end.rendezvous = std::make_shared<Rendezvous>();
      end.rendezvous->bytes = bytes;
      if (blocks) end.rendezvous->sender = need_peer();
    }
    if (receiver == kNone) return;
    const Channel channel{process_, receiver, comm->id, event.tag};
    // A request that is freed never finishes.
    if (unfinished_count_ >= kMostUnfinishedSends) forget_unfinished_sends();
    if (end.rendezvous && !blocks) {
      unfinished_sends_[channel].push_back(end.rendezvous);
      ++unfinished_count_;
    }
    shared_.replay.listener.on_send(process_, receiver, bytes);
    shared_.switchboard.send(channel, std::move(end));
  }

  // Returns the sender.
  int receive(const mpi::Event& event, int64_t posted_ns) {
    if (event.peer < 0) return kNone;
    const Communicator* comm = comm_of(event);
    const int sender = comm != nullptr ? comm->peer(event.peer) : kNone;
    MessageEnd end{false,
                   call_.start_ns,
                   call_.end_ns,
                   static_cast<int64_t>(event.bytes()),
                   nullptr,
                   need_peer(),
                   std::move(probe_),
                   {posted_ns, call_.polls.calls > 0 ? call_.polls.start_ns : previous_start_ns_,
                    call_.waits_from_ns()},
                   folded_until_ns_};
    if (sender != kNone)
      shared_.switchboard.receive({sender, process_, comm->id, event.tag}, std::move(end));
    return sender;
  }

  void join_collective(const mpi::Event& event, bool blocks) {
    const Communicator* comm = event.comm() != 0 ? comm_of(event) : nullptr;
    if (comm == nullptr) return void(need_peer());
    progress_.last_collective[comm->id] = event.tag;
    if (!blocks) unfinished_collectives_[{comm->id, event.tag}] = comm;
    const Joining joining{index_,
                          comm->id,
                          event.tag,
                          static_cast<mpi::Id>(call_.traits->function - mpi::kFunctions.data()),
                          comm->peer(event.peer),
                          {process_, call_.start_ns, call_.end_ns, event.bytes() > 0}};
    shared_.switchboard.join(*comm, joining,
                             blocks && shared_.wants_messages ? need_peer() : SharedCall());
  }

  void finish(const mpi::Event& event, CallKind started_by) {
    const SharedCall& call = need_peer();
    const Communicator* comm = comm_of(event);
    if (comm == nullptr) return;
    if (started_by == CallKind::StartCollective) {
      if (unfinished_collectives_.erase({comm->id, event.tag}) > 0)
        shared_.switchboard.finish(*comm, {index_, comm->id, event.tag, {}, kNone, {process_}},
                                   call);
      return;
    }
    const auto found =
        unfinished_sends_.find({process_, comm->peer(event.peer), comm->id, event.tag});
    if (found == unfinished_sends_.end()) return;
    found->second.front()->sender = call;
    found->second.pop_front();
    --unfinished_count_;
    if (found->second.empty()) unfinished_sends_.erase(found);
  }

  Shared& shared_;
  int index_;
  const MpiStream& stream_;
  int process_;
  Progress& progress_;
  bool is_python_;
  PollRun polls_;
  std::vector<Site> sites_;
  CallBlocks::Reader blocks_{stream_.blocks};
  std::optional<spool::MpiCalls> following_ = blocks_.next();
  int64_t block_start_ns_ = 0;
  double ns_per_tick_ = 0;
  mpi::CallBlockReader reader_;
  int64_t now_ns_ = INT64_MIN, folded_until_ns_ = INT64_MIN;
  std::vector<mpi::Event> parts_;  // the messages of the next call
  MatchedCall call_;
  SharedCall open_, probe_;
  uint32_t probed_comm_ = 0, cached_number_ = 0;
  const Communicator* cached_comm_ = nullptr;
  int64_t previous_start_ns_ = 0;
  size_t unfinished_count_ = 0;
  std::unordered_map<Channel, std::list<std::shared_ptr<Rendezvous>>, Channel::Hash>
      unfinished_sends_;
  std::map<std::pair<int, int32_t>, const Communicator*> unfinished_collectives_;
};

// Matching does not depend on the order of replay. So a stream plays for a while, with its data in
// the cache, and a member of a crew for longer, before it hears from the others.
struct Strides {
  int64_t turn_ns, round_ns;
};

Strides plan_strides(const Recording& recording) {
  constexpr double kEventsInAllTurns = 1 << 13, kLeastEventsInTurn = 8, kMostEventsInTurn = 64;
  constexpr double kEventsInRound = 1 << 15;
  const auto streams = static_cast<double>(recording.streams.size() + 1);
  double events = 1;
  for (const MpiStream& stream : recording.streams)
    events += static_cast<double>(stream.size.events);
  const auto time_for = [&](double some) {
    return static_cast<int64_t>(static_cast<double>(recording.wall_ns) *
                                std::min(some / events, 1.0)) +
           1;
  };
  return {time_for(streams *
                   std::clamp(kEventsInAllTurns / streams, kLeastEventsInTurn, kMostEventsInTurn)),
          time_for(kEventsInRound * (recording.crew != nullptr ? recording.crew->size() : 1))};
}

}  // namespace

std::optional<int64_t> clock_error_ns(const Recording& recording, int a, int b) {
  const Agent& first = recording.agents[recording.processes[a].agent];
  const Agent& second = recording.agents[recording.processes[b].agent];
  if (&first == &second) return kLeastErrorNs;
  if (first.clock.reference != second.clock.reference) return std::nullopt;
  return kLeastErrorNs + first.clock.error_ns + second.clock.error_ns;
}

std::vector<Progress> match_calls(const Recording& recording, const Communicators& communicators,
                                  MatchListener& listener) {
  Shared shared{{recording, listener, std::vector<bool>(recording.processes.size())},
                communicators,
                std::vector<Progress>(recording.processes.size())};
  std::deque<Player> players;
  using Turn = std::pair<int64_t, Player*>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (int index = 0; index < count_of(recording.streams); ++index) {
    const MpiStream& stream = recording.streams[index];
    if (stream.blocks.has_folds)
      shared.replay.has_folds[recording.threads[stream.thread].process] = true;
    if (recording.holds(stream)) turns.emplace(INT64_MIN, &players.emplace_back(shared, index));
  }
  const auto [turn_ns, round_ns] = plan_strides(recording);
  // An answer comes two rounds after its question.
  std::deque<int64_t> reached_ns(recording.crew != nullptr ? 3 : 1, INT64_MIN);
  while (reached_ns.back() != INT64_MAX) {
    listener.on_progress(reached_ns.front());
    const int64_t until_ns = reached_ns.back() + round_ns;
    while (!turns.empty() && turns.top().first <= until_ns && !shared.switchboard.is_full()) {
      const auto [time_ns, player] = turns.top();
      turns.pop();
      if (player->play_until(time_ns + turn_ns)) turns.emplace(player->now_ns(), player);
    }
    reached_ns.pop_front();
    reached_ns.push_back(
        shared.switchboard.exchange(turns.empty() ? INT64_MAX : turns.top().first));
  }
  players.clear();
  shared.switchboard.give_up();
  return shared.progress;
}

}  // namespace perfwrap::model
