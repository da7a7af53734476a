#include "analyzer/ingest/symbols.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "analyzer/ingest/binary.h"

namespace perfwrap::ingest {
namespace {

// A well-known library's function with less of the native samples gets its name alone: reading a
// large library's debug information takes seconds.
constexpr double kShareWorthALine = 0.02;

const KnownNames::ByOffset& names_in(const std::map<ModuleVersion, KnownNames::ByOffset>& known,
                                     const ModuleVersion& module) {
  static const KnownNames::ByOffset none;
  auto found = known.find(module);
  if (found == known.end()) found = known.find({module.path});
  return found != known.end() ? found->second : none;
}

// A function is in one piece, so a place that is new since the earlier report is in the function
// that both its neighbours are in.
std::string function_around(const KnownNames::ByOffset& names, int64_t offset) {
  const auto after = names.upper_bound(offset);
  if (after == names.begin() || after == names.end()) return "";
  const std::string& function = after->second.place.function;
  return std::prev(after)->second.place.function == function ? function : "";
}

SourcePlace innermost_place(Binary& binary, uint64_t address) {
  const std::vector<SourceScope> scopes = binary.scopes_at(address);
  const catalog::SourceName symbol = binary.function_at(address);
  SourcePlace place = scopes.empty() ? SourcePlace{} : scopes.back().place;
  place.function = scopes.empty() || (scopes.size() == 1 && symbol.is_parallel_region)
                       ? symbol.function
                       : scopes.back().short_name;
  return place;
}

void resolve_call_sites(Recording& recording, Binaries& binaries, const KnownNames& known) {
  std::set<std::string> changed;
  for (MpiStream& stream : recording.streams) {
    for (auto& [index, call] : stream.sites) {
      const spool::MpiSite& site = call.site;
      if (site.module.empty()) continue;
      const auto& names =
          names_in(known.call_sites, {site.module, site.module_bytes, site.module_modified_s});
      if (const auto name = names.find(site.offset); name != names.end())
        call.place = name->second.place;
      if (call.place.line > 0) continue;
      if (Binary* binary = binaries.open(site.module, site.module_bytes, site.module_modified_s)) {
        // The return address may already belong to the next line.
        const SourcePlace place = innermost_place(*binary, site.offset - 1);
        if (call.place.function.empty() || place.line > 0) call.place = place;
      } else if (call.place.function.empty()) {
        changed.insert(site.module);
      }
    }
  }
  for (const std::string& module : changed) {
    recording.gaps.push_back({"the source lines of MPI calls in " + std::string(base_name(module)),
                              "the file is gone, or has changed since the run"});
  }
}

struct Samples {
  std::vector<double> outside_python;  // by frame, without threads whose Python stacks say more
  double total = 0;
};

Samples count_samples(const Recording& recording) {
  Samples samples{std::vector<double>(recording.frames.size())};
  for (const Thread& thread : recording.threads) {
    const bool is_python = std::ranges::any_of(
        thread.state_samples, [](const StateSample& seen) { return seen.stack != kNone; });
    for (const NativeSpan& span : thread.native) {
      samples.total += count_of(span.frames);
      for (const FrameId frame : span.frames) {
        if (frame != kNone && !is_python) ++samples.outside_python[frame];
      }
    }
  }
  return samples;
}

void add_inlined_calls(Recording& recording, FrameId outer,
                       const std::vector<SourcePlace>& places) {
  for (const SourcePlace& place : places) {
    const Frame& caller = recording.frames[outer];
    recording.frames.push_back({.place = place,
                                .module = caller.module,
                                .offset = caller.offset,
                                .is_lost = caller.is_lost,
                                .inline_depth = caller.inline_depth + 1});
    outer = recording.frames[outer].inlined_call = count_of(recording.frames) - 1;
  }
}

void add_source(Recording& recording, FrameId id, const std::vector<SourceScope>& scopes) {
  if (scopes.empty()) return;
  SourcePlace& place = recording.frames[id].place;
  place = {place.function.empty() ? scopes[0].place.function : place.function, scopes[0].place.file,
           scopes[0].place.line};
  std::vector<SourcePlace> inlined;
  for (size_t i = 1; i < scopes.size(); ++i) inlined.push_back(scopes[i].place);
  add_inlined_calls(recording, id, inlined);
}

void resolve_frames(Recording& recording, Binaries& binaries, const KnownNames& known) {
  const Samples samples = count_samples(recording);
  std::map<std::pair<int, std::string>, double> by_function;
  const int count = count_of(recording.frames);
  std::vector<std::pair<Binary*, uint64_t>> addresses(count);
  for (int index = 0; index < count; ++index) {
    Frame& frame = recording.frames[index];
    if (frame.module == kNone || !recording.modules[frame.module].path.starts_with('/')) continue;
    const spool::Module& module = recording.modules[frame.module];
    Binary* binary = binaries.open(module.path, module.bytes, module.modified_s);
    frame.is_lost = binary == nullptr;
    if (const auto address = binary != nullptr ? binary->address_of(frame.offset) : std::nullopt) {
      addresses[index] = {binary, *address};
      catalog::SourceName name = binary->function_at(*address);
      frame.place.function = std::move(name.function);
      frame.is_parallel_region = name.is_parallel_region;
      frame.follows_pause = binary->follows_pause(frame.offset);
    }
    const auto& names = names_in(known.frames, {module.path, module.bytes, module.modified_s});
    const auto name = names.find(frame.offset);
    if (name != names.end()) {
      if (!name->second.place.function.empty()) frame.place = name->second.place;
      frame.follows_pause = frame.follows_pause || name->second.follows_pause;
      frame.is_parallel_region = frame.is_parallel_region || name->second.is_parallel_region;
    } else if (binary == nullptr) {
      frame.place.function = function_around(names, frame.offset);
    }
    by_function[{frame.module, frame.place.function}] += samples.outside_python[index];
    if (name != names.end()) add_inlined_calls(recording, index, name->second.inlined);
  }
  std::vector<bool> is_well_known;
  for (const spool::Module& module : recording.modules)
    is_well_known.push_back(catalog::is_well_known_library(module.path));
  for (int index = 0; index < count; ++index) {
    const Frame& frame = recording.frames[index];
    const auto [binary, address] = addresses[index];
    if (binary == nullptr || frame.place.line > 0 || frame.inlined_call != kNone) continue;
    if (catalog::is_c_library(recording.modules[frame.module].path)) continue;
    if (!is_well_known[frame.module] ||
        by_function[{frame.module, frame.place.function}] > kShareWorthALine * samples.total)
      add_source(recording, index, binary->scopes_at(address));
  }
}

}  // namespace

void resolve_symbols(Recording& recording, const KnownNames& known) {
  Binaries own;
  Binaries& binaries = known.binaries ? *known.binaries : own;
  resolve_call_sites(recording, binaries, known);
  resolve_frames(recording, binaries, known);
}

}  // namespace perfwrap::ingest
