#include "schemas/spool_codec.h"

#include <zlib.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

#include "base/compression.h"
#include "base/error.h"
#include "base/varint.h"

namespace perfwrap::spool {
namespace {

constexpr std::string_view kMagic = "PWSP";

struct BlockHeader {
  std::array<char, 4> magic;
  uint16_t version;
  Packing packing;
  uint32_t size, crc;
};
static_assert(sizeof(BlockHeader) == 16 && std::endian::native == std::endian::little);

uint32_t checksum(const BlockHeader& header, std::string_view payload) {
  const auto* covered = reinterpret_cast<const Bytef*>(&header) + offsetof(BlockHeader, version);
  const uLong crc = crc32(0, covered, offsetof(BlockHeader, crc) - offsetof(BlockHeader, version));
  return crc32_z(crc, reinterpret_cast<const Bytef*>(payload.data()), payload.size());
}

void put_count(std::string& out, uint64_t value) {
  std::array<char, kMaxVarintSize> buffer;
  out.append(buffer.data(), put_varint(buffer.data(), value));
}

void put(std::string& out, int64_t value) {
  put_count(out, zigzag(value));
}

void put(std::string& out, State value) {
  put_count(out, static_cast<uint64_t>(value));
}

void put(std::string& out, const std::string& value) {
  put_count(out, value.size());
  out += value;
}

template <class T>
void put(std::string& out, const std::vector<T>& values) {
  put_count(out, values.size());
  for (const T& value : values) put(out, value);
}

bool take(std::string_view& in, int64_t& value) {
  const auto raw = take_varint(in);
  if (raw) value = unzigzag(*raw);
  return raw.has_value();
}

bool take(std::string_view& in, State& value) {
  const auto raw = take_varint(in);
  if (raw && *raw < static_cast<uint64_t>(State::Unknown)) value = static_cast<State>(*raw);
  return raw.has_value();
}

bool take(std::string_view& in, std::string& value) {
  const auto size = take_varint(in);
  if (!size || *size > in.size()) return false;
  value = in.substr(0, *size);
  in.remove_prefix(*size);
  return true;
}

template <class T>
bool take(std::string_view& in, std::vector<T>& values) {
  const auto count = take_varint(in);
  if (!count || *count > in.size()) return false;
  for (uint64_t i = 0; i < *count; ++i) {
    if (!take(in, values.emplace_back())) return false;
  }
  return true;
}

template <size_t Type = 0>
bool read_record(uint64_t type, std::string_view in, const std::function<void(Record&&)>& visit) {
  if constexpr (Type == std::variant_size_v<Record>) {
    return true;  // from a later release
  } else {
    if (type != Type) return read_record<Type + 1>(type, in, visit);
    std::variant_alternative_t<Type, Record> record;
    const bool sound =
        std::apply([&](auto&... fields) { return ((in.empty() || take(in, fields)) && ...); },
                   record.fields());
    if (sound) visit(std::move(record));
    return sound;
  }
}

// Running totals and events stand alone. All else is written once, and referred to later.
template <class... Kinds>
bool is_one_of(const Record& record) {
  return (std::holds_alternative<Kinds>(record) || ...);
}

bool stands_alone(const Record& record) {
  return is_one_of<ThreadSample, ProcessSample, CpuSample, CgroupSample, CounterSample, ThreadIo,
                   MpiTotal, Checkpoint, NativeSamples, CpuStacks, MemorySample, PageSample,
                   NetworkSample, RdmaSample, GpuSample, TcpSocket, Mark, MarkLine, Probe,
                   Neighbour, ShmPeak, WaitBurst, Waits, CallCounts>(record);
}

class BlockReader {
 public:
  BlockReader(size_t file_bytes, const std::function<void(Record&&)>& visit)
      : visit_(visit), left_bytes_(kAlwaysAllowedBytes + kMostGrowth * file_bytes) {}

