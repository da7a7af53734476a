#include "preload/agent/site/fabric.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>

#include <cmath>
#include <map>

#include "base/clock.h"
#include "base/file.h"
#include "preload/agent/site/sockets.h"

namespace perfwrap::agent {
namespace {

constexpr const char* kSys = "/sys";
// A node full of containers has an interface for each.
constexpr size_t kMostInterfaces = 64;

std::string sysfs_text(const std::string& path) {
  return std::string(trim(read_file(path).value_or("")));
}

// From "4: ACTIVE".
std::string sysfs_state(const std::string& path) {
  const std::string text = sysfs_text(path);
  return std::string(trim(std::string_view(text).substr(text.find(':') + 1)));
}

std::string port_folder(const std::string& sys, const spool::RdmaPort& port) {
  return sys + "/class/infiniband/" + port.device + "/ports/" + std::to_string(port.port);
}

Strings interfaces_of(const std::string& sys, const spool::RdmaPort& port) {
  const std::string own = sysfs_text(port_folder(sys, port) + "/gid_attrs/ndevs/0");
  if (!own.empty()) return {own};
  const std::string folder = sys + "/class/infiniband/" + port.device + "/device/net/";
  Strings names = list_folder(folder);
  std::erase_if(names, [&](const std::string& name) {
    const auto index = parse_integer(sysfs_text(folder + name + "/dev_port"));
    return index && *index + 1 != port.port;
  });
  return names;
}

std::multimap<std::string, std::string> interface_addresses() {
  std::multimap<std::string, std::string> addresses;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return addresses;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    const int family = each->ifa_addr != nullptr ? each->ifa_addr->sa_family : AF_UNSPEC;
    if (family != AF_INET && family != AF_INET6) continue;
    const void* bytes = &reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr;
    if (family == AF_INET6)
      bytes = &reinterpret_cast<const sockaddr_in6*>(each->ifa_addr)->sin6_addr;
    // "eth0:1" is a second address of eth0.
    const std::string name = each->ifa_name;
    addresses.emplace(name.substr(0, name.find(':')), address_text(family, bytes));
  }
  return addresses;
}

}  // namespace

std::vector<spool::Interface> read_interfaces(const std::string& sys) {
  std::vector<spool::Interface> interfaces;
  for (const std::string& name : list_folder(sys + "/class/net")) {
    const std::string folder = (sys + "/class/net/").append(name) + "/";
    const auto type = parse_integer(sysfs_text(folder + "type"));
    if (!type || name.starts_with("veth") || name.starts_with("cali")) continue;
    const std::string state = sysfs_text(folder + "operstate");
    // Drivers that cannot tell say "unknown".
    const bool is_up = state == "up" ||
                       (state == "unknown" &&
                        (strtol(sysfs_text(folder + "flags").c_str(), nullptr, 16) & IFF_UP) != 0);
    interfaces.push_back(
        {name,
         *type == ARPHRD_LOOPBACK     ? "loopback"
         : *type == ARPHRD_INFINIBAND ? "infiniband"
                                      : "ethernet",
         is_up ? 1 : 0,
         is_up ? std::max<int64_t>(parse_integer(sysfs_text(folder + "speed")).value_or(0), 0)
               : 0});
    if (interfaces.size() == kMostInterfaces) break;
  }
  return interfaces;
}

std::vector<spool::RdmaPort> read_rdma_ports(const std::string& sys) {
  std::vector<spool::RdmaPort> ports;
  const std::string devices = sys + "/class/infiniband/";
  const std::string verbs = sys + "/class/infiniband_verbs/";
  for (const std::string& device : list_folder(devices)) {
    std::string verbs_file;
    for (const std::string& name : list_folder(verbs)) {
      if (sysfs_text(verbs + name + "/ibdev") == device) verbs_file = name;
    }
    for (const std::string& number : list_folder(devices + device + "/ports")) {
      spool::RdmaPort port{
          .device = device, .port = parse_integer(number).value_or(0), .verbs_file = verbs_file};
      const std::string folder = port_folder(sys, port);
      port.state = sysfs_state(folder + "/state");
      port.physical_state = sysfs_state(folder + "/phys_state");
      port.link_layer = sysfs_text(folder + "/link_layer");
      // From "2.5 Gb/sec (1X SDR)".
      port.megabits_per_s =
          std::llround(1000 * strtod(sysfs_text(folder + "/rate").c_str(), nullptr));
      port.is_iwarp = sysfs_state(devices + device + "/node_type") == "RNIC" ? 1 : 0;
      port.interfaces = interfaces_of(sys, port);
      ports.push_back(std::move(port));
    }
  }
  return ports;
}

spool::RdmaSample read_port_counters(const std::string& sys, const spool::RdmaPort& port) {
  // InfiniBand's own data counters count words. Other drivers have names of their own.
  constexpr int64_t kWordBytes = 4;
  const std::string folder = port_folder(sys, port);
  const auto count = [&](const char* standard, int64_t unit,
                         std::initializer_list<const char*> others) -> int64_t {
    const auto value = parse_integer(sysfs_text(folder + "/counters/" + standard));
    if (value && *value <= INT64_MAX / unit) return *value * unit;
    for (const char* name : others) {
      if (const auto other = parse_integer(sysfs_text(folder + "/hw_counters/" + name)))
        return *other;
    }
    return -1;
  };
  return {port.device,
          port.port,
          0,
          count("port_rcv_data", kWordBytes, {"rx_bytes", "rcvd_bytes"}),
          count("port_xmit_data", kWordBytes, {"tx_bytes", "sent_bytes"}),
          count("port_rcv_packets", 1, {"rx_pkts", "rcvd_pkts"}),
          count("port_xmit_packets", 1, {"tx_pkts", "sent_pkts"})};
}

Fabric::Fabric(Output& output) : output_(output), ports_(read_rdma_ports(kSys)) {
  const auto addresses = interface_addresses();
  for (spool::Interface& interface : read_interfaces(kSys)) {
    for (auto [at, end] = addresses.equal_range(interface.name); at != end; ++at)
      interface.addresses.push_back(at->second);
    output_.add(std::move(interface));
  }
  for (const spool::RdmaPort& port : ports_) output_.add(port);
}

void Fabric::write(int64_t time_ns, bool is_last) {
  // Each read can be a question to the adapter's firmware, so they get a thousandth of the time.
  constexpr int64_t kBudgetDivisor = 1000;
  if (ports_.empty() || (time_ns < due_ns_ && !is_last)) return;
  const int64_t start_ns = now_ns();
  for (spool::RdmaPort& port : ports_) {
    if (const std::string state = sysfs_state(port_folder(kSys, port) + "/state");
        state != port.state) {
      port.state = state;
      port.physical_state = sysfs_state(port_folder(kSys, port) + "/phys_state");
      output_.add(port);
    }
    if (port.state != "ACTIVE") continue;
    spool::RdmaSample sample = read_port_counters(kSys, port);
    sample.time_ns = time_ns;
    output_.add(std::move(sample));
  }
  due_ns_ = time_ns + std::min(kBudgetDivisor * (now_ns() - start_ns), 10 * kSecond);
}

}  // namespace perfwrap::agent
