#include "report/export/otf2/calls.h"

#include <algorithm>
#include <deque>
#include <memory>

#include "analyzer/mpi/call_kind.h"
#include "base/text.h"

namespace perfwrap::render::otf2 {
namespace {

using model::CallKind;
using mpi::Event;
using mpi::EventKind;

// A request that is freed, or that another thread completes, would wait for ever.
constexpr size_t kMostOpenRequests = 1 << 14;

struct Operation {
  std::string_view name;
  OTF2_CollectiveOp code;
  OTF2_RegionRole role;
};
constexpr OTF2_RegionRole kToAll = OTF2_REGION_ROLE_COLL_ALL2ALL,
                          kToRoot = OTF2_REGION_ROLE_COLL_ALL2ONE,
                          kFromRoot = OTF2_REGION_ROLE_COLL_ONE2ALL,
                          kOther = OTF2_REGION_ROLE_COLL_OTHER;
constexpr std::array<Operation, 17> kOperations = {{
    {"barrier", OTF2_COLLECTIVE_OP_BARRIER, OTF2_REGION_ROLE_BARRIER},
    {"bcast", OTF2_COLLECTIVE_OP_BCAST, kFromRoot},
    {"scatter", OTF2_COLLECTIVE_OP_SCATTER, kFromRoot},
    {"scatterv", OTF2_COLLECTIVE_OP_SCATTERV, kFromRoot},
    {"gather", OTF2_COLLECTIVE_OP_GATHER, kToRoot},
    {"gatherv", OTF2_COLLECTIVE_OP_GATHERV, kToRoot},
    {"reduce", OTF2_COLLECTIVE_OP_REDUCE, kToRoot},
    {"allgather", OTF2_COLLECTIVE_OP_ALLGATHER, kToAll},
    {"allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV, kToAll},
    {"alltoall", OTF2_COLLECTIVE_OP_ALLTOALL, kToAll},
    {"alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV, kToAll},
    {"alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW, kToAll},
    {"allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE, kToAll},
    {"reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER, kToAll},
    {"reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK, kToAll},
    {"scan", OTF2_COLLECTIVE_OP_SCAN, kOther},
    {"exscan", OTF2_COLLECTIVE_OP_EXSCAN, kOther},
}};

struct Function {
  CallKind kind = CallKind::Opaque;
  OTF2_RegionRef region = 0;
  const Operation* operation = nullptr;  // of a collective that OTF2 knows
  bool is_synchronous = false;
};

Function function_named(const std::string& name, Definitions& definitions) {
  Function function{model::traits_of(name).kind};
  function.is_synchronous = name == "MPI_Issend";
  const std::string lower = lower_case(name);
  const std::string lead = function.kind == CallKind::StartCollective ? "mpi_i" : "mpi_";
  for (const Operation& each : kOperations) {
    if (lower == lead + std::string(each.name)) function.operation = &each;
  }
  OTF2_RegionRole role = OTF2_REGION_ROLE_FUNCTION;
  if (function.kind <= CallKind::Complete) role = OTF2_REGION_ROLE_POINT2POINT;
  if (function.kind == CallKind::File) role = OTF2_REGION_ROLE_FILE_IO;
  if (function.operation != nullptr) role = function.operation->role;
  function.region = definitions.region({name, role, OTF2_PARADIGM_MPI});
  return function;
}

struct Collective {
  OTF2_CollectiveOp code;
  OTF2_CommRef comm;
  uint32_t root;
  uint64_t sent, received;
};

// Only the rank's own share is recorded. What it received follows from that, unless sizes vary.
Collective collective_of(const Operation& operation, const Communicator& comm, const Event& event) {
  const bool has_root =
      (operation.role == kFromRoot || operation.role == kToRoot) && event.peer >= 0;
  const bool is_root = has_root && event.peer == comm.own_rank;
  const uint64_t bytes = event.bytes();
  const auto size = static_cast<uint64_t>(comm.size);
  const std::string_view name = operation.name;
  uint64_t received = name.ends_with("gather")         ? bytes * size
                      : name == "reduce_scatter_block" ? bytes / size
                                                       : bytes;
  if (operation.role == kFromRoot
          ? is_root
          : name.ends_with('v') || name.ends_with('w') || name == "reduce_scatter" ||
                (operation.role == kToRoot && !is_root))
    received = 0;
  return {operation.code, comm.id,
          has_root ? static_cast<uint32_t>(event.peer) : OTF2_UNDEFINED_UINT32,
          operation.role == kFromRoot && !is_root ? 0 : bytes, received};
}

class CallWriter {
 public:
  CallWriter(int64_t process, Definitions& definitions, Location& location, Omissions& omissions)
      : process_(process), definitions_(definitions), location_(location), omissions_(omissions) {}

  void write(db::CallEvents events) {
    std::map<uint32_t, Function> functions;  // by site
    for (; !events.done(); events.next()) {
      const Event& event = events.event();
      if (event.kind() == EventKind::Fold) write_fold(events);
      const db::CallEvents::Site* site = events.site();
      if (site == nullptr) continue;
      const auto [function, is_new] = functions.try_emplace(event.site());
      if (is_new) function->second = function_named(site->function, definitions_);
      if (event.kind() != EventKind::Call) {
        parts_.push_back({event, &function->second});
        continue;
      }
      start_ns_ = events.start_ns();
      end_ns_ = events.end_ns();
      location_.enter(function->second.region, start_ns_);
      if (site->decoded) write_messages({event, &function->second});
      location_.leave(function->second.region, end_ns_);
      parts_.clear();
    }
    parts_.clear();
  }

 private:
  struct Part {
    Event event;
    const Function* function;
  };
  struct Request {
    Event event;
    uint64_t id;
  };

  OTF2_EvtWriter* out() { return location_.writer(); }

  void write_fold(const db::CallEvents& events) {
    const OTF2_RegionRef region =
        definitions_.region({"short MPI calls", OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_MPI});
    check(OTF2_AttributeList_AddUint64(attributes_.get(), Definitions::kFoldedCalls,
                                       events.event().bytes()));
    location_.enter(region, events.start_ns(), attributes_.get());
    location_.leave(region, events.end_ns());
    if (events.event().is_polls()) return;
    omissions_.folded += static_cast<int64_t>(events.event().bytes());
    // Their ends may have been folded.
    for (auto* open : {&sends_, &receives_, &collectives_}) open->clear();
    parts_.clear();
  }

  // All that starts with the call, and then all that ends with it.
  void write_messages(Part call) {
    const CallKind kind = call.function->kind;
    if (call.event.comm() != 0 && (kind == CallKind::Probe || kind == CallKind::Poll))
      probed_comm_ = call.event.comm();
    for (const Part& part : parts_) {
      if (part.event.kind() == EventKind::Sent) start_send(part);
    }
    if (kind == CallKind::Send || kind == CallKind::Exchange) send(call.event);
    if (kind == CallKind::StartSend) start_send(call);
    if (kind == CallKind::StartReceive && call.event.peer != mpi::kNoPeer &&
        communicator(call.event) != nullptr)
      check(OTF2_EvtWriter_MpiIrecvRequest(out(), nullptr, location_.at(start_ns_),
                                           keep(receives_, call.event)));
    if (call.function->operation != nullptr) collective(call);
    if (kind == CallKind::Receive) receive(call);
    for (const Part& part : parts_) {
      if (part.event.kind() == EventKind::Received && part.function->kind != CallKind::File)
        receive(part);
      if (part.event.kind() == EventKind::Finished) finish(part);
    }
  }

  // MPI_Mrecv names none: it is the one last probed.
  const Communicator* communicator(const Event& event) {
    return definitions_.communicator(process_, event.comm() != 0 ? event.comm() : probed_comm_);
  }

  const Communicator* communicator_of_message(const Event& event) {
    if (event.peer < 0) return nullptr;
    const Communicator* comm = communicator(event);
    if (comm != nullptr && event.peer < comm->size) return comm;
    ++omissions_.without_communicator;
    return nullptr;
  }

  uint64_t keep(std::deque<Request>& open, const Event& event) {
    if (open.size() == kMostOpenRequests) open.pop_front();
    return open.emplace_back(Request{event, next_request_++}).id;
  }

  // The oldest that can be the one which `end` completes.
  static std::optional<Request> take(std::deque<Request>& open, const Event& end) {
    const auto found = std::ranges::find_if(open, [&](const Request& each) {
      const Event& start = each.event;
      return start.site() == end.site() &&
             (start.comm() == 0 ||
              (start.comm() == end.comm() && (start.peer < 0 || start.peer == end.peer) &&
               (start.tag < 0 || start.tag == end.tag)));
    });
    if (found == open.end()) return std::nullopt;
    const Request request = *found;
    open.erase(found);
    return request;
  }

  void send(const Event& event) {
    if (const Communicator* comm = communicator_of_message(event)) {
      check(OTF2_EvtWriter_MpiSend(out(), nullptr, location_.at(start_ns_), event.peer, comm->id,
                                   event.tag, event.bytes()));
    }
  }

  void start_send(const Part& part) {
    const Event& event = part.event;
    // The end of a small send is not recorded, so it ends at once.
    const bool has_end = event.bytes() >= mpi::kLeastAwaitedBytes || part.function->is_synchronous;
    const Communicator* comm = event.comm() != 0 ? communicator_of_message(event) : nullptr;
    if (comm == nullptr) return;
    const uint64_t id = has_end ? keep(sends_, event) : next_request_++;
    const OTF2_TimeStamp time = location_.at(start_ns_);
    check(OTF2_EvtWriter_MpiIsend(out(), nullptr, time, event.peer, comm->id, event.tag,
                                  event.bytes(), id));
    if (!has_end) check(OTF2_EvtWriter_MpiIsendComplete(out(), nullptr, time, id));
  }

  void receive(const Part& part) {
    const Event& event = part.event;
    const Communicator* comm = communicator_of_message(event);
    if (comm == nullptr) return;
    const OTF2_TimeStamp time = location_.at(end_ns_);
    const auto request =
        part.function->kind == CallKind::StartReceive ? take(receives_, event) : std::nullopt;
    check(request ? OTF2_EvtWriter_MpiIrecv(out(), nullptr, time, event.peer, comm->id, event.tag,
                                            event.bytes(), request->id)
                  : OTF2_EvtWriter_MpiRecv(out(), nullptr, time, event.peer, comm->id, event.tag,
                                           event.bytes()));
  }

  void collective(const Part& call) {
    const Communicator* comm = call.event.comm() != 0 ? communicator(call.event) : nullptr;
    if (comm == nullptr) {
      ++omissions_.without_communicator;
    } else if (call.function->kind == CallKind::StartCollective) {
      check(OTF2_EvtWriter_NonBlockingCollectiveRequest(out(), nullptr, location_.at(start_ns_),
                                                        keep(collectives_, call.event)));
    } else {
      const Collective done = collective_of(*call.function->operation, *comm, call.event);
      check(OTF2_EvtWriter_MpiCollectiveBegin(out(), nullptr, location_.at(start_ns_)));
      check(OTF2_EvtWriter_MpiCollectiveEnd(out(), nullptr, location_.at(end_ns_), done.code,
                                            done.comm, done.root, done.sent, done.received));
    }
  }

  void finish(const Part& part) {
    const Operation* operation = part.function->operation;
    const auto request = take(operation != nullptr ? collectives_ : sends_, part.event);
    if (!request) return;
    const OTF2_TimeStamp time = location_.at(end_ns_);
    if (operation == nullptr)
      return check(OTF2_EvtWriter_MpiIsendComplete(out(), nullptr, time, request->id));
    const Collective done =
        collective_of(*operation, *communicator(request->event), request->event);
    check(OTF2_EvtWriter_NonBlockingCollectiveComplete(out(), nullptr, time, done.code, done.comm,
                                                       done.root, done.sent, done.received,
                                                       request->id));
  }

  int64_t process_;
  Definitions& definitions_;
  Location& location_;
  Omissions& omissions_;
  std::unique_ptr<OTF2_AttributeList, OTF2_ErrorCode (*)(OTF2_AttributeList*)> attributes_{
      OTF2_AttributeList_New(), OTF2_AttributeList_Delete};
  std::vector<Part> parts_;  // of the next call
  int64_t start_ns_ = 0, end_ns_ = 0;
  uint32_t probed_comm_ = 0;
  uint64_t next_request_ = 1;
  std::deque<Request> sends_, receives_, collectives_;
};

}  // namespace

void write_calls(const db::Trace& trace, int64_t process, const db::Trace::Thread& thread,
                 Definitions& definitions, Location& location, Omissions& omissions) {
  CallWriter writer(process, definitions, location, omissions);
  for (const int64_t stream : thread.streams) {
    writer.write(trace.events_of(stream));
    if (const auto call = trace.unfinished_call(stream)) {
      const OTF2_RegionRef region = function_named(call->name, definitions).region;
      location.enter(region, call->start_ns);
      location.leave(region, thread.end_ns);
    }
  }
}

}  // namespace perfwrap::render::otf2
