#include "analyzer/ingest/record_log.h"

#include "base/compression.h"
#include "base/varint.h"
#include "schemas/spool_codec.h"

namespace perfwrap::ingest {
namespace {

// Each live thread that makes marks holds one page.
constexpr size_t kLogPageBytes = 8192;

}  // namespace

void RecordLog::add(const spool::Record& record, const std::shared_ptr<Spill>& spill) {
  if (spill_ != spill) spill_ = spill;
  spool::append_record(open_page_, record);
  if (open_page_.size() >= kLogPageBytes) close();
}

void RecordLog::append(RecordLog later) {
  if (later.empty()) return;
  spill_ = later.spill_;
  if (!later.pages_.empty()) close();
  for (Page& page : later.pages_) pages_.push_back(std::move(page));
  open_page_ += later.open_page_;
  if (open_page_.size() >= kLogPageBytes) close();
}

void RecordLog::close() {
  if (open_page_.empty()) return;
  const std::string packed = compress(open_page_);
  pages_.push_back({spill_ ? spill_->put(packed) : 0, packed.size(), spill_ ? "" : packed});
  open_page_.clear();
  open_page_.shrink_to_fit();
}

std::optional<spool::Record> RecordLog::Reader::next() {
  while (at_ == bytes_.size()) {
    if (page_ == log_->pages_.size()) return std::nullopt;
    const Page& page = log_->pages_[page_++];
    bytes_ = decompress(log_->spill_ ? log_->spill_->get(page.offset, page.size) : page.bytes)
                 .value_or("");
    at_ = 0;
  }
  std::string_view rest = std::string_view(bytes_).substr(at_);
  take_varint(rest);  // its type
  const uint64_t size = take_varint(rest).value_or(0);
  const size_t end = bytes_.size() - rest.size() + size;
  std::optional<spool::Record> found;
  spool::read_records(std::string_view(bytes_).substr(at_, end - at_),
                      [&](spool::Record&& record) { found = std::move(record); });
  at_ = end;
  return found;
}

}  // namespace perfwrap::ingest
