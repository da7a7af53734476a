#include "analyzer/mpi/call_kind.h"

#include <algorithm>

#include "base/text.h"

namespace perfwrap::model {
namespace {

using mpi::Shape;

CallKind kind_of(const mpi::Function& function) {
  const std::string_view name = function.name;
  if (name.starts_with("MPI_File_")) return CallKind::File;
  if (function.shape == Shape::Init || function.shape == Shape::StartSession)
    return CallKind::Start;
  if (name == "MPI_Finalize" || function.shape == Shape::EndSession ||
      function.shape == Shape::Abort)
    return CallKind::End;
  if (function.has('P') || function.shape == Shape::Start) return CallKind::Local;
  if (function.collective())
    return function.has('r') ? CallKind::StartCollective : CallKind::Collective;
  if (name.starts_with("MPI_Test") || (name.starts_with("MPI_I") && name.ends_with("probe")))
    return CallKind::Poll;
  if (name.ends_with("robe")) return CallKind::Probe;
  if (name.starts_with("MPI_Wait")) return CallKind::Complete;
  switch (function.shape) {
    case Shape::Send:
      return !function.has('g')  ? CallKind::Local
             : function.has('r') ? CallKind::StartSend
                                 : CallKind::Send;
    case Shape::Receive:
      return function.has('r') ? CallKind::StartReceive : CallKind::Receive;
    case Shape::Exchange:
      return CallKind::Exchange;
    default:
      return CallKind::Opaque;
  }
}

}  // namespace

CallTraits traits_of(std::string_view function) {
  const auto* found = std::ranges::find(mpi::kFunctions, function, &mpi::Function::name);
  if (found == mpi::kFunctions.end()) return {};
  const bool from_root = found->shape == Shape::Scatter || contains(function, "cast");
  return {
      kind_of(*found),
      found,
      is_listed(" MPI_Barrier MPI_Allreduce MPI_Allgather MPI_Allgatherv MPI_Alltoall ", function),
      from_root,
      is_listed(" MPI_Ssend MPI_Issend ", function),
      from_root                                ? WaitPattern::LateBroadcast
      : found->has('p')                        ? WaitPattern::EarlyReduce
      : contains(function, "arrier")           ? WaitPattern::AtBarrier
      : lower_case(function).ends_with("scan") ? WaitPattern::EarlyScan
                                               : WaitPattern::AtNToN};
}

}  // namespace perfwrap::model
