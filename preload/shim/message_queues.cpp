// POSIX message queues. To the analysis each is a pipe, of which a message fills an equal part.
//
// Before 2.34, glibc keeps these functions in librt, where find_next does not look.
#include <mqueue.h>
#include <sys/stat.h>

#include "preload/shim/guarded.h"
#include "preload/shim/next.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

constinit Next<int(mqd_t, const char*, size_t, unsigned)> next_send{"mq_send"};
constinit Next<int(mqd_t, const char*, size_t, unsigned, const timespec*)> next_timed_send{
    "mq_timedsend"};
constinit Next<ssize_t(mqd_t, char*, size_t, unsigned*)> next_receive{"mq_receive"};
constinit Next<ssize_t(mqd_t, char*, size_t, unsigned*, const timespec*)> next_timed_receive{
    "mq_timedreceive"};

struct Passage {
  uint64_t channel = 0;
  uint32_t bytes = 0;
};

// Outside a burst it is not worth the system calls.
Passage passage_through(mqd_t queue) {
  Passage passage;
  if (open_log() == nullptr) return passage;
  guarded([queue, &passage] {
    struct stat info {};
    mq_attr attributes{};
    if (system_call(SYS_fstat, queue, &info) != 0 ||
        system_call(SYS_mq_getsetattr, queue, nullptr, &attributes) != 0)
      return;
    passage = {waits::make_channel(Medium::Pipe, info.st_ino ^ info.st_dev << 40),
               static_cast<uint32_t>(waits::kPipeBytes / attributes.mq_maxmsg)};
  });
  return passage;
}

template <class Move>
auto pass_message(Call call, mqd_t queue, Move move) {
  if (!notes_waits()) return move();
  const TimedCall timed;
  const auto result = move();
  if (result >= 0) {
    const Passage passage = passage_through(queue);
    timed.end(call, passage.channel, passage.bytes);
  } else if (errno == ETIMEDOUT) {
    timed.end(Call::TimedOut);
  } else if (errno == EAGAIN) {
    note_miss();
  }
  return result;
}

}  // namespace

extern "C" int wrap_mq_send(mqd_t queue, const char* text, size_t size, unsigned priority) {
  return pass_message(Call::Write, queue,
                      [=] { return next_send.get()(queue, text, size, priority); });
}
PW_EXPORT_VERSION(wrap_mq_send, mq_send, 34);

extern "C" int wrap_mq_timedsend(mqd_t queue, const char* text, size_t size, unsigned priority,
                                 const timespec* until) {
  return pass_message(Call::Write, queue,
                      [=] { return next_timed_send.get()(queue, text, size, priority, until); });
}
PW_EXPORT_VERSION(wrap_mq_timedsend, mq_timedsend, 34);

extern "C" ssize_t wrap_mq_receive(mqd_t queue, char* text, size_t room, unsigned* priority) {
  return pass_message(Call::Read, queue,
                      [=] { return next_receive.get()(queue, text, room, priority); });
}
PW_EXPORT_VERSION(wrap_mq_receive, mq_receive, 34);

extern "C" ssize_t wrap_mq_timedreceive(mqd_t queue, char* text, size_t room, unsigned* priority,
                                        const timespec* until) {
  return pass_message(Call::Read, queue,
                      [=] { return next_timed_receive.get()(queue, text, room, priority, until); });
}
PW_EXPORT_VERSION(wrap_mq_timedreceive, mq_timedreceive, 34);

}  // namespace perfwrap::shim
