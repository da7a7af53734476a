#include "base/crew.h"

#include "base/wire.h"

namespace perfwrap {

Strings Crew::trade(const std::vector<std::string_view>& to_each, bool leaves) {
  if (has_ended_) throw CrewHasEnded("");
  Strings from_each(size_);
  from_each[own_] = to_each[own_];
  std::string reason;
  for (int step = 1; step < size_; ++step) {
    const int to = (own_ + step) % size_;
    const int from = (own_ + size_ - step) % size_;
    const std::string head = packed(to_each[to].size(), leaves);
    std::string their_head = head;
    pass(to, head, from, their_head);
    WireReader theirs(their_head);
    from_each[from].resize(theirs.take<size_t>());
    pass(to, to_each[to], from, from_each[from]);
    if (!theirs.take<bool>()) continue;
    has_ended_ = true;
    reason = std::max(reason, from_each[from]);
  }
  if (has_ended_ && !leaves) throw CrewHasEnded(reason);
  has_ended_ = leaves;
  return from_each;
}

Strings Crew::exchange(const Strings& to_each) {
  return trade({to_each.begin(), to_each.end()});
}

std::string Crew::broadcast(std::string_view message) {
  return trade(std::vector(size_, leads() ? message : ""))[0];
}

Strings Crew::gather(std::string_view message) {
  std::vector<std::string_view> to_each(size_);
  if (!leads()) to_each[0] = message;
  Strings from_each = trade(to_each);
  from_each.erase(from_each.begin(), leads() ? from_each.begin() + 1 : from_each.end());
  return from_each;
}

void Crew::leave(std::string_view reason) {
  if (!has_ended_) trade(std::vector(size_, reason), true);
}

}  // namespace perfwrap
