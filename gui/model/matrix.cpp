#include "gui/model/matrix.h"

#include <numeric>

namespace perfwrap::gui {

std::span<const int> Matrix::line(int index) const {
  const std::span<const int> rest = std::span(processes).subspan(index * group);
  return rest.first(std::min<size_t>(group, rest.size()));
}

std::string Matrix::line_name(const Run& run, int index) const {
  const std::span<const int> ranks = line(index);
  return run.name_of_process(ranks.front()) +
         (ranks.size() > 1 ? " to " + run.name_of_process(ranks.back()) : "");
}

std::pair<int, double> Matrix::strongest_sender(Measure measure) const {
  std::vector<double> sums(lines);
  for (int receiver = 0; receiver < lines; ++receiver) {
    for (int sender = 0; sender < lines; ++sender) sums[sender] += at(sender, receiver)[measure];
  }
  const auto best = std::ranges::max_element(sums);
  return {best - sums.begin(), *best / std::accumulate(sums.begin(), sums.end(), 0.0)};
}

Matrix make_matrix(const Run& run, int most_lines, const Stop& stop) {
  // In the order of their workers, which keeps the ranks of each world together.
  std::vector<std::pair<int, int>> ranks;
  for (int process = 0; process < std::ssize(run.processes); ++process) {
    const int thread = run.caller_in(process);
    if (run.processes[process].rank && thread != kNone)
      ranks.emplace_back(run.threads[thread].worker, process);
  }
  std::ranges::sort(ranks);
  const auto count = static_cast<int>(ranks.size());
  Matrix matrix;
  matrix.group = std::max((count + most_lines - 1) / most_lines, 1);
  matrix.lines = (count + matrix.group - 1) / matrix.group;
  matrix.cells.resize(static_cast<size_t>(matrix.lines) * matrix.lines);
  std::map<int64_t, int> line_of;
  for (const auto& [worker, process] : ranks) {
    line_of[process] = static_cast<int>(matrix.processes.size()) / matrix.group;
    matrix.processes.push_back(process);
  }
  for (db::Statement row = run.database.prepare(
           "SELECT waited_s, bytes, messages, sender_process, receiver_process FROM mpi_matrix");
       row.step();) {
    stop.check();
    const auto sender = line_of.find(row.integer(3));
    const auto receiver = line_of.find(row.integer(4));
    if (sender == line_of.end() || receiver == line_of.end()) continue;
    Matrix::Cell& cell = matrix.cells[sender->second * matrix.lines + receiver->second];
    for (int measure = 0; measure < Matrix::kMeasures; ++measure) {
      cell[measure] += std::clamp(row.real(measure), 0.0, 1e18);
      matrix.most[measure] = std::max(matrix.most[measure], cell[measure]);
    }
  }
  return matrix;
}

}  // namespace perfwrap::gui
