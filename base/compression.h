#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perfwrap {

// No writer comes near this. It keeps a damaged or hostile frame from taking all memory.
inline constexpr size_t kMaxUnpackedSize = 64 << 20;

// One zstd frame.
std::string compress(std::string_view bytes);
// Nothing if it is damaged, or too large.
std::optional<size_t> unpacked_size(std::string_view frame);
std::optional<std::string> decompress(std::string_view frame, size_t most_bytes = kMaxUnpackedSize);

}  // namespace perfwrap
