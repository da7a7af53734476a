#include "preload/agent/programs.h"

#include <thread>
#include <utility>

#include "catalog/starters.h"

namespace perfwrap::agent {
namespace {

// A shell loop costs one write in this time, and not one for each command.
constexpr std::chrono::milliseconds kWordsInterval(500);
// A task may be waiting for the agent to end.
constexpr std::chrono::milliseconds kLastWordsDeadline(250);
// The share of --max-size that the private file may take.
constexpr int64_t kPrivateDivisor = 64;

// Findings quote launchers' lines and the settings of workers, and no other process's arguments.
// Those get only half of the room, so that a long shell loop leaves some.
bool may_be_quoted(const spool::Record& record) {
  const auto* program = std::get_if<spool::Program>(&record);
  if (program == nullptr || program->arguments.empty()) return true;
  const Starter* starter = find_starter(base_name(program->arguments[0]));
  return starter != nullptr && starter->is_launcher();
}

int64_t room_for(bool is_quotable, int64_t most_bytes) {
  return is_quotable ? most_bytes : most_bytes / 2;
}

}  // namespace

Programs::Programs(Output& output, const Options& options)
    : output_(output),
      run_folder_(options.run_folder),
      placeholders_(options.run_id()),
      most_bytes_(options.max_size_bytes > 0
                      ? std::min(options.max_size_bytes / kPrivateDivisor, kMostPrivateBytes)
                      : kMostPrivateBytes) {}

void Programs::add(spool::Record record) {
  HiddenWords quotable;
  HiddenWords others;
  if (!may_be_quoted(record)) {
    auto& program = std::get<spool::Program>(record);
    program.arguments =
        harmless_arguments(program.arguments, program.executable, hide_into(others, placeholders_));
  }
  keep_harmless(record, hide_into(quotable, placeholders_));
  output_.add(record);
  enqueue(std::move(quotable), true);
  enqueue(std::move(others), false);
}

void Programs::enqueue(HiddenWords words, bool is_quotable) {
  for (auto at = words.begin(); at != words.end();) {
    const int64_t size = std::ssize(at->first) + std::ssize(at->second);
    const bool is_taken =
        bytes_ + size <= room_for(is_quotable, most_bytes_) && known_.insert(at->first).second;
    bytes_ += is_taken ? size : 0;
    at = is_taken ? std::next(at) : words.erase(at);
  }
  if (words.empty()) return;
  if (!queue_) {
    queue_ = std::make_shared<Queue>();
    std::thread(write_words, run_folder_, most_bytes_, queue_).detach();
  }
  const std::lock_guard lock(queue_->mutex);
  HiddenWords& waiting = is_quotable ? queue_->quotable : queue_->others;
  if (waiting.empty()) queue_->changed.notify_all();
  waiting.merge(words);
}

void Programs::finish() {
  if (!queue_) return;
  std::unique_lock lock(queue_->mutex);
  queue_->is_ending = true;
  queue_->changed.notify_all();
  queue_->changed.wait_for(lock, kLastWordsDeadline, [&] {
    return !queue_->is_writing && queue_->quotable.empty() && queue_->others.empty();
  });
}

void Programs::write_words(const std::string& folder, int64_t most_bytes,
                           const std::shared_ptr<Queue>& queue) {
  std::unique_lock lock(queue->mutex);
  for (;;) {
    queue->changed.wait(lock, [&] { return !queue->quotable.empty() || !queue->others.empty(); });
    const HiddenWords quotable = std::exchange(queue->quotable, {});
    const HiddenWords others = std::exchange(queue->others, {});
    queue->is_writing = true;
    lock.unlock();
    // A word that cannot be written stays hidden from the owner too.
    if (!quotable.empty()) add_to_private_file(folder, quotable, room_for(true, most_bytes));
    if (!others.empty()) add_to_private_file(folder, others, room_for(false, most_bytes));
    lock.lock();
    queue->is_writing = false;
    queue->changed.notify_all();
    queue->changed.wait_for(lock, kWordsInterval, [&] { return queue->is_ending; });
  }
}

}  // namespace perfwrap::agent
