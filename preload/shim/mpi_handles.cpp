#include "preload/shim/mpi_handles.h"

#include <sched.h>

#include <algorithm>

#include "preload/shim/mpi_recorder.h"
#include "preload/shim/mpi_requests.h"

namespace perfwrap::shim {

std::atomic<uint64_t> handle_generation{1};

namespace {

// Guards the list. It is held for a search alone, never across a call into MPI.
class ListLock {
 public:
  ListLock() {
    while (held_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  ListLock(const ListLock&) = delete;
  ListLock& operator=(const ListLock&) = delete;
  ~ListLock() { held_.store(false, std::memory_order_release); }

 private:
  static inline std::atomic<bool> held_;
};

std::array<Communicator, 4096> list;
uint32_t list_size;
uint32_t last_id;

Communicator* find_listed(Word handle) {
  for (uint32_t i = 0; i < list_size; ++i) {
    if (list[i].handle == handle) return &list[i];
  }
  return nullptr;
}

// With MPI sessions there may be no world, and naming it would abort.
bool has_world() {
  int initialized = 0;
  int finalized = 1;
  return query<"PMPI_Initialized">(&initialized) && initialized != 0 &&
         query<"PMPI_Finalized">(&finalized) && finalized == 0;
}

// Groups of two sessions must not be mixed, so this is 0 unless there has been just one.
std::atomic<Word> only_session;
std::atomic<bool> has_had_session;

// The caller frees it.
bool get_world_group(Word& group) {
  if (has_world()) return query<"PMPI_Comm_group">(abi.world, &group);
  const Word session = only_session;
  return session != 0 && query<"PMPI_Group_from_session_pset">(session, "mpi://WORLD", &group);
}

void count_neighbours(Communicator& comm) {
  constexpr int kDistributedGraph = 3;  // in both ABIs
  int topology = 0;
  if (comm.inter || !query<"PMPI_Topo_test">(comm.handle, &topology)) return;
  int count = 0;
  if (topology == abi.cartesian && query<"PMPI_Cartdim_get">(comm.handle, &count)) {
    comm.sources = comm.destinations = 2 * count;
  } else if (topology == abi.graph) {
    query<"PMPI_Graph_neighbors_count">(comm.handle, comm.rank, &count);
    comm.sources = comm.destinations = count;
  } else if (topology == kDistributedGraph) {
    query<"PMPI_Dist_graph_neighbors_count">(comm.handle, &comm.sources, &comm.destinations,
                                             &count);
  }
}

// Records the world rank behind each peer, as runs with a constant stride. -1 is of another world.
void record_members(const Communicator& comm, Recorder& recorder) {
  if (comm.handle == abi.world) {
    recorder.members(comm, 0, 1, comm.peers);
    return;
  }
  Word group = 0;
  Word world = 0;
  if (!get_world_group(world)) return;
  if (comm.inter ? query<"PMPI_Comm_remote_group">(comm.handle, &group)
                 : query<"PMPI_Comm_group">(comm.handle, &group)) {
    constexpr int kBatch = 128;
    std::array<int, kBatch> ranks{};
    std::array<int, kBatch> translated{};
    int first = 0;
    int stride = 0;
    int count = 0;
    for (int done = 0; done < comm.peers; done += kBatch) {
      const int batch = std::min(kBatch, comm.peers - done);
      for (int i = 0; i < batch; ++i) ranks[i] = done + i;
      query<"PMPI_Group_translate_ranks">(group, batch, ranks.data(), world, translated.data());
      for (int i = 0; i < batch; ++i) {
        const int rank = std::max(translated[i], -1);
        if (count == 1) stride = rank - first;
        if (count > 1 && rank != first + stride * count) {
          recorder.members(comm, first, stride, count);
          count = 0;
        }
        if (count++ == 0) first = rank;
      }
    }
    recorder.members(comm, first, stride, count);
    query<"PMPI_Group_free">(&group);
  }
  query<"PMPI_Group_free">(&world);
}

}  // namespace

Communicator describe_communicator(Word handle) {
  Communicator comm{};
  comm.handle = handle;
  int inter = 0;
  query<"PMPI_Comm_rank">(handle, &comm.rank);
  query<"PMPI_Comm_size">(handle, &comm.size);
  query<"PMPI_Comm_test_inter">(handle, &inter);
  comm.inter = inter != 0;
  comm.peers = comm.size;
  if (comm.inter) query<"PMPI_Comm_remote_size">(handle, &comm.peers);
  count_neighbours(comm);
  return comm;
}

void forget_communicator(Word handle) {
  const ListLock lock;
  if (Communicator* comm = find_listed(handle)) comm->handle = 0;
  handle_generation.fetch_add(1, std::memory_order_release);
}

void note_session(Word session) {
  only_session = has_had_session.exchange(true) ? 0 : session;
}

void describe_world(Recorder& recorder) {
  if (abi.family == Family::Unknown) return;
  if (!has_world()) {
    Word group = 0;
    int rank = 0;
    int size = 0;
    if (!get_world_group(group)) return;
    if (query<"PMPI_Group_rank">(group, &rank) && query<"PMPI_Group_size">(group, &size)) {
      recorder.header().world_rank.set(rank);
      recorder.header().world_size.set(size);
    }
    query<"PMPI_Group_free">(&group);
    return;
  }
  const Communicator& world = recorder.communicator(abi.world);
  recorder.header().world_rank.set(world.rank);
  recorder.header().world_size.set(world.size);
  constexpr int kThreadMultiple = 3;  // in both families
  int level = kThreadMultiple;
  query<"PMPI_Query_thread">(&level);
  requests->set_serialized(level < kThreadMultiple);
}

void HandleCache::load_type(Entry<uint64_t>& entry, Word handle) {
  const uint64_t generation = handle_generation.load(std::memory_order_acquire);
  int64_t size = 0;
  query<"PMPI_Type_size_x">(handle, &size);
  entry = {handle, generation, static_cast<uint64_t>(std::max<int64_t>(size, 0))};
}

Communicator& HandleCache::load_communicator(Entry<Communicator*>& entry, Word handle,
                                             Recorder& recorder) {
  const uint64_t generation = handle_generation.load(std::memory_order_acquire);
  Communicator* comm = nullptr;
  {
    const ListLock lock;
    comm = find_listed(handle);
  }
  if (comm == nullptr) {
    unlisted_ = describe_communicator(handle);
    bool added = false;
    {
      const ListLock lock;
      comm = find_listed(handle);  // another thread may have been faster
      if (comm == nullptr) {
        comm = find_listed(0);
        if (comm == nullptr && list_size < list.size()) comm = &list[list_size++];
        if (comm == nullptr) return unlisted_;
        *comm = unlisted_;
        comm->id = ++last_id;
        added = true;
      }
    }
    if (added) record_members(*comm, recorder);
  }
  entry = {handle, generation, comm};
  return *comm;
}

}  // namespace perfwrap::shim
