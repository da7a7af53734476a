#include "report/write/detailed_ranks.h"

namespace perfwrap::db {
namespace {

constexpr size_t kTypicalRanks = 128, kOutliersAtEachEnd = 8;

struct RankFigures {
  ProcessId process;
  int64_t work_ns = 0, mpi_ns = 0, queue_ns = 0, memory_bytes = 0, end_ns = 0;
};

// The calls are stored before the roles are known. Ranks of one role run the same command, and call
// MPI from the same places.
std::map<std::string, std::vector<RankFigures>> ranks_by_kind(const Recording& recording) {
  std::map<int, std::set<int64_t>> sites_of;
  for (const MpiStream& stream : recording.streams) {
    std::set<int64_t>& own = sites_of[recording.threads[stream.thread].process];
    for (const auto& [number, call] : stream.sites) own.insert(call.site.offset);
  }
  std::map<std::string, std::vector<RankFigures>> kinds;
  for (const auto& [index, sites] : sites_of) {
    const Process& process = recording.processes[index];
    std::string kind = command_shape(process.program());
    for (const int64_t offset : sites) kind += " " + std::to_string(offset);
    RankFigures rank{.process = index, .memory_bytes = process.totals.peak_memory_bytes};
    for (const ThreadId id : process.threads) {
      const Thread& thread = recording.threads[id];
      rank.work_ns += thread.totals().cpu_ns - thread.totals().mpi_ns + thread.off_cpu_in_mpi_ns;
      rank.mpi_ns += thread.totals().mpi_ns;
      rank.queue_ns += thread.totals().queue_ns;
      rank.end_ns = std::max(rank.end_ns, thread.end_ns());
    }
    kinds[kind].push_back(rank);
  }
  return kinds;
}

}  // namespace

std::vector<uint8_t> choose_brief_threads(const Recording& recording) {
  if (recording.streams.size() <= kMostRanksInDetail) return {};
  auto kinds = ranks_by_kind(recording);
  size_t all = 0;
  for (const auto& [kind, ranks] : kinds) all += ranks.size();
  if (all <= kMostRanksInDetail) return {};
  std::vector<uint8_t> is_brief(recording.threads.size());
  const auto mark = [&](const RankFigures& rank, uint8_t value) {
    for (const ThreadId thread : recording.processes[rank.process].threads)
      is_brief[thread] = value;
  };
  for (auto& [kind, ranks] : kinds) {
    for (const RankFigures& rank : ranks) mark(rank, 1);
    const size_t typical = kTypicalRanks * ranks.size() / all + 1;
    for (const auto figure :
         {&RankFigures::end_ns, &RankFigures::memory_bytes, &RankFigures::queue_ns,
          &RankFigures::mpi_ns, &RankFigures::work_ns}) {
      std::ranges::stable_sort(ranks, {}, figure);
      for (size_t at = 0; at < std::min(kOutliersAtEachEnd, typical); ++at) {
        mark(ranks[at], 0);
        mark(ranks[ranks.size() - 1 - at], 0);
      }
    }
    for (size_t at = 0; at < typical; ++at)
      mark(ranks[(2 * at + 1) * ranks.size() / (2 * typical)], 0);
  }
  return is_brief;
}

}  // namespace perfwrap::db
