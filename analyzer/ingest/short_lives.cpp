#include "analyzer/ingest/short_lives.h"

#include <algorithm>

namespace perfwrap::ingest {
namespace {

// The agent writes a thread's last records in the round after the one in which it found it gone.
constexpr int64_t kRoundsToSettle = 2;
// Far more than an agent follows in two rounds, so only a file without rounds gets here.
constexpr size_t kMostUnsettled = 32'768;
// With more different command lines, a program's arguments are data and tell no kind of work.
constexpr ptrdiff_t kMostShapesOfProgram = 16;
// One that took this part of the run so far is no short life. Few can, whatever the run's length.
constexpr int64_t kLongLifeDivisor = 16;
// Rules look at killed processes one by one.
constexpr size_t kMostKilledKept = 64;
// In threads: what a stream costs while its calls are matched.
constexpr size_t kStreamWeight = 2;
// A stream may get a new thread. If none of so many has, this recorder does not hand them on.
constexpr size_t kMostIdleStreams = 512;
// A stream's first record may come a second after its thread has ended.
constexpr size_t kMostRememberedThreads = 16'384;

}  // namespace

void ShortLives::IdSet::add(int64_t id) {
  if (contains(id)) return;
  auto next = ranges_.upper_bound(id);
  int64_t last = id;
  if (next != ranges_.end() && next->first - 1 == id) {
    last = next->second;
    next = ranges_.erase(next);
  }
  if (next != ranges_.begin() && std::prev(next)->second + 1 == id) {
    std::prev(next)->second = last;
  } else {
    ranges_[id] = last;
  }
}

bool ShortLives::IdSet::contains(int64_t id) const {
  const auto next = ranges_.upper_bound(id);
  return next != ranges_.begin() && std::prev(next)->second >= id;
}

bool ShortLives::admit(spool::Record& record) {
  const auto visit = [&]<class Record>(Record& r) {
    if constexpr (std::is_same_v<Record, spool::CpuSample>) {
      const auto fresh = std::ranges::partition_point(ended_, [&](const Ended& each) {
        return file_.rounds + 1 - each.round >= kRoundsToSettle;
      });
      settle(fresh - ended_.begin());
    } else if constexpr (std::is_same_v<Record, spool::MpiStream>) {
      return admit_stream(r);
    } else if constexpr (std::is_same_v<Record, spool::Process>) {
      if (folded_processes_.contains(r.id) || families_.contains(r.id)) return false;
      note(r);
    } else if constexpr (std::is_same_v<Record, spool::Thread>) {
      if (folded_threads_.contains(r.id)) return false;
      const auto known = file_.threads.find(r.id);
      if (known == file_.threads.end() || !known->second.record) {
        note(r);
      } else {
        r.process = known->second.record->process;
      }
    } else if constexpr (std::is_same_v<Record, spool::TcpSocket>) {
      if (folded_processes_.contains(r.process)) return false;
      if (!file_.sockets.contains(r.id) && families_.contains(r.process))
        families_[r.process].sockets.push_back(r.id);
    } else if constexpr (std::is_same_v<Record, spool::MpiCalls>) {
      // These come after all other records of their time. A folded stream has them in its totals.
      return !folded_streams_.contains(r.stream);
    } else if constexpr (requires { r.stream; }) {
      return admit_calls(r.stream);
    } else if constexpr (requires { r.process; }) {
      return !folded_processes_.contains(r.process);
    } else if constexpr (requires { r.thread; }) {
      if (folded_threads_.contains(r.thread)) {
        if (std::is_same_v<Record, spool::ThreadSample> || std::is_same_v<Record, spool::Mark>)
          ++file_.late_records;
        return false;
      }
      if constexpr (std::is_same_v<Record, spool::ThreadEnd>) note(r);
    }
    return true;
  };
  if (ended_.size() > kMostUnsettled) settle(ended_.size() / 2);
  return std::visit(visit, record);
}

bool ShortLives::admit_calls(int64_t stream) {
  if (folded_streams_.contains(stream)) {
    ++file_.late_records;
    return false;
  }
  if (idle_streams_.contains(stream)) {
    reuses_streams_ = true;
    idle_streams_.clear();
  }
  return true;
}

bool ShortLives::admit_stream(spool::MpiStream& stream) {
  if (!admit_calls(stream.id)) return false;
  const int64_t before = file_.streams[stream.id].record.thread;
  if (!file_.threads.contains(stream.thread)) {
    if (before != 0) {
      stream.thread = before;
    } else if (rows_of_callers_.contains(stream.thread)) {
      stream.thread = rows_of_callers_.at(stream.thread);
    } else if (rows_of_others_.contains(stream.thread)) {
      stream.thread = rows_of_others_.at(stream.thread);
    }
  }
  set_thread(stream.id, stream.thread);
  return true;
}

void ShortLives::set_thread(int64_t stream, int64_t thread) {
  streams_.erase({std::exchange(file_.streams[stream].record.thread, thread), stream});
  streams_.emplace(thread, stream);
}

void ShortLives::note(const spool::Process& process) {
  if (process.id <= 0) return;
  const bool has_parent = process.parent < process.id && families_.contains(process.parent);
  families_[has_parent ? process.parent : 0].children.unsettled[process.id] = process.start_ns;
  families_.try_emplace(process.id);
}

void ShortLives::note(const spool::Thread& thread) {
  const auto family = families_.find(thread.process);
  if (thread.id <= 0 || thread.process == 0 || family == families_.end() || family->second.lifetime)
    return;
  if (family->second.main == 0) family->second.main = thread.id;
  family->second.threads.unsettled[thread.id] = thread.start_ns;
}

void ShortLives::note(const spool::ThreadEnd& end) {
  const auto thread = file_.threads.find(end.thread);
  if (thread != file_.threads.end() && thread->second.record && !thread->second.end)
    ended_.push_back({end.thread, file_.rounds});
}

// Ids are in the order of births, in which slots are filled best.
void ShortLives::settle(size_t count) {
  std::vector<int64_t> threads;
  for (; count > 0; --count, ended_.pop_front()) threads.push_back(ended_.front().thread);
  std::ranges::sort(threads);
  std::vector<int64_t> processes;
  for (const int64_t thread : threads) settle_thread(thread, processes);
  std::ranges::sort(processes);
  for (const int64_t process : processes) settle_process(process);
}

void ShortLives::settle_thread(int64_t id, std::vector<int64_t>& ended_processes) {
  SpoolFile::Thread& thread = file_.threads.at(id);
  const int64_t process = thread.record->process;
  const auto found = families_.find(process);
  if (found == families_.end() || found->second.threads.unsettled.erase(id) == 0) return;
  Family& family = found->second;
  if (family.threads.unsettled.empty()) ended_processes.push_back(process);
  if (keeps_all()) whole_lives_ += 1 + kStreamWeight * streams_of(id).size();
  // In a row's log this parts the marks of one life from those of the next.
  if (!thread.marks.empty())
    thread.marks.add(spool::ThreadEnd{id, lifetime_of(thread).end_ns}, reading_.spill);
  if (id == family.main) return;
  if (keeps_all()) return family.threads.settled.push_back(id);
  place_thread(id, family);
}

void ShortLives::settle_process(int64_t id) {
  Family& family = families_.at(id);
  Lifetime when{INT64_MAX, INT64_MIN};
  for (const int64_t thread : threads_of(family)) {
    const Lifetime own = lifetime_of(file_.threads.at(thread));
    when = {std::min(when.start_ns, own.start_ns), std::max(when.end_ns, own.end_ns)};
  }
  family.lifetime = when;
  Siblings& siblings = families_[parent_of(id)].children;
  siblings.unsettled.erase(id);
  if (keeps_all()) return siblings.settled.push_back(id);
  for (unplaced_.push_back(id); !unplaced_.empty(); unplaced_.pop_front())
    place_process(unplaced_.front());
}

void ShortLives::place_thread(int64_t id, Family& family) {
  const SpoolFile::Thread& thread = file_.threads.at(id);
  // Not by name, which only a thread that was sampled has.
  const Kind kind{.file = thread.record->start_library,
                  .shape = static_cast<size_t>(thread.record->start_offset) + 1};
  const int64_t row = find_row(family.threads, {id, lifetime_of(thread), kind, thread.lives > 1});
  if (row != 0) fold_thread(row, id);
}

void ShortLives::place_process(int64_t id) {
  const Family& family = families_.at(id);
  SpoolFile::Process& process = file_.processes.at(id);
  // In a chain of processes that each start the next and end, none has a sibling to share a row
  // with. So an orphan goes to its grandparent, once kinds are scarce.
  for (int64_t parent = 0; kinds_ >= 2 * most_kinds() && (parent = parent_of(id)) != 0;) {
    const std::optional<Lifetime>& parents = families_.at(parent).lifetime;
    if (!parents || parents->end_ns >= family.lifetime->end_ns) break;
    process.record->parent = parent_of(parent);
  }
  const int64_t row = find_row(families_[parent_of(id)].children,
                               {id, *family.lifetime, kind_of_process(id, family),
                                process.lives > 1, process.exit_status > kSignalBase});
  if (row != 0) fold_process(row, id);
}

// As the model groups processes, so that a row is never split between two of its groups.
ShortLives::Kind ShortLives::kind_of_process(int64_t id, const Family& family) const {
  Kind kind{.shape = 1};
  for (const int64_t thread : threads_of(family)) {
    for (const int64_t stream : streams_of(thread)) {
      const spool::MpiStream& about = file_.streams.at(stream).record;
      if (about.world_size > 0) kind.rank = {about.world_rank, about.world_size};
    }
  }
  if (const auto& programs = file_.processes.at(id).programs; !programs.empty()) {
    kind.file = programs.back().executable;
    if (kind.rank.second == 0)
      kind.shape |= std::hash<std::string>()(command_shape(programs.back()));
  }
  return kind;
}

size_t ShortLives::most_kinds() const {
  // A kind takes two rows at the least, and a row as much memory as several lives.
  constexpr size_t kLivesForKind = 16;
  return reading_.whole_lives / kLivesForKind + 2;
}

// As kinds get scarce, the arguments stop counting, and then the program.
std::vector<ShortLives::Slot>& ShortLives::slots_for(Siblings& siblings, Kind kind) {
  auto& slots = siblings.slots;
  if (const auto known = slots.find(kind); known != slots.end()) return known->second;
  const ptrdiff_t shapes = std::distance(slots.lower_bound({kind.rank, kind.file, 0}),
                                         slots.upper_bound({kind.rank, kind.file, SIZE_MAX}));
  if (shapes >= kMostShapesOfProgram || kinds_ >= most_kinds()) kind.shape = 0;
  if (kinds_ >= 2 * most_kinds() && !slots.contains(kind)) kind.file.clear();
  const auto [entry, is_new] = slots.try_emplace(std::move(kind));
  kinds_ += is_new ? 1 : 0;
  return entry->second;
}

bool ShortLives::stands_out(const Life& life) {
  if (life.is_row) return false;
  const int64_t began_ns = file_.node ? file_.node->time_ns : 0;
  const int64_t length_ns = life.when.end_ns - life.when.start_ns;
  // One that is older than the recording has totals from before it, which merging takes away.
  return life.when.start_ns < began_ns ||
         length_ns >= std::max((life.when.end_ns - began_ns) / kLongLifeDivisor, kSecond) ||
         (life.was_killed && killed_++ < kMostKilledKept);
}

int64_t ShortLives::find_row(Siblings& siblings, const Life& life) {
  // The model takes the first free slot, in the order of births. Lives come here as they end, so a
  // slot that an older sibling may need is taken only if no other is free, and then the tightest.
  const auto next = siblings.unsettled.lower_bound(life.id);
  const int64_t older_ns = next != siblings.unsettled.begin() ? std::prev(next)->second : INT64_MIN;
  std::vector<Slot>& slots = slots_for(siblings, life.kind);
  Slot* chosen = nullptr;
  for (Slot& slot : slots) {
    // A row's id must stay below those of the children and threads that it takes over.
    if (slot.end_ns > life.when.start_ns || slot.row > life.id) continue;
    if (chosen == nullptr || slot.end_ns > chosen->end_ns) chosen = &slot;
    if (slot.end_ns > older_ns) break;
  }
  // A slot's first life stays whole: the model tells a start from a restart by it.
  const bool stays_whole =
      stands_out(life) || (chosen == nullptr && !life.is_row && kinds_ < 2 * most_kinds());
  if (chosen == nullptr) chosen = &slots.emplace_back();
  chosen->end_ns = life.when.end_ns;
  if (!stays_whole && chosen->row != 0) return chosen->row;
  chosen->row = stays_whole ? 0 : life.id;
  siblings.settled.push_back(life.id);
  return 0;
}

void ShortLives::fold_thread(int64_t row, int64_t id) {
  auto life = file_.threads.extract(id);
  const Lifetime when = lifetime_of(life.mapped());
  const auto& samples = life.mapped().samples.all();
  auto& rows = !samples.empty() && samples.back().mpi_ns > 0 ? rows_of_callers_ : rows_of_others_;
  rows.emplace_hint(rows.end(), id, row);
  if (rows.size() > kMostRememberedThreads) rows.erase(rows.begin());
  append_thread(file_, file_.threads.at(row), std::move(life.mapped()));
  folded_threads_.add(row);
  folded_threads_.add(id);
  stream_rows_.erase(id);
  for (const int64_t stream : streams_of(id)) {
    set_thread(stream, row);
    if (folded_streams_.contains(stream)) {
      fold_stream(stream, when, false);
    } else if (!reuses_streams_) {
      idle_streams_.try_emplace(stream, when);
    }
  }
  while (idle_streams_.size() > kMostIdleStreams)
    fold_stream(idle_streams_.begin()->first, idle_streams_.begin()->second, true);
}

// A communicator that one thread describes serves the others of its process too.
void ShortLives::fold_stream(int64_t id, Lifetime when, bool keeps_members) {
  SpoolFile::Stream& stream = file_.streams.at(id);
  const auto known = idle_streams_.extract(id);
  fold_calls(stream, known ? known.mapped() : when);
  if (!keeps_members) stream.members.clear();
  folded_streams_.add(id);
  const int64_t thread = stream.record.thread;
  const int64_t row = stream_rows_.try_emplace(thread, id).first->second;
  if (row == id) return;
  append_stream(file_.streams.at(row), std::move(stream));
  file_.streams.erase(id);
  streams_.erase({thread, id});
}

// Calls of different worlds cannot be matched within one row, so only their totals are kept.
void ShortLives::fold_streams_of(const Family& family) {
  for (const int64_t thread : threads_of(family)) {
    for (const int64_t stream : streams_of(thread))
      fold_stream(stream, lifetime_of(file_.threads.at(thread)), false);
  }
}

void ShortLives::fold_process(int64_t row, int64_t id) {
  Family family = std::move(families_.extract(id).mapped());
  Family& into = families_.at(row);
  kinds_ -= family.threads.slots.size() + family.children.slots.size();
  if (!folded_processes_.contains(row)) fold_streams_of(into);
  fold_streams_of(family);
  folded_processes_.add(row);
  folded_processes_.add(id);
  into.lifetime->end_ns = family.lifetime->end_ns;
  append_process(file_.processes.at(row), file_.processes.extract(id).mapped());

  fold_thread(into.main, family.main);
  std::ranges::sort(family.threads.settled);
  for (const int64_t thread : family.threads.settled) {
    spool::Thread& record = *file_.threads.at(thread).record;
    record.process = row;
    if (record.creator == family.main) record.creator = into.main;
    place_thread(thread, into);
  }
  for (const auto& [child, start_ns] : family.children.unsettled)
    file_.processes.at(child).record->parent = row;
  into.children.unsettled.merge(family.children.unsettled);
  std::ranges::sort(family.children.settled);
  for (const int64_t child : family.children.settled) {
    file_.processes.at(child).record->parent = row;
    unplaced_.push_back(child);
  }
  for (const int64_t socket : family.sockets) file_.sockets.at(socket).process = row;
  into.sockets.insert(into.sockets.end(), family.sockets.begin(), family.sockets.end());
}

int64_t ShortLives::parent_of(int64_t process) const {
  const int64_t parent = file_.processes.at(process).record->parent;
  return parent < process && families_.contains(parent) ? parent : 0;
}

std::vector<int64_t> ShortLives::threads_of(const Family& family) {
  std::vector<int64_t> threads = family.threads.settled;
  threads.push_back(family.main);
  return threads;
}

std::vector<int64_t> ShortLives::streams_of(int64_t thread) const {
  std::vector<int64_t> streams;
  for (auto at = streams_.lower_bound({thread, INT64_MIN});
       at != streams_.end() && at->first == thread; ++at)
    streams.push_back(at->second);
  return streams;
}

void ShortLives::finish() {
  settle(ended_.size());
  for (auto& [id, stream] : file_.streams) write_folded_calls(stream, reading_.spill);
}

}  // namespace perfwrap::ingest
