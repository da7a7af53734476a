#include "common/spool_codec.h"

#include <zlib.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

#include "common/compression.h"
#include "common/error.h"
#include "common/varint.h"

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

// The size of the block that `bytes` starts with, or 0 if there is no sound one.
size_t read_block(std::string_view bytes, const std::function<void(Record&&)>& visit) {
  BlockHeader header{};
  if (bytes.size() < sizeof(header) || !bytes.starts_with(kMagic)) return 0;
  memcpy(&header, bytes.data(), sizeof(header));
  const std::string_view payload = bytes.substr(sizeof(header), header.size);
  if (payload.size() != header.size || checksum(header, payload) != header.crc) return 0;
  if (header.version > kVersion) {
    throw NewerVersion("the recording has format version " + std::to_string(header.version) +
                       ", and this perfwrap reads up to " + std::to_string(kVersion) +
                       ": use a newer perfwrap");
  }
  bool sound = false;
  if (header.packing == Packing::None) {
    sound = read_records(payload, visit);
  } else if (const auto unpacked = decompress(payload)) {
    sound = read_records(*unpacked, visit);
  }
  return sound ? sizeof(header) + header.size : 0;
}

}  // namespace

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
  if (packing == Packing::Zstd) {
    packed = compress(payload);
    payload = packed;
  }
  BlockHeader header{{}, kVersion, packing, static_cast<uint32_t>(payload.size()), 0};
  kMagic.copy(header.magic.data(), header.magic.size());
  header.crc = checksum(header, payload);
  std::string block(reinterpret_cast<const char*>(&header), sizeof(header));
  return block.append(payload);
}

Damage read_blocks(std::string_view bytes, const std::function<void(Record&&)>& visit) {
  Damage damage;
  bool in_damage = false;
  while (!bytes.empty()) {
    size_t size = read_block(bytes, visit);
    const bool sound = size != 0;
    if (!sound) {
      size = std::min(bytes.find(kMagic, 1), bytes.size());
      damage.bytes += static_cast<int64_t>(size);
      damage.places += in_damage ? 0 : 1;
    }
    in_damage = !sound;
    bytes.remove_prefix(size);
  }
  return damage;
}

}  // namespace perfwrap::spool
