// What some threads did in a range: their ledger, and their MPI calls by place.
#pragma once

#include "gui/model/source.h"

namespace perfwrap::gui {

inline constexpr int kFoldedPlace = -1;

struct Summary {
  struct Place {
    int place = kFoldedPlace;
    timeline::CallTotal total;
    bool has_bytes = false;
    bool has_open_call = false;  // which had not returned when the recording ended

    [[nodiscard]] bool knows_waits() const { return has_bytes && !has_open_call; }
  };

  Range range;
  model::Account account;
  double late_s = 0;          // of its time inside MPI, waiting for a late rank
  std::vector<Place> places;  // the longest time first
  timeline::CallTotal calls;  // of all places

  [[nodiscard]] size_t bytes() const { return sizeof(Summary) + bytes_of(places); }
};

// For the whole run these are the report's own totals, and any call that never returned.
Summary summarise(Source& source, std::span<const int> threads, Range range, const Stop& stop);

struct ThreadCall {
  int thread = kNone;
  Call call;
};

// Of those that touch the range. `places` says for each whether it counts.
std::optional<ThreadCall> longest_call(Source& source, std::span<const int> threads, Range range,
                                       const std::vector<bool>& places, const Stop& stop);

}  // namespace perfwrap::gui
