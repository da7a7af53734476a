// What the timeline's blobs share: each is one zstd frame of varints.
#pragma once

#include <string>

#include "base/compression.h"
#include "base/error.h"
#include "base/varint.h"

namespace perfwrap::timeline {

// About 36 years. Times within it can be added and subtracted without overflow.
inline constexpr int64_t kLatestNs = int64_t{1} << 60;

class Packer {
 public:
  void put(uint64_t value) {
    if (bytes_.size() < used_ + kMaxVarintSize) bytes_.resize(2 * used_ + 256);
    used_ = put_varint(bytes_.data() + used_, value) - bytes_.data();
  }
  void put_signed(int64_t value) { put(zigzag(value)); }
  [[nodiscard]] std::string finish() const { return compress({bytes_.data(), used_}); }

 private:
  std::string bytes_;
  size_t used_ = 0;
};

// A report may come from anyone, so each read throws Error unless the value is there and in range.
class Unpacker {
 public:
  explicit Unpacker(std::string_view frame) : bytes_(decompress(frame).value_or("")) {}
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  ~Unpacker() = default;

  int64_t take(int64_t most = kLatestNs) {
    const auto value = take_varint(rest_);
    if (!value || *value > static_cast<uint64_t>(most)) fail();
    return static_cast<int64_t>(*value);
  }
  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }
  // `from` and a signed step from it.
  int64_t take_step(int64_t from) {
    const int64_t to = from + unzigzag(take(2 * kLatestNs));
    if (std::abs(to) > kLatestNs) fail();
    return to;
  }

 private:
  [[noreturn]] static void fail() { throw Error("the report's timeline is damaged"); }

  std::string bytes_;
  std::string_view rest_ = bytes_;
};

}  // namespace perfwrap::timeline
