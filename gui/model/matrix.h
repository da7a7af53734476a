// Who sent how much to whom, and who waited for whom, over the whole run.
#pragma once

#include "gui/model/source.h"

namespace perfwrap::gui {

struct Matrix {
  enum Measure : uint8_t { kWaited, kBytes, kMessages, kMeasures };
  using Cell = std::array<double, kMeasures>;

  std::vector<int> processes;  // of the ranks, in order
  int group = 1;               // so many ranks share a line
  int lines = 0;
  std::vector<Cell> cells;  // by sender, then receiver
  Cell most{};

  [[nodiscard]] const Cell& at(int sender, int receiver) const {
    return cells[sender * lines + receiver];
  }
  [[nodiscard]] std::span<const int> line(int index) const;
  // "rank 3", "rank 8 to rank 15"
  [[nodiscard]] std::string line_name(const Run& run, int index) const;
  // Its line, and its share of all cells.
  [[nodiscard]] std::pair<int, double> strongest_sender(Measure measure) const;
  [[nodiscard]] size_t bytes() const { return bytes_of(cells); }
};

// Neighbouring ranks share a line if there are more than `most_lines`.
Matrix make_matrix(const Run& run, int most_lines, const Stop& stop);

}  // namespace perfwrap::gui
