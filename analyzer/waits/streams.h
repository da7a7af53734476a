// Matches the reads of pipes and sockets with their writes, by counting bytes.
#pragma once

#include <unordered_map>

#include "analyzer/waits/linker.h"

namespace perfwrap::model {

class StreamMatcher : protected Linker {
 protected:
  using Linker::Linker;

  void match_stream(const ChannelUses& writes, const ChannelUses& reads);
  // After all streams of the burst.
  void match_poll(const ChannelUse& poll, std::span<const WaitEvent> later);
  void forget_sources() { sources_.clear(); }

 private:
  // The write that a read got its last byte from.
  struct Source : Moment {
    int channel = kNone;
    bool may_be_held = false;
  };

  // Of a channel, as a write begins. It is unknown if the reader has never found it empty.
  enum class Fill : uint8_t { HasRoom, MaybeFull, Unknown };

  [[nodiscard]] std::optional<int64_t> backlog_of(const ChannelUses& writes,
                                                  const ChannelUses& reads) const;
  void match_write(const ChannelUse& write, const ChannelUses& reads, const ChannelUse* freeing,
                   Fill fill);
  bool await_streaming(const ChannelUse& write, const ChannelUse& last_read);
  bool awaits_held_message(const ChannelUse& use, Moment source);

  std::unordered_map<const WaitEvent*, Source> sources_;  // of reads
};

}  // namespace perfwrap::model
