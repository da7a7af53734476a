#include "analyzer/mpi/errand.h"

namespace perfwrap::model {
namespace {

// Both sides go through the recording with these, one to write and one to read.
template <class Whole, class Pass>
void pass_outlines(Whole& recording, Pass pass) {
  pass(recording.wall_ns);
  for (auto& agent : recording.agents) pass(agent.clock, agent.holder);
  for (auto& process : recording.processes) pass(process.agent);
  for (auto& thread : recording.threads) pass(thread.process, thread.mpi_calls);
  for (auto& stream : recording.streams) pass(stream.thread, stream.size, stream.blocks.has_folds);
}

template <class Whole, class Pass>
void pass_stream(Whole& recording, StreamId index, Pass pass) {
  auto& stream = recording.streams[index];
  auto& thread = recording.threads[stream.thread];
  auto& process = recording.processes[thread.process];
  pass(stream.description, stream.id_in_file, stream.sites, stream.blocks.moves,
       recording.agents[process.agent].source, thread.waits.events);
}

void put_life(std::string& out, const Thread& thread) {
  put(out, std::vector{thread.samples.front(), thread.samples.back()});
}

}  // namespace

void send_errand(const Errand& errand, const Recording& recording,
                 const Communicators& communicators) {
  Crew* crew = recording.crew;
  if (crew == nullptr || !crew->leads()) return;
  std::string for_all = packed(errand, recording.agents.size(), recording.processes.size(),
                               recording.threads.size(), recording.streams.size());
  pass_outlines(recording, [&](const auto&... values) { put(for_all, values...); });
  crew->broadcast(for_all);

  std::vector<std::vector<ProcessId>> held(crew->size());
  for (ProcessId process = 0; process < count_of(recording.processes); ++process)
    held[recording.holder_of(process)].push_back(process);
  Strings for_each(crew->size());
  for (int member = 1; member < crew->size(); ++member)
    communicators.put_those_of(held[member], for_each[member]);
  for (StreamId index = 0; index < count_of(recording.streams); ++index) {
    const Thread& thread = recording.threads[recording.streams[index].thread];
    if (recording.holds(thread.process)) continue;
    std::string& out = for_each[recording.holder_of(thread.process)];
    const ThreadId main = recording.processes[thread.process].threads[0];
    put(out, index, main);
    pass_stream(recording, index, [&](const auto&... values) { put(out, values...); });
    put_life(out, thread);
    put_life(out, recording.threads[main]);
  }
  crew->exchange(for_each);
}

Briefing::Briefing(Crew& crew, ingest::CallShelf& shelf) {
  const std::string for_all = crew.broadcast("");
  WireReader in(for_all);
  const auto read = [&](auto&... values) { in.read(values...); };
  in.read(errand);
  recording.crew = &crew;
  recording.agents.resize(in.take<size_t>());
  recording.processes.resize(in.take<size_t>());
  recording.threads.resize(in.take<size_t>());
  recording.streams.resize(in.take<size_t>());
  pass_outlines(recording, read);

  const std::string own = crew.exchange(Strings(crew.size()))[0];
  in = WireReader(own);
  communicators.emplace(recording.processes.size(), in);
  while (in.has_more()) {
    const auto index = in.take<StreamId>();
    const auto main = in.take<ThreadId>();
    MpiStream& stream = recording.streams[index];
    Thread& thread = recording.threads[stream.thread];
    thread.waits.events.clear();  // a thread may have several streams
    pass_stream(recording, index, read);
    thread.samples = in.take<decltype(thread.samples)>();
    recording.threads[main].samples = in.take<decltype(thread.samples)>();
    recording.processes[thread.process].threads = {main};
    stream.blocks.log = shelf.calls_of(recording.agent_of(stream.thread).source, stream);
  }
}

}  // namespace perfwrap::model
