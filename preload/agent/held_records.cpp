#include "preload/agent/held_records.h"

#include <algorithm>
#include <utility>

#include "schemas/spool_codec.h"

namespace perfwrap::agent {
namespace {

template <class Record, class... Types>
constexpr bool kIsOneOf = (std::is_same_v<Record, Types> || ...);

template <class... Types>
bool holds_one_of(const spool::Record& record) {
  return (std::holds_alternative<Types>(record) || ...);
}

int64_t size_of(const spool::Record& record) {
  std::string bytes;
  spool::append_record(bytes, record);
  return std::ssize(bytes);
}

template <class Field>
std::string key_part(const Field& field) {
  if constexpr (std::is_same_v<Field, std::string>) return field + '\0';
  if constexpr (std::is_same_v<Field, int64_t>) return std::to_string(field) + '\0';
  return "";
}

// A record replaces an earlier one with the same key. Its first field or two say what it is about.
std::string key_of(const spool::Record& record) {
  using namespace spool;
  const auto about = []<class Type>(const Type& each) {
    std::string key;
    if constexpr (!kIsOneOf<Type, CpuSample>) key += key_part(std::get<0>(each.fields()));
    if constexpr (kIsOneOf<Type, MpiSite, MpiTotal, MpiCalls, CgroupMember, OpenDevice, Library,
                           RdmaPort, RdmaSample, Rebinding>)
      key += key_part(std::get<1>(each.fields()));
    return key;
  };
  return static_cast<char>(record.index()) + std::visit(about, record);
}

}  // namespace

Task HeldRecords::owner_of(const spool::Record& record) {
  const auto owner = [&]<class Type>(const Type& each) -> Task {
    if constexpr (std::is_same_v<Type, spool::Process>) {
      return {Task::kProcess, each.id};
    } else if constexpr (std::is_same_v<Type, spool::Thread>) {
      return {Task::kThread, each.id};
    } else if constexpr (requires { each.thread; }) {
      return {Task::kThread, each.thread};
    } else if constexpr (requires { each.process; }) {
      return {Task::kProcess, each.process};
    } else if constexpr (requires { each.stream; }) {
      const auto known = stream_threads_.find(each.stream);
      return known != stream_threads_.end() ? Task{Task::kThread, known->second} : Task{};
    } else {
      return {};
    }
  };
  return std::visit(owner, record);
}

void HeldRecords::add(spool::Record record) {
  using namespace spool;
  if (holds_one_of<Mark, MarkLine>(record)) ++dropped_marks_;
  if (holds_one_of<Mark, MarkLine, NativeSamples, CpuStacks, Module, Frame, Stack, MpiMembers,
                   Neighbour, Probe, TcpSocket, WaitBurst, WaitChannel>(record))
    return;
  if (auto* waits = std::get_if<Waits>(&record))
    *waits = {waits->thread, waits->waits, waits->wakes};
  if (auto* sample = std::get_if<ThreadSample>(&record)) sample->stack = sample->blocked_stack = 0;
  if (const auto* stream = std::get_if<spool::MpiStream>(&record))
    stream_threads_[stream->id] = stream->thread;
  const Task owner = owner_of(record);
  if (dropped_.contains(owner)) return;
  Group& group = groups_[owner];
  if (const auto* stream = std::get_if<spool::MpiStream>(&record)) group.streams.insert(stream->id);
  if (std::holds_alternative<Process>(record)) group.has_birth = true;
  if (const auto* thread = std::get_if<spool::Thread>(&record);
      thread != nullptr && thread->id > newest_thread_) {
    newest_thread_ = thread->id;
    group.has_birth = true;
    group.process = thread->process;
    groups_[{Task::kProcess, thread->process}].threads.insert(thread->id);
  }
  bytes_ += size_of(record);
  const auto [held, is_new] = group.records.try_emplace(key_of(record), record);
  if (!is_new) bytes_ -= size_of(std::exchange(held->second, std::move(record)));
}

void HeldRecords::note_written(const spool::Record& record) {
  if (const auto* thread = std::get_if<spool::Thread>(&record))
    newest_thread_ = std::max(newest_thread_, thread->id);
}

void HeldRecords::drop(Task task) {
  constexpr size_t kMostRemembered = 8192;
  const auto found = groups_.find(task);
  if (found == groups_.end() || !found->second.has_birth) return;
  const Group group = std::move(groups_.extract(found).mapped());
  for (const auto& [key, record] : group.records) bytes_ -= size_of(record);
  for (const int64_t stream : group.streams) stream_threads_.erase(stream);
  for (const int64_t thread : group.threads) drop({Task::kThread, thread});
  if (const auto process = groups_.find({Task::kProcess, group.process}); process != groups_.end())
    process->second.threads.erase(task.id);
  if (task.kind == Task::kThread) ++dropped_threads_;
  if (dropped_.size() >= kMostRemembered) dropped_.clear();
  dropped_.insert(task);
}

std::vector<spool::Record> HeldRecords::take() {
  std::vector<spool::Record> records;
  std::vector<spool::Record> last;  // a CpuSample ends a round of the threads' samples
  for (auto& [task, group] : std::exchange(groups_, {})) {
    for (auto& [key, record] : group.records)
      (std::holds_alternative<spool::CpuSample>(record) ? last : records)
          .push_back(std::move(record));
  }
  for (spool::Record& record : last) records.push_back(std::move(record));
  stream_threads_.clear();
  bytes_ = 0;
  return records;
}

}  // namespace perfwrap::agent
