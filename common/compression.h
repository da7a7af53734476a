#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perfwrap {

// No writer comes near this. It keeps a damaged or hostile frame from taking all memory.
inline constexpr size_t kMaxUnpackedSize = 64 << 20;

// One zstd frame.
std::string compress(std::string_view bytes);
std::optional<std::string> decompress(std::string_view frame);

}  // namespace perfwrap
