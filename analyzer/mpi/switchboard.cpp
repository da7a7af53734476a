#include "analyzer/mpi/switchboard.h"

namespace perfwrap::model {

template <class... Values>
void Switchboard::post(int member, Letter kind, const Values&... values) {
  put(outgoing_[member], kind, values...);
  ++outgoing_letters_;
}

Switchboard::Switchboard(const Replay& replay, const Communicators& communicators)
    : recording_(replay.recording),
      outgoing_(recording_.crew != nullptr ? recording_.crew->size() : 1),
      channels_(replay),
      collectives_(replay, communicators, [this](const Waiter& waiter, const PeerNews& news) {
        if (waiter.call) return waiter.call->hear(news);
        post(recording_.holder_of(waiter.process), Letter::News, waiter.ticket, news);
      }) {}

void Switchboard::send(const Channel& channel, MessageEnd&& end) {
  if (recording_.holds(channel.receiver)) return channels_.add(channel, std::move(end));
  const int64_t ticket = end.rendezvous ? sends_.add(std::move(end.rendezvous)) : kNone;
  post(recording_.holder_of(channel.receiver), Letter::Send, channel, end.start_ns, end.end_ns,
       end.bytes, ticket);
}

void Switchboard::route(Letter kind, const Communicator& comm, const Joining& joining,
                        SharedCall call) {
  // The holder of one of its members, so that one within a node stays there.

  int host = joining.arrival.process;
  if (recording_.crew != nullptr) {
    constexpr uint64_t kScatter = 2'654'435'761;
    uint64_t at = static_cast<uint32_t>(joining.sequence) * kScatter;
    while ((host = (*comm.members)[at++ % comm.members->size()]) == kNone) {
    }
  }
  const int64_t end_ns = call ? call->call().end_ns : 0;
  if (!recording_.holds(host)) {
    const int64_t ticket = call ? calls_.add(std::move(call)) : kNone;
    return post(recording_.holder_of(host), kind, joining, end_ns, ticket);
  }
  std::optional<Waiter> waiter;
  if (call) waiter = {joining.arrival.process, end_ns, std::move(call)};
  kind == Letter::Join ? collectives_.join(joining, std::move(waiter))
                       : collectives_.finish(joining, std::move(waiter));
}

void Switchboard::read(int from, WireReader& letters) {
  const auto kind = letters.take<Letter>();
  int64_t ticket = 0;
  if (kind == Letter::Send) {
    Channel channel;
    MessageEnd end{.is_send = true};
    letters.read(channel, end.start_ns, end.end_ns, end.bytes, ticket);
    if (ticket != kNone) {
      end.rendezvous.reset(new Rendezvous, [this, from, ticket](const Rendezvous* settled) {
        post(from, Letter::Received, ticket, settled->receiver, settled->entries);
        delete settled;
      });
    }
    channels_.add(channel, std::move(end));
  } else if (kind == Letter::Received) {
    const std::shared_ptr<Rendezvous> send = sends_.take(letters.take<int64_t>());
    letters.read(send->receiver, send->entries);
  } else if (kind == Letter::News) {
    const SharedCall call = calls_.take(letters.take<int64_t>());
    call->hear(letters.take<PeerNews>());
  } else {
    Joining joining;
    int64_t end_ns = 0;
    letters.read(joining, end_ns, ticket);
    std::optional<Waiter> waiter;
    if (ticket != kNone) waiter = {joining.arrival.process, end_ns, {}, ticket};
    kind == Letter::Join ? collectives_.join(joining, waiter)
                         : collectives_.finish(joining, waiter);
  }
}

bool Switchboard::is_full() const {
  constexpr size_t kMostLetters = 1 << 18;
  return outgoing_letters_ > kMostLetters;
}

int64_t Switchboard::exchange(int64_t reached_ns) {
  if (recording_.crew == nullptr) return reached_ns;
  for (std::string& letters : outgoing_) put(letters, reached_ns);
  const Strings incoming = recording_.crew->exchange(outgoing_);
  for (std::string& letters : outgoing_) letters.clear();
  outgoing_letters_ = 0;
  for (int from = 0; from < count_of(incoming); ++from) {
    const std::string_view all = incoming[from];
    const size_t size = all.size() - sizeof reached_ns;
    reached_ns = std::min(reached_ns, WireReader(all.substr(size)).take<int64_t>());
    for (WireReader letters(all.substr(0, size)); letters.has_more();) read(from, letters);
  }
  return reached_ns;
}

void Switchboard::give_up() {
  collectives_.give_up();
  channels_.give_up(INT64_MAX);
  exchange(0);
}

}  // namespace perfwrap::model
