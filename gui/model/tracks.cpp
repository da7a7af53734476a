#include "gui/model/tracks.h"

#include <fmt/core.h>

#include <cmath>

#include "base/figures.h"
#include "report/timeline/track.h"

namespace perfwrap::gui {
namespace {

using timeline::Track;
using Tracks = std::map<std::string, Track>;

constexpr size_t kMostDevicesShown = 2, kMostCountersShown = 3;

Tracks read_tracks(const Run& run, std::span<const int> threads, const Stop& stop) {
  std::array<std::set<int64_t>, 3> chosen;  // as the columns below
  for (const int thread : threads) {
    chosen[0].insert(thread);
    chosen[1].insert(run.threads[thread].process);
    chosen[2].insert(run.threads[thread].node);
  }
  Tracks tracks;
  for (db::Statement row =
           run.database.prepare("SELECT thread, process, node, name, data FROM tracks");
       row.step();) {
    stop.check();
    const int owner = !row.is_null(0) ? 0 : !row.is_null(1) ? 1 : 2;
    if (!threads.empty() && !chosen[owner].contains(row.integer(owner))) continue;
    tracks.try_emplace(row.text(3), run.wall_ns)
        .first->second.add(Track::unpack(row.blob(4), run.wall_ns));
  }
  return tracks;
}

// `track`, or its ratio to `per` times `factor`.
Curve curve_of(Curve curve, const Track& track, const Track* per = nullptr, float factor = 1) {
  curve.slot_ns = track.slot_ns();
  curve.values.assign(track.slots(), NAN);
  for (int slot = track.first(); slot < track.end(); ++slot) {
    if (per != nullptr && per->at(slot) <= 0) continue;
    curve.values[slot] = factor * track.at(slot) / (per != nullptr ? per->at(slot) : 1);
    curve.most = std::max(curve.most, curve.values[slot]);
  }
  return curve;
}

Curve pace_curve(const Run& run) {
  Track track(run.wall_ns);
  for (const db::Row& window : run.report.inside.pace_windows)
    track.add(to_nanoseconds(window.number("start_s")), to_nanoseconds(window.number("end_s")),
              window.number("steps_per_s"));
  return curve_of({"Steps", "Rounds of the whole job's main loop.", Curve::kPerSecond}, track);
}

std::vector<Curve> counter_curves(Tracks events) {
  std::vector<Curve> curves;
  const auto instructions = events.extract("PAPI_TOT_INS");
  if (instructions) {
    const auto cycles = events.extract("PAPI_TOT_CYC");
    curves.push_back(
        cycles ? curve_of({"Instructions a cycle", "A fall can mean waiting for memory."},
                          instructions.mapped(), &cycles.mapped())
               : curve_of({"Instructions", "", Curve::kPerSecond}, instructions.mapped()));
  }
  for (const auto& [event, track] : events) {
    const std::string name = printable(event);
    if (instructions && (name.ends_with("CM") || name.ends_with("CACHE-MISSES"))) {
      curves.push_back(curve_of({"Cache misses", name + " in 1,000 instructions."}, track,
                                &instructions.mapped(), 1000));
    } else {
      curves.push_back(
          curve_of({name, "A counter, summed over threads.", Curve::kPerSecond}, track));
    }
  }
  curves.resize(std::min(curves.size(), kMostCountersShown));
  return curves;
}

}  // namespace

float Curve::mean(double from_ns, double to_ns) const {
  const auto slots = static_cast<double>(values.size());
  const auto first = static_cast<size_t>(std::clamp(from_ns / slot_ns, 0.0, slots));
  const auto end = static_cast<size_t>(std::clamp(std::ceil(to_ns / slot_ns), 0.0, slots));
  float sum = 0;
  float count = 0;
  for (size_t slot = first; slot < end; ++slot) {
    if (std::isnan(values[slot])) continue;
    sum += values[slot];
    ++count;
  }
  return count > 0 ? sum / count : NAN;
}

std::string Curve::text(float value) const {
  if (std::isnan(value)) return "not measured";
  if (unit == kRatio) return fmt::format("{:.2f}", value);
  if (unit != kPerSecond) return bytes_text(value) + (unit == kBytes ? "" : "/s");
  for (const char* prefix : {"", " k", " M"}) {
    if (value < 999.5) return fmt::format("{:.3g}{}/s", value, prefix);
    value /= 1000;
  }
  return amount_text(value) + " G/s";
}

std::vector<Curve> make_curves(const Run& run, std::span<const int> threads, const Stop& stop) {
  Tracks tracks = read_tracks(run, threads, stop);
  std::vector<Curve> curves;
  const auto take = [&](const char* name, Curve curve) {
    if (const auto track = tracks.extract(name))
      curves.push_back(curve_of(std::move(curve), track.mapped()));
  };
  if (run.report.inside.pace) curves.push_back(pace_curve(run));
  take(timeline::kMemoryTrack,
       {"Memory", "Resident. Pages that processes share count for each.", Curve::kBytes});
  take(timeline::kGpuBusyTrack,
       {"Busy GPUs", "Of the whole node: 1 is one GPU that always ran a kernel."});
  take(timeline::kGpuMemoryTrack, {"GPU memory", "In use on all GPUs of the node.", Curve::kBytes});
  std::vector<Curve> devices;
  const auto take_devices = [&](std::string_view prefix, const char* title, Curve::Unit unit) {
    std::erase_if(tracks, [&](const auto& each) {
      if (!each.first.starts_with(prefix)) return false;
      const std::string device = each.first.substr(prefix.size());
      devices.push_back(
          curve_of({title + (device == "lo" ? "within the node" : printable(device)),
                    "Sent and received by the whole node, not by the job alone.", unit},
                   each.second));
      return true;
    });
  };
  take_devices(timeline::kNetworkTrack, "Network ", Curve::kBytesPerSecond);
  take_devices(timeline::kRdmaPacketsTrack, "RDMA packets ", Curve::kPerSecond);
  take_devices(timeline::kRdmaTrack, "RDMA ", Curve::kBytesPerSecond);
  std::ranges::stable_sort(devices, std::greater(), &Curve::most);
  devices.resize(std::min(devices.size(), kMostDevicesShown));
  for (const auto& more : {counter_curves(std::move(tracks)), devices})
    curves.insert(curves.end(), more.begin(), more.end());
  return curves;
}

}  // namespace perfwrap::gui
