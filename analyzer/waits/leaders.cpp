#include "analyzer/waits/leaders.h"

#include "analyzer/mpi/worlds.h"

namespace perfwrap::model {
namespace {

std::set<std::pair<std::string, int64_t>> call_sites_of(const Recording& recording, int process) {
  std::set<std::pair<std::string, int64_t>> places;
  for (const MpiStream& stream : recording.streams) {
    if (recording.threads[stream.thread].process != process) continue;
    for (const auto& [number, call] : stream.sites)
      places.emplace(call.site.function, call.site.offset);
  }
  return places;
}

double total_of(const Measurements& model, int process, double MpiWindow::*part) {
  double total_s = 0;
  for (const MpiWindow& window : model.mpi.ranks.at(process).windows) total_s += window.*part;
  return total_s;
}

int find_hub(const Measurements& model, const std::vector<int>& ranks,
             std::map<int, std::set<int>>& partners) {
  const auto hub = std::ranges::find_if(ranks, [&](int rank) {
    return partners[rank].size() > 1 && partners[rank].size() + 1 == ranks.size();
  });
  const auto spokes =
      std::ranges::count_if(ranks, [&](int rank) { return partners[rank].size() == 1; });
  if (hub == ranks.end() || spokes + 1 != count_of(ranks)) return kNone;
  // The middle of a chain of three looks the same, but makes every call that an end does.
  const bool is_chain =
      spokes == 2 &&
      std::ranges::includes(call_sites_of(model.recording, *hub),
                            call_sites_of(model.recording, ranks[hub == ranks.begin() ? 1 : 0]));
  return is_chain ? kNone : *hub;
}

}  // namespace

std::set<int> find_leaders(const Measurements& model) {
  std::map<int, std::set<int>> partners;
  for (const auto& [pair, link] : model.mpi.links) {
    if (link.messages == 0) continue;
    partners[pair.first].insert(pair.second);
    partners[pair.second].insert(pair.first);
  }
  std::set<int> leaders;
  for (const World& world : find_worlds(model.recording)) {
    std::vector<int> ranks;
    double waiting_s = 0;
    double by_messages_s = 0;
    Weights leading_s;
    for (const auto& [rank, process] : world.processes) {
      if (!model.mpi.ranks.contains(process)) continue;
      ranks.push_back(process);
      waiting_s += model.mpi.ranks.at(process).total.waiting_s;
      by_messages_s += total_of(model, process, &MpiWindow::by_messages_s);
      leading_s[process] = total_of(model, process, &MpiWindow::leading_s);
    }
    if (ranks.size() < 2) continue;
    if (2 * by_messages_s >= waiting_s) {
      leaders.insert(find_hub(model, ranks, partners));
    } else if (2 * largest(leading_s).second * (count_of(ranks) - 1) > waiting_s) {
      leaders.insert(largest(leading_s).first);
    }
  }
  return leaders;
}

}  // namespace perfwrap::model
