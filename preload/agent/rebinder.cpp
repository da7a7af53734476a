#include "preload/agent/rebinder.h"

namespace perfwrap::agent {

using requests::State;

bool Rebinder::follow(const std::optional<requests::Order>& order) {
  const int64_t now = now_ns();
  const bool is_alive = pulse_.is_alive(order ? order->beat : 0, now);
  const State before = state_;
  if (state_ != State::Undone) follow_births();
  const bool is_own = order && order->number == order_;
  if (is_own && order->state == State::Kept && state_ == State::Tried) {
    note(State::Kept);
  } else if ((is_own && order->state == State::Undone && state_ != State::Undone) ||
             (state_ == State::Tried && (!is_alive || (order && !is_own)))) {
    undo();
  } else if (order && !is_own && order->state == State::Tried && is_alive) {
    apply(*order);
    return true;
  }
  return state_ != before;
}

void Rebinder::end_trial() {
  if (state_ == State::Tried) undo();
}

void Rebinder::apply(const requests::Order& order) {
  const std::string host = host_name();
  order_ = order.number;
  changes_.clear();
  job_.sample();
  for (const Job::Member& each : job_.members()) {
    newest_thread_ = std::max(newest_thread_, each.thread->id());
    for (const requests::MaskChange& change : order.changes) {
      if (change.host != host) continue;
      if (const auto after = each.thread->change_mask(change.from, change.to)) {
        changes_[each.thread->id()] = {change.from, *after};
        break;
      }
    }
  }
  spread();
  job_.sample();
  follow_births();
  note(State::Tried);
}

// A scheduler may take many seconds to part threads that wake each other.
void Rebinder::spread() {
  std::map<CpuSet, size_t> turns;  // by the new mask
  for (const Job::Member& each : job_.members()) {
    const auto own = changes_.find(each.thread->id());
    if (own == changes_.end()) continue;
    // The CPUs that it has gained come first.
    const CpuSet gained = own->second.after.without(own->second.before);
    std::vector<int> cpus(gained.begin(), gained.end());
    cpus.insert(cpus.end(), own->second.before.begin(), own->second.before.end());
    size_t& turn = turns[own->second.after];
    CpuSet cpu;
    cpu.add(cpus[turn % cpus.size()]);
    if (!each.thread->move_to(cpu)) continue;
    own->second.passing = cpu;
    ++turn;
  }
}

// A mask that the job has set since then is its own, and stays.
void Rebinder::undo() {
  job_.sample();
  follow_births();
  std::map<int64_t, Change> undone;
  for (const Job::Member& each : job_.members()) {
    auto change = changes_.extract(each.thread->id());
    if (change && each.thread->change_mask(change.mapped().after, change.mapped().before))
      undone.insert(std::move(change));
  }
  changes_ = std::move(undone);
  note(State::Undone);
  changes_.clear();
}

void Rebinder::note(State state) {
  state_ = state;
  output_.add(
      spool::Rebinding{order_, now_ns(), static_cast<int64_t>(state), std::ssize(changes_)});
}

void Rebinder::follow_births() {
  std::map<int64_t, Change> living;
  for (const Job::Member& each : job_.members()) {
    const int64_t id = each.thread->id();
    if (id > newest_thread_) {
      newest_thread_ = id;
      if (const auto starter = changes_.find(each.starter); starter != changes_.end()) {
        const Change& own = changes_[id] = starter->second;
        if (!own.passing.empty()) each.thread->change_mask(own.passing, own.after);
      }
    }
    if (const auto own = changes_.find(id); own != changes_.end()) living.insert(*own);
  }
  for (auto& [id, change] : living) change.passing = {};
  changes_ = std::move(living);
}

}  // namespace perfwrap::agent
