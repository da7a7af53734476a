#include "analyzer/model/efficiency.h"
#include "analyzer/model/lateness.h"
#include "analyzer/model/mpi/last_calls.h"
#include "analyzer/model/mpi/worlds.h"
#include "analyzer/store/write.h"
#include "common/clock.h"

namespace perfwrap::store {
namespace {

void write_mpi_waits(const Database& database, const model::Model& model) {
  const Recording& recording = model.recording;
  Statement waits = database.inserter("mpi_waits");
  for (const auto& [process, rank] : model.mpi.ranks) {
    const model::MpiTime& time = rank.total;
    waits.insert(process, recording.processes[process].rank, time.waiting_s, time.transfer_s,
                 time.unsplit_s, time.setup_s, time.file_s, rank.caused_s);
  }
  Statement matrix = database.inserter("mpi_matrix");
  for (const auto& [pair, link] : model.mpi.links) {
    matrix.insert(recording.processes[pair.first].rank, recording.processes[pair.second].rank,
                  pair.first, pair.second, link.messages, link.bytes, link.waited_s);
  }
  Statement clocks = database.inserter("clocks");
  for (int index = 0; index < count_of(recording.agents); ++index) {
    const Agent::Clock& clock = recording.agents[index].clock;
    if (clock.reference == index) continue;
    clocks.insert(recording.agents[index].node, recording.agents[clock.reference].node,
                  clock.offset_ns, clock.drift * 1e6, clock.error_ns);
  }
}

void write_last_calls(const Database& database, const model::Model& model) {
  Statement rows = database.inserter("last_calls");
  for (const model::LastCall& call : model::find_last_calls(model)) {
    std::vector<int> ranks;
    ranks.reserve(call.missing.size());
    for (const int process : call.missing)
      ranks.push_back(model.recording.processes[process].rank.value_or(-1));
    std::sort(ranks.begin(), ranks.end());
    Strings missing;
    for (const int rank : ranks) missing.push_back(std::to_string(rank));
    const std::string function = call.site != nullptr ? call.site->site.function : "";
    // One that hangs in MPI_Init has only the number that its launcher gave it.
    const Process& process = model.recording.processes[call.process];
    const auto rank =
        process.rank ? *process.rank : parse_integer(model::given_rank(process).value_or(""));
    rows.insert(call.process, rank, call.inside, unless_empty(function), unless_empty(call.place),
                to_seconds(std::max<int64_t>(call.until_ns - call.since_ns, 0)),
                "[" + join(missing, ",") + "]", unless_empty(call.doing));
  }
}

void write_teams(const Database& database, const model::Model& model) {
  const model::Team* main = model.delays.main_team();
  if (main == nullptr) return;
  Statement figures = database.inserter("efficiency");
  int position = 0;
  const auto write = [&](const model::Team& team) {
    const auto efficiency = model::measure_efficiency(model, team);
    if (!efficiency) return;
    figures.insert(++position, team.members[0].name, team.members.size(), efficiency->span_s,
                   efficiency->load_balance, efficiency->communication,
                   efficiency->load_balance * efficiency->communication,
                   efficiency->cpu_availability);
  };
  write(*main);
  for (const model::Team& team : model.delays.teams) {
    if (&team != main) write(team);
  }
  Statement late = database.inserter("late_workers");
  position = 0;
  for (const model::Lateness& each : model::find_late_members(model, *main)) {
    late.insert(++position, each.member->name, each.member->caused_s, each.always, each.cause,
                unless_empty(each.reason));
  }
  constexpr std::array<const char*, model::kDelayCount> kCauses = {
      "peer", "feeder", "transfer", "storage", "memory", "gil", "start", "restart", "unexplained"};
  Statement delays = database.inserter("delays");
  for (size_t at = 0; at < model.delays.windows.size(); ++at) {
    for (size_t delay = 0; delay < model::kDelayCount; ++delay) {
      if (const double lost_s = model.delays.windows[at][delay].wall_s; lost_s > 0)
        delays.insert(at, kCauses[delay], lost_s);
    }
  }
}

}  // namespace

void write_waits(const Database& database, const model::Model& model) {
  write_mpi_waits(database, model);
  write_last_calls(database, model);
  write_teams(database, model);
}

}  // namespace perfwrap::store
