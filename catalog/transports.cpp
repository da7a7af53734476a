#include "catalog/transports.h"

namespace perfwrap::catalog {
namespace {

// libfabric's provider for an adapter, and Open MPI's transport where that is not UCX.
struct Adapter {
  std::string_view device_start;
  const char *provider, *intels_provider, *mtl;
};
constexpr auto kAdapters = std::to_array<Adapter>({
    {"mlx", "verbs", "mlx", nullptr},
    {"hfi1", "psm2", "psm2", "psm2"},  // Omni-Path
    {"efa", "efa", "efa", "ofi"},
    {"rdmap", "efa", "efa", "ofi"},  // EFA's name under udev
    {"cxi", "cxi", "cxi", "ofi"},    // Slingshot
    {"irdma", "verbs", "psm3", nullptr},
    {"", "verbs", "verbs", nullptr},
});

bool ucx_can_use_rdma(std::string_view list) {
  const std::vector<std::string_view> items =
      split(list.substr(list.starts_with('^') ? 1 : 0), ',');
  const auto any = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(items, [&](std::string_view item) {
      return std::ranges::any_of(starts, [&](auto start) { return item.starts_with(start); });
    });
  };
  if (list.starts_with('^')) return !any({"ib"});
  return any({"all", "ib", "rc", "ud", "dc", "srd"}) || !any({"tcp"});
}

}  // namespace

Variables for_shared_memory(const Strings& settings, Mpi mpi, bool spans_nodes) {
  Variables wanted;
  const auto mend = [&](const char* name, const char* value) {
    if (find_setting(settings, name).value_or(value) != value) wanted[name] = value;
  };
  if (mpi == Mpi::OpenMpi &&
      !(find_setting(settings, "UCX_TLS") && find_setting(settings, "OMPI_MCA_pml") == "ucx")) {
    // Open MPI 5 still knows its shared memory by this name.
    wanted["OMPI_MCA_btl"] = spans_nodes ? "self,vader,tcp" : "self,vader";
    if (find_setting(settings, "OMPI_MCA_pml") != "ob1") wanted["OMPI_MCA_pml"] = "ob1";
    return wanted;
  }
  if (!contains(find_setting(settings, "UCX_TLS").value_or("sm"), "sm"))
    wanted["UCX_TLS"] = spans_nodes ? "all" : "self,sm";
  mend("MPIR_CVAR_NOLOCAL", "0");
  mend("I_MPI_FABRICS", "shm:ofi");
  return wanted;
}

Variables for_rdma(const Strings& settings, Mpi mpi, const spool::RdmaPort& port) {
  const Adapter& adapter = *std::ranges::find_if(
      kAdapters, [&](const Adapter& each) { return port.device.starts_with(each.device_start); });
  if (mpi == Mpi::OpenMpi && adapter.mtl != nullptr) {
    Variables wanted = {{"OMPI_MCA_pml", "cm"}, {"OMPI_MCA_mtl", adapter.mtl}};
    if (find_setting(settings, "FI_PROVIDER")) wanted["FI_PROVIDER"] = adapter.provider;
    return wanted;
  }
  Variables wanted = {
      {"UCX_TLS", "all"},
      {"UCX_NET_DEVICES", fmt::format("{}:{}", port.device, port.port)},
      {"FI_PROVIDER", mpi == Mpi::Intel ? adapter.intels_provider : adapter.provider}};
  std::erase_if(wanted, [&](const auto& each) {
    return !find_setting(settings, each.first) &&
           (mpi != Mpi::Intel || each.first != "FI_PROVIDER");
  });
  if (mpi == Mpi::OpenMpi) wanted["OMPI_MCA_pml"] = "ucx";
  return wanted;
}

std::vector<InterfaceChoice> rdma_bans(const Strings& settings, const Strings& interfaces) {
  const auto value = [&](const char* name) { return find_setting(settings, name).value_or(""); };
  std::vector<InterfaceChoice> bans;
  if (is_turned_on(value("NCCL_IB_DISABLE"))) bans.push_back({"NCCL_IB_DISABLE", "NCCL"});
  if (lower_case(value("NCCL_NET")) == "socket") bans.push_back({"NCCL_NET", "NCCL"});
  if (!ucx_can_use_rdma(value("UCX_TLS"))) bans.push_back({"UCX_TLS", "UCX"});
  if (is_listed(" tcp sockets udp ", lower_case(value("FI_PROVIDER"))))
    bans.push_back({"FI_PROVIDER", "libfabric"});
  const std::string devices = value("UCX_NET_DEVICES");
  const std::vector<std::string_view> named = split(devices, ',');
  const auto is_interface = [&](auto name) { return std::ranges::count(interfaces, name) > 0; };
  if (!named.empty() && std::ranges::all_of(named, is_interface))
    bans.push_back({"UCX_NET_DEVICES", "UCX"});
  return bans;
}

}  // namespace perfwrap::catalog
