#include "analyzer/site/fabric.h"

#include <fmt/core.h>

#include "base/figures.h"
#include "catalog/system.h"
#include "catalog/transports.h"

namespace perfwrap::site {
namespace {

constexpr const char* kUnusable = "rdma-unusable";
// Libraries pin their own buffers, tens of MB for each rank, and then every message's.
constexpr int64_t kLeastLockableBytes = 512 << 20;

// Ordinary Ethernet cards are listed too, since their RDMA drivers load by default.
bool is_fabric(const spool::RdmaPort& port) {
  constexpr int64_t kSlowestRoceFabricMegabitsPerS = 25'000;
  return port.link_layer != "Ethernet" || catalog::is_software_rdma(port.device) ||
         (port.state.starts_with("ACTIVE") &&
          port.megabits_per_s >= kSlowestRoceFabricMegabitsPerS);
}

// One whose cable is in says most. Null if the node has no fabric.
const spool::RdmaPort* any_port(const Node& node) {
  const spool::RdmaPort* found = nullptr;
  for (const auto& [key, port] : node.ports) {
    if (is_fabric(port.description) &&
        (found == nullptr ||
         (found->physical_state != "LinkUp" && port.description.physical_state == "LinkUp")))
      found = &port.description;
  }
  return found;
}

Risk port_down(const spool::RdmaPort& port) {
  const char* cause = port.state == "INIT" ? "start the subnet manager"
                      : port.link_layer == "Ethernet"
                          ? "bring its network interface up, and check its cable"
                          : "check its cable and its switch";
  return {kUnusable,
          fmt::format("No port of the RDMA adapter is up: port {} of {} is {}.", port.port,
                      port.device, port.state),
          {fmt::format("Its physical state is {}.", port.physical_state)},
          administrator_fix(
              fmt::format("Ask an administrator to {}. Meanwhile, run on other nodes.", cause)),
          true};
}

Risk no_device_files(const Site& site, const spool::RdmaPort& port) {
  if (port.verbs_file.empty()) {
    return {
        kUnusable,
        fmt::format("{} is up, but the kernel offers programs no device for it.", port_text(port)),
        {"It has no entry in /sys/class/infiniband_verbs."},
        administrator_fix("Ask an administrator to load the module:", "modprobe ib_uverbs"),
        true};
  }
  return {kUnusable,
          fmt::format("{} is up, but the job cannot open /dev/infiniband/{}.", port_text(port),
                      port.verbs_file),
          {site.is_in_container() ? "The container was not given that device."
                                  : "It is missing, or not open to this user."},
          fix_at(site,
                 {.docker = option_fix("docker run", "--device=/dev/infiniband"),
                  .apptainer = option_fix("apptainer exec", "--bind /dev/infiniband"),
                  .kubernetes = administrator_fix(
                      "Ask for the adapter in the container's resources.limits, by the "
                      "name that your cluster's RDMA device plugin gives it."),
                  .determined = determined_fix(
                      "devices: [{host_path: /dev/infiniband/, container_path: /dev/infiniband/}]"),
                  .elsewhere =
                      site.is_in_container()
                          ? launch_fix("Bind /dev/infiniband into the container, as a device.")
                          : administrator_fix("Ask an administrator to make the files in "
                                              "/dev/infiniband readable and writable for you.")}),
          true};
}

Risk no_library(const Site& site, const spool::RdmaPort& port) {
  const std::string install = "apt-get install libibverbs1 ibverbs-providers librdmacm1";
  return {kUnusable,
          fmt::format("{} is up, but the job has no libibverbs to use it with.", port_text(port)),
          {"The loader's cache, the usual folders and LD_LIBRARY_PATH have no libibverbs.so.1."},
          site.is_in_container()
              ? launch_fix("Add rdma-core to the container's image. On Debian or Ubuntu:", install)
              : administrator_fix("Ask an administrator to install rdma-core. On Debian or Ubuntu:",
                                  install),
          true};
}

Risk little_locked_memory(const Site& site, const spool::RdmaPort& port) {
  const Fix under_slurm = launch_fix(
      "Slurm copies the login node's limit into the job. Put this in the batch script before the "
      "launcher. If it is refused, an administrator must set LimitMEMLOCK=infinity for slurmd, and "
      "PropagateResourceLimitsExcept=MEMLOCK:",
      "ulimit -l unlimited");
  return {
      kUnusable,
      fmt::format("The job may pin only {} of memory, which is too little for RDMA.",
                  bytes_text(static_cast<double>(site.process.program().lockable_bytes))),
      {fmt::format("That is its `ulimit -l`, and it lacks the capability IPC_LOCK. Libraries then "
                   "fail on {}, or fall back to TCP.",
                   port_text(port))},
      fix_at(site, {.slurm = under_slurm,
                    .docker = option_fix("docker run", "--ulimit memlock=-1 --cap-add=IPC_LOCK"),
                    .apptainer = site.process.setting(catalog::kSlurmJob) ? under_slurm : Fix(),
                    .kubernetes = launch_fix("Add this to the container's spec:",
                                             "securityContext: {capabilities: {add: [IPC_LOCK]}}"),
                    .determined = determined_fix("add_capabilities: [IPC_LOCK]"),
                    .elsewhere = launch_fix(
                        "Raise the limit before you start the job. If that is refused, an "
                        "administrator must set memlock in /etc/security/limits.conf:",
                        "ulimit -l unlimited")}),
      true};
}

// NCCL takes the starts of names, "=" for whole names and "^" for those to leave out. The others'
// lists read the same way. Nothing if the list may mean something else, such as a subnet.
std::optional<std::string> slow_choice(const Node& node, std::string_view list) {
  const bool leaves_out = list.starts_with('^');
  list.remove_prefix(leaves_out ? 1 : 0);
  const bool is_exact = list.starts_with('=');
  const std::vector<std::string_view> items = split(list.substr(is_exact ? 1 : 0), ',');
  std::optional<std::string> chosen;
  for (const auto& [name, interface] : node.interfaces) {
    const auto names = [&, own = std::string_view(name)](std::string_view item) {
      return is_exact ? own == trim(item) : own.starts_with(trim(item));
    };
    if (items.empty() || interface.is_up == 0 || std::ranges::any_of(items, names) == leaves_out)
      continue;
    if (is_fast_interface(node, name)) return std::nullopt;
    if (interface.kind == "ethernet" && !chosen) chosen = name;
  }
  return chosen;
}

// Points `variable`, which names an interface, at this one.
Fix interface_fix(const Site& site, const std::string& variable, const std::string& interface) {
  const bool is_determineds = variable.ends_with("_SOCKET_IFNAME");
  return fix_at(
      site, {.determined =
                 is_determineds ? determined_fix("dtrain_network_interface: " + interface) : Fix(),
             .elsewhere = launch_fix("Name the fabric's interface instead:",
                                     "export " + variable + "=" + shell_quote(interface))});
}

}  // namespace

const spool::RdmaPort* active_port(const Node& node) {
  const spool::RdmaPort* best = nullptr;
  for (const auto& [key, port] : node.ports) {
    if (port.description.state.starts_with("ACTIVE") && is_fabric(port.description) &&
        (best == nullptr || port.description.megabits_per_s > best->megabits_per_s))
      best = &port.description;
  }
  return best;
}

std::string port_text(const spool::RdmaPort& port) {
  return fmt::format("{} ({}, {:g} Gb/s)", port.device,
                     port.is_iwarp != 0              ? "iWARP"
                     : port.link_layer == "Ethernet" ? "RoCE"
                                                     : port.link_layer,
                     static_cast<double>(port.megabits_per_s) / 1000);
}

bool is_fast_interface(const Node& node, const std::string& name) {
  const auto found = node.interfaces.find(name);
  if (found == node.interfaces.end() || found->second.is_up == 0) return false;
  return found->second.kind == "infiniband" ||
         std::ranges::any_of(node.ports, [&](const auto& each) {
           const spool::RdmaPort& port = each.second.description;
           return port.state.starts_with("ACTIVE") && is_fabric(port) &&
                  std::ranges::count(port.interfaces, name) > 0;
         });
}

std::string fast_interface(const Node& node) {
  for (const auto& [name, interface] : node.interfaces) {
    if (is_fast_interface(node, name) && !interface.addresses.empty()) return name;
  }
  return "";
}

Risks rdma_risks(const Site& site) {
  const spool::RdmaPort* any = any_port(site.node);
  if (any == nullptr) return {};
  const spool::RdmaPort* port = active_port(site.node);
  if (port == nullptr) return {port_down(*any)};
  Risks risks;
  if (site.is_known && !site.process.has_open(catalog::kRdmaDevices)) {
    if (site.count_devices(catalog::kRdmaDevices) == 0)
      risks.push_back(no_device_files(site, *port));
    if (site.around.seen.has_verbs_library == 0) risks.push_back(no_library(site, *port));
  }
  const spool::Program& program = site.process.program();
  if (program.lockable_bytes >= 0 && program.lockable_bytes < kLeastLockableBytes &&
      !site.has_ipc_lock())
    risks.push_back(little_locked_memory(site, *port));
  return risks;
}

Risks transport_risks(const Site& site) {
  Risks risks;
  const auto add = [&](const char* variable, const std::string& effect, Fix fix) {
    risks.push_back({"slow-transport",
                     fmt::format("{}={} {}.", variable, site.setting(variable), effect),
                     {},
                     std::move(fix)});
  };
  if (const std::string fast = fast_interface(site.node); !fast.empty()) {
    for (const auto& [variable, who] : catalog::kInterfaceChoices) {
      if (const auto slow = slow_choice(site.node, site.setting(variable)))
        add(variable, fmt::format("sends {} over {} while {} is up", who, *slow, fast),
            interface_fix(site, variable, fast));
    }
  }
  const spool::RdmaPort* port = active_port(site.node);
  if (port == nullptr) return risks;
  Strings interfaces;
  for (const auto& [name, interface] : site.node.interfaces) interfaces.push_back(name);
  for (const auto& [variable, who] :
       catalog::rdma_bans(site.process.program().settings, interfaces)) {
    add(variable, fmt::format("keeps {} from {}", who, port_text(*port)),
        launch_fix("Remove it:", fmt::format("unset {}", variable)));
  }
  return risks;
}

}  // namespace perfwrap::site
