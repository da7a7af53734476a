// Processes that share one analysis. Member 0 leads it, and the others help.
//
// All that they say to each other is one operation, in which all take part. So a member that fails
// can tell the others wherever they are, and none is left waiting.
#pragma once

#include <span>

#include "base/error.h"
#include "base/text.h"

namespace perfwrap {

// Another member has left. Its reason is empty if the work is done.
class CrewHasEnded : public Error {
 public:
  using Error::Error;
};

class Crew {
 public:
  Crew(int own, int size) : own_(own), size_(size) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  virtual ~Crew() = default;

  [[nodiscard]] int own() const { return own_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool leads() const { return own_ == 0; }

  // These throw CrewHasEnded. The first takes and gives one message for each member.
  Strings exchange(const Strings& to_each);
  // Gives the leader's message.
  std::string broadcast(std::string_view message);
  // Gives the leader the helpers' messages, and those none.
  Strings gather(std::string_view message);

  void leave(std::string_view reason);

 private:
  // Sends and receives at once. The sizes are known on both sides.
  virtual void pass(int to, std::string_view out, int from, std::span<char> in) = 0;
  Strings trade(const std::vector<std::string_view>& to_each, bool leaves = false);

  int own_, size_;
  bool has_ended_ = false;
};

}  // namespace perfwrap
