#include "analyzer/ingest/spool_tail.h"

#include <fcntl.h>

#include <set>

#include "analyzer/ingest/recording.h"
#include "base/file.h"
#include "schemas/call_block.h"
#include "schemas/requests.h"
#include "schemas/spool_codec.h"

namespace perfwrap::ingest {
namespace {

template <class Record, class... Kinds>
constexpr bool kIsAmong = (std::is_same_v<Record, Kinds> || ...);

// What tells a record from the others of its type.
template <class Kind>
std::tuple<int64_t, int64_t, std::string> identity_of(const Kind& record) {
  using namespace spool;
  int64_t first = 0;
  int64_t second = 0;
  std::string name;
  const auto take = [&]<class Field>(const Field& field, int64_t& number) {
    if constexpr (std::is_same_v<Field, std::string>) name += field;
    if constexpr (std::is_same_v<Field, int64_t>) number = field;
  };
  if constexpr (!kIsAmong<Kind, spool::CpuSample, spool::Checkpoint, spool::Probe>)
    take(std::get<0>(record.fields()), first);
  if constexpr (kIsAmong<Kind, MpiSite, MpiTotal, CgroupMember, OpenDevice, Library,
                         spool::RdmaPort, RdmaSample>)
    take(std::get<1>(record.fields()), second);
  return {first, second, name};
}

std::tuple<size_t, int64_t, int64_t, std::string> key_of(const spool::Record& record) {
  return std::tuple_cat(std::tuple(record.index()),
                        std::visit([](const auto& each) { return identity_of(each); }, record));
}

// The messages that were under way are gone, as they are after a fold.
spool::MpiCalls fold_at(int64_t stream, int64_t time_ns) {
  mpi::CallBlockWriter block;
  block.add(std::array{mpi::Event::fold(1, 2, 1, 0)});
  return {stream, time_ns, kFemtosecondsInNs, 1, 0, 1, block.finish()};
}

}  // namespace

bool SpoolTail::read_on(const std::string& path, int64_t length_ns) {
  // NFS shows what others have written only to a file that is opened anew.
  const Mapping file(File(path, O_RDONLY | O_NONBLOCK), false);
  if (file.size() <= read_bytes_) return false;
  const size_t start = read_bytes_;
  // A block that is still being written is read again next time.
  const spool::Damage damage =
      spool::read_blocks(file.bytes().substr(start),
                         [&](spool::Record&& record) { add(std::move(record), length_ns); });
  read_bytes_ = file.size() - damage.last_bytes;
  return read_bytes_ > start;
}

void SpoolTail::add(spool::Record&& record, int64_t length_ns) {
  if (auto* node = std::get_if<spool::Node>(&record)) {
    node_ = std::move(*node);
  } else if (auto* frame = std::get_if<spool::Frame>(&record)) {
    frames_[frame->id] = *frame;
  } else if (const auto* stack = std::get_if<spool::Stack>(&record)) {
    stacks_[stack->id] = *stack;
  } else if (const auto* channel = std::get_if<spool::WaitChannel>(&record)) {
    channels_[channel->id] = channel->key;
  } else if (std::holds_alternative<spool::MpiCalls>(record) && unfinished_.empty() &&
             !batches_.empty()) {
    batches_.back().records.push_back(std::move(record));  // they follow their checkpoint
  } else if (const auto* checkpoint = std::get_if<spool::Checkpoint>(&record)) {
    has_ended_ = checkpoint->last != 0;
    unfinished_.emplace_back(*checkpoint);
    batches_.push_back({checkpoint->time_ns, std::exchange(unfinished_, {})});
    while (batches_.size() > 1 && batches_.front().end_ns < batches_.back().end_ns - length_ns)
      forget_batch();
  } else {
    if (const auto* rebinding = std::get_if<spool::Rebinding>(&record)) {
      rebinding_ = *rebinding;
      rebinding_->time_ns += to_epoch_ns();
    }
    unfinished_.push_back(std::move(record));
  }
}

std::optional<int64_t> SpoolTail::start_ns() const {
  return forgotten_until_ns_ ? std::optional(*forgotten_until_ns_ + to_epoch_ns()) : std::nullopt;
}

std::optional<int64_t> SpoolTail::end_ns() const {
  return node_ && !batches_.empty() ? std::optional(batches_.back().end_ns + to_epoch_ns())
                                    : std::nullopt;
}

void SpoolTail::forget_before(int64_t epoch_ns) {
  while (node_ && batches_.size() > 1 && start_ns().value_or(node_->epoch_ns) < epoch_ns)
    forget_batch();
}

void SpoolTail::forget_batch() {
  std::vector<int64_t> ended;
  for (spool::Record& record : batches_.front().records) {
    if (const auto* end = std::get_if<spool::ThreadEnd>(&record)) ended.push_back(end->thread);
    remember(std::move(record));
  }
  forgotten_until_ns_ = batches_.front().end_ns;
  batches_.pop_front();
  if (!ended.empty()) forget_ended(ended);
}

void SpoolTail::remember(spool::Record&& record) {
  const bool passes = std::visit(
      []<class Kind>(const Kind&) {
        using namespace spool;
        return kIsAmong<Kind, MpiCalls, NativeSamples, CpuStacks, Mark, MarkLine, Neighbour,
                        PageSample, WaitBurst, ThreadEnd, Rebinding, Checkpoint>;
      },
      record);
  if (passes) return;
  Key key = key_of(record);
  if (auto* waits = std::get_if<spool::Waits>(&record))
    *waits = {waits->thread, waits->waits, waits->wakes};
  // The first mask tells what the job was given, and the last of its own who has narrowed that.
  if (const auto* mask = std::get_if<spool::Mask>(&record); mask != nullptr && past_.contains(key))
    std::get<2>(key) = mask->call == requests::kCall ? 2 : 1;
  // The runs of a communicator's members must stay in their order.
  if (std::holds_alternative<spool::MpiMembers>(record))
    std::get<3>(key) = fmt::format("{:020}", forgotten_records_++);
  past_.insert_or_assign(std::move(key), std::move(record));
}

// A process stays for as long as it has a thread, or a child that stays.
void SpoolTail::forget_ended(const std::vector<int64_t>& threads) {
  const std::set<int64_t> ended(threads.begin(), threads.end());
  std::set<int64_t> processes = {0};
  std::set<int64_t> ended_streams;
  const auto note = [&](const spool::Record& record) {
    if (const auto* thread = std::get_if<spool::Thread>(&record);
        thread != nullptr && !ended.contains(thread->id))
      processes.insert(thread->process);
    if (const auto* stream = std::get_if<spool::MpiStream>(&record);
        stream != nullptr && ended.contains(stream->thread))
      ended_streams.insert(stream->id);
  };
  for (const auto& [key, record] : past_) note(record);
  for (const Batch& batch : batches_) std::ranges::for_each(batch.records, note);
  for (auto at = past_.rbegin(); at != past_.rend(); ++at) {
    if (const auto* process = std::get_if<spool::Process>(&at->second);
        process != nullptr && processes.contains(process->id))
      processes.insert(process->parent);
  }
  const auto is_gone = [&]<class Kind>(const Kind& each) {
    if constexpr (std::is_same_v<Kind, spool::Thread>) {
      return ended.contains(each.id);
    } else if constexpr (std::is_same_v<Kind, spool::Process>) {
      return !processes.contains(each.id);
    } else if constexpr (requires { each.thread; }) {
      return ended.contains(each.thread);
    } else if constexpr (requires { each.process; }) {
      return !processes.contains(each.process);
    } else if constexpr (requires { each.stream; }) {
      return ended_streams.contains(each.stream);
    } else {
      return false;
    }
  };
  std::erase_if(past_, [&](const auto& each) { return std::visit(is_gone, each.second); });
}

// The totals that the analysis takes as they are. It subtracts the others itself.
void SpoolTail::subtract_past(spool::Record& record) const {
  const auto subtract = [&]<class Kind>(std::initializer_list<int64_t Kind::*> totals) {
    auto* own = std::get_if<Kind>(&record);
    const auto past = own != nullptr ? past_.find(key_of(record)) : past_.end();
    if (past == past_.end()) return;
    for (const auto total : totals) own->*total -= std::get<Kind>(past->second).*total;
  };
  using namespace spool;
  subtract({&MpiTotal::calls, &MpiTotal::time_ns, &MpiTotal::bytes, &MpiTotal::received_bytes});
  subtract({&spool::MpiStream::off_cpu_in_mpi_ns});
  subtract({&Waits::waits, &Waits::wakes});
  subtract({&TcpSocket::sent_bytes, &TcpSocket::received_bytes});
  if (auto* burst = std::get_if<WaitBurst>(&record); burst != nullptr && forgotten_until_ns_)
    burst->start_ns = std::min(std::max(burst->start_ns, *forgotten_until_ns_), burst->end_ns);
}

std::vector<spool::Record> SpoolTail::names_for(const std::vector<spool::Record>& records) const {
  std::set<int64_t> stacks;
  std::set<int64_t> frames;
  std::set<int64_t> channels;
  for (const spool::Record& record : records) {
    if (const auto* sample = std::get_if<spool::ThreadSample>(&record))
      stacks.insert({sample->stack, sample->blocked_stack});
    if (const auto* samples = std::get_if<spool::CpuStacks>(&record))
      stacks.insert(samples->stacks.begin(), samples->stacks.end());
    if (const auto* samples = std::get_if<spool::NativeSamples>(&record))
      frames.insert(samples->frames.begin(), samples->frames.end());
    if (const auto* waits = std::get_if<spool::Waits>(&record))
      channels.insert(waits->channels.begin(), waits->channels.end());
  }
  // A caller has a lower id than what it calls.
  for (auto id = stacks.rbegin(); id != stacks.rend(); ++id) {
    const auto stack = stacks_.find(*id);
    if (stack == stacks_.end()) continue;
    frames.insert(stack->second.frame);
    if (stack->second.caller < *id) stacks.insert(stack->second.caller);
  }
  std::vector<spool::Record> names;
  for (const int64_t id : frames) {
    if (frames_.contains(id)) names.emplace_back(frames_.at(id));
  }
  for (const int64_t id : stacks) {
    if (stacks_.contains(id)) names.emplace_back(stacks_.at(id));
  }
  for (const int64_t id : channels) {
    if (channels_.contains(id)) names.emplace_back(spool::WaitChannel{id, channels_.at(id)});
  }
  return names;
}

std::string SpoolTail::as_file(std::optional<int64_t> epoch_ns) const {
  if (!node_) return "";
  spool::Node node = *node_;
  const int64_t later_ns = std::max<int64_t>(epoch_ns.value_or(0) - node.epoch_ns, 0);
  node.time_ns += later_ns;
  node.epoch_ns += later_ns;
  std::vector<spool::Record> records;
  std::vector<spool::Record> last;  // a CpuSample ends a round of the threads' samples
  for (const auto& [key, record] : past_) {
    (std::holds_alternative<spool::CpuSample>(record) ? last : records).push_back(record);
    if (const auto* stream = std::get_if<spool::MpiStream>(&record))
      records.emplace_back(fold_at(stream->id, forgotten_until_ns_.value_or(0)));
  }
  records.insert(records.end(), last.begin(), last.end());
  for (const Batch& batch : batches_)
    records.insert(records.end(), batch.records.begin(), batch.records.end());
  constexpr size_t kBlockBytes = 1 << 20;
  std::string bytes;
  std::string payload;
  const auto put = [&](const spool::Record& record) {
    spool::append_record(payload, record);
    if (payload.size() > kBlockBytes)
      bytes += make_block(std::exchange(payload, ""), spool::Packing::None);
  };
  put(node);
  std::ranges::for_each(names_for(records), put);
  for (spool::Record& record : records) {
    subtract_past(record);
    put(record);
  }
  return bytes + make_block(payload, spool::Packing::None);
}

}  // namespace perfwrap::ingest
