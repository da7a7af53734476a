// The variables by which MPI libraries, UCX, NCCL and Gloo choose the way that messages take.
#pragma once

#include "catalog/libraries.h"
#include "schemas/finding.h"
#include "schemas/spool.h"

namespace perfwrap::catalog {

// What to set so that a rank with these settings uses shared memory, or the RDMA port.
Variables for_shared_memory(const Strings& settings, Mpi mpi, bool spans_nodes);
Variables for_rdma(const Strings& settings, Mpi mpi, const spool::RdmaPort& port);
// Open MPI's variables start so, and mpirun takes the rest of the name after --mca.
inline constexpr std::string_view kMcaPrefix = "OMPI_MCA_";

// What makes Gloo and NCCL use this network interface.
inline Variables for_interface(const std::string& name) {
  return {{"GLOO_SOCKET_IFNAME", name}, {"NCCL_SOCKET_IFNAME", name}};
}

struct InterfaceChoice {
  const char *variable, *user;
};
inline constexpr auto kInterfaceChoices = std::to_array<InterfaceChoice>({
    {"GLOO_SOCKET_IFNAME", "Gloo"},
    {"NCCL_SOCKET_IFNAME", "NCCL, whenever it cannot use RDMA,"},
    {"OMPI_MCA_btl_tcp_if_include", "Open MPI, whenever it uses TCP,"},
});

// Those of the settings that keep their library from RDMA.
std::vector<InterfaceChoice> rdma_bans(const Strings& settings, const Strings& interfaces);

}  // namespace perfwrap::catalog
