#include "preload/agent/network.h"

namespace perfwrap::agent {
namespace {

// A node full of containers has an interface for each, and some of them for seconds only.
constexpr size_t kMostDevices = 64;

}  // namespace

std::vector<spool::NetworkSample> parse_interfaces(std::string_view text) {
  constexpr size_t kSentColumn = 8;
  std::vector<spool::NetworkSample> samples;
  for (const std::string_view line : split(text, '\n')) {
    const size_t colon = line.rfind(':');
    if (colon == std::string_view::npos) continue;
    const auto columns = split(line.substr(colon + 1), ' ');
    if (columns.size() <= kSentColumn) continue;
    const auto received = parse_integer(columns[0]);
    const auto sent = parse_integer(columns[kSentColumn]);
    if (received && sent)
      samples.push_back({std::string(trim(line.substr(0, colon))), 0, *received, *sent});
  }
  return samples;
}

void Network::sample(int64_t time_ns) {
  for (spool::NetworkSample& sample : parse_interfaces(interfaces_.read())) {
    sample.time_ns = time_ns;
    note(std::move(sample));
  }
}

// A run of equal samples is written as its first and last, and a device that stays silent not at
// all.
void Network::note(spool::NetworkSample sample) {
  if (devices_.size() >= kMostDevices && !devices_.contains(sample.device)) return;
  Device& device = devices_.try_emplace(sample.device, Device{sample}).first->second;
  sample.received_bytes =
      std::max(sample.received_bytes - device.first.received_bytes, device.last.received_bytes);
  sample.sent_bytes = std::max(sample.sent_bytes - device.first.sent_bytes, device.last.sent_bytes);
  const bool moved = sample.received_bytes != device.last.received_bytes ||
                     sample.sent_bytes != device.last.sent_bytes;
  if (moved && !device.last_written) output_.add(device.last);
  if (moved) output_.add(sample);
  device.last = std::move(sample);
  device.last_written = moved;
}

}  // namespace perfwrap::agent
