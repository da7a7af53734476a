// The entries of a call tree that are no functions.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace perfwrap {

enum class CallMarker : uint8_t { None, Cut, Kernel, Mpi, Queued, NotSampled, Rare };

// In report.db.
inline constexpr std::array<std::string_view, 7> kCallMarkerNames = {
    "", "[cut]", "[kernel]", "[MPI]", "[queued for a CPU]", "[not sampled]", "[rare calls]"};

}  // namespace perfwrap