  // The size of the block that `bytes` starts with, or 0 if there is no sound one.
  size_t read(std::string_view bytes, bool follows_damage) {
    BlockHeader header{};
    if (bytes.size() < sizeof(header) || !bytes.starts_with(kMagic)) return 0;
    memcpy(&header, bytes.data(), sizeof(header));
    const std::string_view payload = bytes.substr(sizeof(header), header.size);
    if (payload.size() != header.size) return 0;
    spend(payload.size());
    if (checksum(header, payload) != header.crc) return 0;
    if (header.version > kVersion) {
      throw NewerVersion("the recording has format version " + std::to_string(header.version) +
                         ", and this perfwrap reads up to " + std::to_string(kVersion) +
                         ": use a newer perfwrap");
    }
    const bool is_spare = header.packing == Packing::Spare && !follows_damage;
    return is_spare || read_payload(payload, header.packing) ? sizeof(header) + header.size : 0;
  }

 private:
  // A recorder's blocks grow about tenfold at the most.
  static constexpr size_t kAlwaysAllowedBytes = 8 << 20, kMostGrowth = 100;

  bool read_payload(std::string_view payload, Packing packing) {
    if (packing == Packing::None) return read_records(payload, visit_);
    spend(unpacked_size(payload).value_or(0));
    const auto unpacked = decompress(payload);
    return unpacked && read_records(*unpacked, visit_);
  }

  void spend(size_t bytes) {
    if (bytes > left_bytes_)
      throw Error("a spool file unpacks to over 100 times its size, which no recording does");
    left_bytes_ -= bytes;
  }

  const std::function<void(Record&&)>& visit_;
  size_t left_bytes_;
};

}  // namespace

bool read_records(std::string_view payload, const std::function<void(Record&&)>& visit) {
  while (!payload.empty()) {
    const auto type = take_varint(payload);
    const auto size = take_varint(payload);
    if (!type || !size || *size > payload.size()) return false;
    if (!read_record(*type, payload.substr(0, *size), visit)) return false;
    payload.remove_prefix(*size);
  }
  return true;
}

void append_record(std::string& payload, const Record& record) {
  thread_local std::string fields;
  fields.clear();
  std::visit(
      [](const auto& typed) {
        std::apply([](const auto&... field) { (put(fields, field), ...); }, typed.fields());
      },
      record);
  put_count(payload, record.index());
  put(payload, fields);
}

std::string make_block(std::string_view payload, Packing packing) {
  std::string packed;
  if (packing != Packing::None) {
    packed = compress(payload);
    payload = packed;
  }
  BlockHeader header{{}, kVersion, packing, static_cast<uint32_t>(payload.size()), 0};
  kMagic.copy(header.magic.data(), header.magic.size());
  header.crc = checksum(header, payload);
  std::string block(reinterpret_cast<const char*>(&header), sizeof(header));
  return block.append(payload);
}

void BlockWriter::add(const Record& record) {
  if (std::holds_alternative<MpiCalls>(record)) return append_record(packed_, record);
  const size_t start = records_.size();
  append_record(records_, record);
  if (!stands_alone(record)) spares_.append(records_, start);
}

std::string BlockWriter::take() {
  std::string blocks;
  for (const auto& [payload, packing] : {std::pair{&records_, Packing::Zstd},
                                         {&spares_, Packing::Spare},
                                         {&packed_, Packing::None}}) {
    if (!payload->empty()) blocks += make_block(*payload, packing);
    payload->clear();
  }
  return blocks;
}

Damage read_blocks(std::string_view bytes, const std::function<void(Record&&)>& visit,
                   const std::function<void(size_t)>& passed) {
  const size_t whole = bytes.size();
  BlockReader reader(whole, visit);
  Damage damage;
  bool in_damage = false;
  while (!bytes.empty()) {
    size_t size = reader.read(bytes, in_damage);
    const bool sound = size != 0;
    if (!sound) {
      size = std::min(bytes.find(kMagic, 1), bytes.size());
      damage.bytes += static_cast<int64_t>(size);
      damage.places += in_damage ? 0 : 1;
    }
    in_damage = !sound;
    damage.last_bytes = sound ? 0 : damage.last_bytes + static_cast<int64_t>(size);
    bytes.remove_prefix(size);
    if (passed) passed(whole - bytes.size());
  }
  return damage;
}

}  // namespace perfwrap::spool
