// What an MPI function has to do with other ranks.
#pragma once

#include <string_view>

#include "schemas/mpi_functions.h"
#include "schemas/wait_pattern.h"

namespace perfwrap::model {

enum class CallKind : uint8_t {
  Send,
  StartSend,
  Receive,
  StartReceive,
  Exchange,
  Probe,
  Poll,  // returns at once, whether or not anything has come
  Complete,
  Collective,
  StartCollective,
  Local,   // moves data or makes a request, and waits for nobody
  Opaque,  // may wait for a peer, which the recording cannot tell
  Start,
  End,
  File,
};

struct CallTraits {
  CallKind kind = CallKind::Opaque;
  const mpi::Function* function = nullptr;  // null if this version does not know it
  bool synchronises = false;  // nobody leaves before all have come, if it carries data
  bool from_root = false;
  bool awaits_receiver = false;               // however small the message
  WaitPattern pattern = WaitPattern::AtNToN;  // of a collective
};

CallTraits traits_of(std::string_view function);

}  // namespace perfwrap::model
