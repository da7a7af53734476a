#include "analyzer/ingest/append_life.h"

#include <algorithm>
#include <array>

#include "schemas/call_block.h"

namespace perfwrap::ingest {
namespace {

// Thinning leaves at least a quarter of these, which is about one for each window of the ledger.
constexpr size_t kMostFoldedSamples = 512;

void append_samples(SpoolFile::Thread& row, const SpoolFile::Thread& life) {
  using Sample = spool::ThreadSample;
  if (life.samples.empty()) return;
  const Lifetime when = lifetime_of(life);
  const ThreadTotals& last = life.samples.all().back();
  ThreadTotals base = row.samples.empty() ? ThreadTotals{} : row.samples.all().back();
  // A birth is known less exactly than the totals, which may therefore not fit in the life.
  const int64_t wanted_ns = last.cpu_ns + last.queue_ns + last.absent_ns;
  const int64_t row_end_ns = lifetime_of(row).end_ns;
  base.time_ns = std::max(std::min(when.start_ns, when.end_ns - wanted_ns), row_end_ns);
  base.absent_ns += base.time_ns - row_end_ns;
  row.samples.add(base, kMostFoldedSamples);
  for (ThreadTotals sample : life.samples.all()) {
    for (auto total : {&Sample::cpu_ns, &Sample::queue_ns, &Sample::kernel_ns, &Sample::slices,
                       &Sample::mpi_ns, &Sample::major_faults, &Sample::minor_faults})
      sample.*total += base.*total;
    sample.absent_ns += base.absent_ns;
    sample.flags |= base.flags & spool::kGilSeen;
    row.samples.add(sample, kMostFoldedSamples);
  }
}

void append_state_samples(const SpoolFile& file, SpoolFile::Thread& row,
                          const SpoolFile::Thread& life) {
  std::vector<RawStateSample>& seen = row.state_samples;
  if (!seen.empty() && !seen.back().is_absent) {
    const auto after = std::ranges::upper_bound(file.rounds_ns, lifetime_of(row).end_ns);
    const int64_t round = (after - file.rounds_ns.begin()) * file.round_stride;
    while (!seen.empty() && seen.back().round >= round) seen.pop_back();
    row.add_state_sample({.round = round, .is_absent = true}, file.round_stride);
  }
  for (RawStateSample each : life.state_samples) {
    if (!seen.empty()) each.round = std::max(each.round, seen.back().round);
    row.add_state_sample(each, file.round_stride);
  }
}

void append_counters(SpoolFile::Thread& row, const SpoolFile::Thread& life) {
  if (life.counters.empty()) return;
  spool::CounterSample base =
      row.counters.empty() ? spool::CounterSample{} : row.counters.all().back();
  for (spool::CounterSample sample : life.counters.all()) {
    sample.cpu_ns += base.cpu_ns;
    for (size_t i = 0; i < std::min(sample.values.size(), base.values.size()); ++i)
      sample.values[i] += base.values[i];
    row.counters.add(std::move(sample), kMostFoldedSamples);
  }
}

// A row shows its first life's program, as far as the others agree with it.
void generalise_program(SpoolFile::Process& row, const SpoolFile::Process& life) {
  if (row.programs.empty() && life.programs.empty()) return;
  if (row.programs.empty()) row.programs.push_back({.time_ns = row.record->start_ns});
  spool::Program& shown = row.programs.back();
  if (life.programs.empty() || shown.executable != life.programs.back().executable) {
    shown.executable.clear();
    shown.arguments = {"(various)"};
  } else if (shown.arguments.size() > 1 &&
             command_shape(shown) != command_shape(life.programs.back())) {
    shown.arguments.resize(1);
    shown.arguments_cut = 1;
  }
}

template <class Item>
void add_missing(std::vector<Item>& all, const std::vector<Item>& more) {
  for (const Item& item : more) {
    if (std::ranges::find(all, item) == all.end()) all.push_back(item);
  }
}

}  // namespace

Lifetime lifetime_of(const SpoolFile::Thread& thread) {
  const int64_t born_ns = thread.record->start_ns;
  if (thread.samples.empty()) return {born_ns, born_ns};
  return {std::min(born_ns, thread.samples.all().front().time_ns),
          thread.samples.all().back().time_ns};
}

void append_thread(const SpoolFile& file, SpoolFile::Thread& row, SpoolFile::Thread life) {
  append_state_samples(file, row, life);
  if (!life.masks.empty() &&
      (row.masks.empty() || row.masks.back().cpus != life.masks.back().cpus)) {
    spool::Mask mask = std::move(life.masks.back());
    mask.time_ns = lifetime_of(life).start_ns;
    if (mask.setter == life.record->process) mask.setter = row.record->process;
    add_change(row.masks, std::move(mask), kMostFoldedSamples);
  }
  append_samples(row, life);
  append_counters(row, life);
  for (spool::NativeSamples& span : life.native)
    row.add_native(std::move(span), kMostFoldedSamples);
  for (const CpuStack& each : life.cpu_stacks.all()) row.cpu_stacks.add(each, kMostSamples);
  if (life.io) {
    using Io = spool::ThreadIo;
    if (!row.io) row.io.emplace();
    for (auto total : {&Io::read_bytes, &Io::written_bytes, &Io::storage_read_bytes,
                       &Io::storage_written_bytes, &Io::writes})
      (*row.io).*total += (*life.io).*total;
  }
  if (row.record->name.empty()) row.record->name = life.record->name;
  if (row.end && life.end && life.end->announced == 0) row.end->announced = 0;
  append_waits(row.waits, life.waits);
  row.marks.append(std::move(life.marks));
  row.lives += life.lives;
}

void append_process(SpoolFile::Process& row, const SpoolFile::Process& life) {
  using Sample = spool::ProcessSample;
  for (auto total : {&Sample::cpu_ns, &Sample::children_cpu_ns}) {
    if (life.totals.*total >= 0)
      row.totals.*total = std::max<int64_t>(row.totals.*total, 0) + life.totals.*total;
  }
  row.totals.peak_memory_bytes =
      std::max(row.totals.peak_memory_bytes, life.totals.peak_memory_bytes);
  for (const Sample& sample : life.samples.all()) row.samples.add(sample, kMostFoldedSamples);
  for (const spool::PageSample& sample : life.pages.all())
    row.pages.add(sample, kMostFoldedSamples);
  generalise_program(row, life);
  add_missing(row.cgroups, life.cgroups);
  add_missing(row.open_devices, life.open_devices);
  row.exit_status = std::max(row.exit_status, life.exit_status);
  if (row.namespaces.surroundings == 0) row.namespaces = life.namespaces;
  row.lives += life.lives;
}

void fold_calls(SpoolFile::Stream& stream, Lifetime when) {
  if (!stream.folded.empty()) return;
  CallCount all{when.end_ns};
  for (const auto& [site, total] : stream.totals) {
    all.calls += total.calls;
    all.inside_ns += total.time_ns;
  }
  stream.folded.add({when.start_ns});
  stream.folded.add(all);
  stream.blocks = {};
  stream.size = {};
  stream.record.current_site = -1;
}

void append_stream(SpoolFile::Stream& row, SpoolFile::Stream life) {
  const CallCount base = row.folded.all().back();
  for (const CallCount& count : life.folded.all()) {
    row.folded.add({count.time_ns, base.calls + count.calls, base.inside_ns + count.inside_ns},
                   kMostFoldedSamples);
  }
  const auto place_of = [](const spool::MpiSite& site) {
    return std::tie(site.offset, site.function, site.module, site.module_bytes,
                    site.module_modified_s);
  };
  for (auto& entry : life.sites) {
    auto same = std::ranges::find_if(row.sites, [&](const auto& each) {
      return place_of(each.second) == place_of(entry.second);
    });
    if (same == row.sites.end()) {
      const int64_t next = row.sites.empty() ? 1 : row.sites.rbegin()->first + 1;
      same = row.sites.emplace(next, std::move(entry.second)).first;
    }
    using Total = spool::MpiTotal;
    for (auto total : {&Total::calls, &Total::time_ns, &Total::bytes, &Total::received_bytes})
      row.totals[same->first].*total += life.totals[entry.first].*total;
  }
  row.record.off_cpu_in_mpi_ns += life.record.off_cpu_in_mpi_ns;
  row.members.insert(row.members.end(), life.members.begin(), life.members.end());
}

void write_folded_calls(SpoolFile::Stream& stream, const std::shared_ptr<Spill>& spill) {
  const std::vector<CallCount> counts = stream.folded.take(0);
  if (counts.empty()) return;
  // A block's first event sets its origin, which must not be 0.
  const int64_t origin_ns = counts.front().time_ns - 1;
  mpi::CallBlockWriter block;
  for (size_t i = 1; i < counts.size(); ++i) {
    const CallCount& from = counts[i - 1];
    const CallCount& to = counts[i];
    if (to.calls <= from.calls) continue;
    block.add(std::array{mpi::Event::fold(from.time_ns - origin_ns, to.time_ns - origin_ns,
                                          to.calls - from.calls, to.inside_ns - from.inside_ns)});
  }
  if (block.events() == 0) return;
  spool::MpiCalls calls{.start_ns = origin_ns + static_cast<int64_t>(block.origin()),
                        .tick_fs = kFemtosecondsInNs,
                        .events = block.events(),
                        .folded_calls = block.folded_calls()};
  calls.data = block.finish();
  stream.add(std::move(calls), spill);
}

}  // namespace perfwrap::ingest
