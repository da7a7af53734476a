#include "analyzer/mpi/call_kind.h"

#include <algorithm>

#include "base/text.h"

namespace perfwrap::model {
namespace {

using mpi::Shape;

CallKind kind_of(const mpi::Function& function) {
  const std::string_view name = function.name;
  if (name.starts_with("MPI_File_")) return CallKind::File;
  if (function.shape == Shape::Init) return CallKind::Start;
  if (name == "MPI_Finalize" || function.shape == Shape::Abort) return CallKind::End;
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
  return {
      kind_of(*found), found,
      is_listed(" MPI_Barrier MPI_Allreduce MPI_Allgather MPI_Allgatherv MPI_Alltoall ", function),
      found->shape == Shape::Scatter || contains(function, "cast"),
      is_listed(" MPI_Ssend MPI_Issend ", function)};
}

}  // namespace perfwrap::model
