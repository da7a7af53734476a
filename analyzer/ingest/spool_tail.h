// The latest stretch of one agent's growing spool file. Of what came before, it keeps only what
// still holds: who lives, their totals, and the names that samples refer to.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "schemas/spool.h"

namespace perfwrap::ingest {

class SpoolTail {
 public:
  // Reads what the file has gained, and forgets what is older than `length_ns` before its end.
  // Returns whether there was anything.
  bool read_on(const std::string& path, int64_t length_ns);

  // These two are since the epoch. Nothing until the agent has written, and the first also as long
  // as nothing is forgotten.
  [[nodiscard]] std::optional<int64_t> start_ns() const;
  [[nodiscard]] std::optional<int64_t> end_ns() const;
  void forget_before(int64_t epoch_ns);
  // Of an agent that has ended.
  void forget_all() {
    *this = {};
    has_ended_ = true;
  }

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] std::string host() const { return node_ ? node_->host : ""; }
  // The latest of them all, with its time since the epoch.
  [[nodiscard]] const std::optional<spool::Rebinding>& rebinding() const { return rebinding_; }

  // A spool file of that stretch, as if its agent had been attached to the job at this time.
  [[nodiscard]] std::string as_file(std::optional<int64_t> epoch_ns) const;

 private:
  struct Batch {
    int64_t end_ns = 0;
    std::vector<spool::Record> records;
  };
  // A record replaces the one before it with the same key.
  using Key = std::tuple<size_t, int64_t, int64_t, std::string>;

  void add(spool::Record&& record, int64_t length_ns);
  void forget_batch();
  void remember(spool::Record&& record);
  void forget_ended(const std::vector<int64_t>& threads);
  void subtract_past(spool::Record& record) const;
  [[nodiscard]] std::vector<spool::Record> names_for(
      const std::vector<spool::Record>& records) const;
  [[nodiscard]] int64_t to_epoch_ns() const { return node_ ? node_->epoch_ns - node_->time_ns : 0; }

  size_t read_bytes_ = 0, forgotten_records_ = 0;
  bool has_ended_ = false;
  std::optional<spool::Node> node_;
  std::optional<spool::Rebinding> rebinding_;
  std::optional<int64_t> forgotten_until_ns_;
  std::vector<spool::Record> unfinished_;
  std::deque<Batch> batches_;
  std::map<Key, spool::Record> past_;
  std::unordered_map<int64_t, spool::Frame> frames_;
  std::unordered_map<int64_t, spool::Stack> stacks_;
  std::unordered_map<int64_t, int64_t> channels_;
};

}  // namespace perfwrap::ingest
