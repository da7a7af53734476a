#pragma once

#include <algorithm>
#include <map>

namespace perfwrap {

// Seconds or shares, by the index of a thread, a stack or a CPU.
using Weights = std::map<int, double>;

// The first entry with the largest value. The map must not be empty.
template <class Map>
const typename Map::value_type& largest(const Map& map) {
  return *std::ranges::max_element(map, {}, &Map::value_type::second);
}

}  // namespace perfwrap
