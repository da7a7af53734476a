#include "analyzer/ingest/call_blocks.h"

#include <unistd.h>

#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/varint.h"
#include "schemas/spool_codec.h"

namespace perfwrap {
namespace {

// Matching holds a page of every stream.
constexpr size_t kCallPageBytes = 4096;

}  // namespace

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

void CallBlocks::add(spool::MpiCalls block, const std::shared_ptr<Spill>& spill) {
  if (spill_ != spill) spill_ = spill;
  has_folds_ = has_folds_ || block.folded_calls > block.folded_polls;
  spool::append_record(open_page_, std::move(block));
  if (open_page_.size() >= kCallPageBytes) close();
}

void CallBlocks::close() {
  if (open_page_.empty()) return;
  pages_.push_back(
      {spill_ ? spill_->put(open_page_) : 0, open_page_.size(), spill_ ? "" : open_page_});
  open_page_ = std::string();
  open_page_.shrink_to_fit();
}

std::optional<spool::MpiCalls> CallBlocks::Reader::next() {
  if (at_ == bytes_.size()) {
    if (page_ == blocks_.pages_.size()) return std::nullopt;
    const Page& page = blocks_.pages_[page_++];
    bytes_ = page.bytes.empty() ? blocks_.spill_->get(page.offset, page.size) : page.bytes;
    at_ = 0;
  }
  std::string_view rest = std::string_view(bytes_).substr(at_);
  take_varint(rest);  // its type
  const uint64_t size = take_varint(rest).value_or(0);
  const size_t end = bytes_.size() - rest.size() + size;
  spool::MpiCalls block;
  spool::read_records(std::string_view(bytes_).substr(at_, end - at_), [&](spool::Record&& record) {
    block = std::get<spool::MpiCalls>(std::move(record));
  });
  at_ = end;
  for (const Move& move : blocks_.moves_) {
    block.start_ns +=
        move.offset_ns + std::llround(move.drift * static_cast<double>(block.start_ns));
    block.tick_fs += std::llround(move.drift * static_cast<double>(block.tick_fs));
  }
  return block;
}

}  // namespace perfwrap
