#include "analyzer/ingest/record_log.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/compression.h"
#include "base/error.h"
#include "base/varint.h"
#include "schemas/spool_codec.h"

namespace perfwrap {

int64_t Spill::put(std::string_view bytes) {
  const int64_t offset = size_.fetch_add(std::ssize(bytes));
  errno = ENOSPC;  // for a short write
  if (pwrite(file_.fd(), bytes.data(), bytes.size(), offset) != std::ssize(bytes))
    throw Error(std::string("cannot write a temporary file: ") + strerror(errno) + "; set TMPDIR");
  return offset;
}

std::string Spill::get(int64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  if (pread(file_.fd(), bytes.data(), size, offset) != std::ssize(bytes))
    throw Error("cannot read a temporary file");
  return bytes;
}

void RecordLog::add(const spool::Record& record, const std::shared_ptr<Spill>& spill) {
  if (spill_ != spill) spill_ = spill;
  spool::append_record(open_page_, record);
  if (open_page_.size() >= page_bytes_) close();
}

void RecordLog::append(RecordLog later) {
  if (later.empty()) return;
  spill_ = later.spill_;
  if (!later.pages_.empty()) close();
  for (Page& page : later.pages_) pages_.push_back(std::move(page));
  open_page_ += later.open_page_;
  if (open_page_.size() >= page_bytes_) close();
}

void RecordLog::close() {
  if (open_page_.empty()) return;
  if (compresses_) open_page_ = compress(open_page_);
  pages_.push_back(
      {spill_ ? spill_->put(open_page_) : 0, open_page_.size(), spill_ ? "" : open_page_});
  open_page_.clear();
  open_page_.shrink_to_fit();
}

std::optional<spool::Record> RecordLog::Reader::next() {
  while (at_ == bytes_.size()) {
    if (page_ == log_->pages_.size()) return std::nullopt;
    const Page& page = log_->pages_[page_++];
    bytes_ =
        page.bytes.size() == page.size ? page.bytes : log_->spill_->get(page.offset, page.size);
    if (log_->compresses_) bytes_ = decompress(bytes_).value_or("");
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

}  // namespace perfwrap
