// The parsers that take bytes as they come. Those of compressed blobs get what is inside.
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

#include "analyzer/ingest/spool_file.h"
#include "analyzer/site/ascend.h"
#include "base/compression.h"
#include "base/shell_line.h"
#include "catalog/refusals.h"
#include "catalog/slurm.h"
#include "catalog/symbols.h"
#include "check/script.h"
#include "preload/agent/cgroups.h"
#include "preload/agent/code/surrounding_code.h"
#include "preload/agent/cpu_use.h"
#include "preload/agent/memory_map.h"
#include "preload/agent/mounts.h"
#include "preload/agent/proc.h"
#include "preload/agent/python/code.h"
#include "preload/agent/python/spin_lines.h"
#include "preload/agent/stacks/perf_map.h"
#include "preload/agent/stacks/perf_sampler.h"
#include "privacy/private_file.h"
#include "report/timeline/bins.h"
#include "report/timeline/track.h"
#include "schemas/call_block.h"
#include "tests/fuzz/target.h"

namespace perfwrap::fuzz {
namespace {

Strings block_seeds() {
  spool::BlockWriter blocks;
  blocks.add(spool::Program{1, 2, "/bin/a", {"a", "b"}});
  blocks.add(spool::MpiCalls{.stream = 1, .data = "PWSP"});
  std::string payload;
  spool::append_record(payload, spool::CpuSample{1, 2, {0}, {3}, {4}});
  return {blocks.take(), payload};
}

void read_spool_bytes(std::string_view bytes) {
  ingest::read_spool_file(bytes);
  ingest::read_spool_file(spool::make_block(bytes, spool::Packing::None));
}

Strings call_seeds() {
  mpi::CallBlockWriter block;
  block.add(std::array{mpi::Event::make(mpi::EventKind::Call, 10, 5, 1, 8, 1, 0, 7),
                       mpi::Event::fold(20, 90, 4, 30)});
  return {decompress(block.finish()).value_or("")};
}

Strings timeline_seeds() {
  timeline::Track track(1000);
  track.add(0, 500, 2);
  const std::array<timeline::Call, 1> calls = {
      {{.start_ns = 5, .end_ns = 9, .waited_ns = 2, .site = 1, .late = 0}}};
  Strings seeds;
  for (const std::string& blob :
       {timeline::pack_calls(calls), timeline::pack_totals(calls), track.pack(),
        timeline::pack_stretches(timeline::Stretches{{.start_ns = 1, .end_ns = 50}}),
        timeline::Bins({0, 0}).pack(0)})
    seeds.push_back(static_cast<char>(seeds.size()) + decompress(blob).value_or(""));
  return seeds;
}

void read_timeline(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::string blob = compress(bytes.substr(1));
  if (bytes[0] == 0) timeline::unpack_calls(blob, 0);
  if (bytes[0] == 1) timeline::unpack_totals(blob);
  if (bytes[0] == 2) timeline::Track::unpack(blob, 1000);
  if (bytes[0] == 3) timeline::Bins({0, 0}).add_stretches(timeline::unpack_stretches(blob));
  if (bytes[0] == 4) timeline::Bins::unpack(blob, {0, 0});
}

void read_text(std::string_view text) {
  const Strings words = split_at_nuls(text);
  CpuSet::parse(text);
  catalog::expand_host_list(text);
  catalog::sum_of_counts(text);
  agent::parse_stat(text);
  agent::parse_system_call(text);
  agent::parse_blocked_at(text);
  agent::bytes_of_locals(text);
  agent::PerfMap names;
  names.parse(text);
  std::ignore = names.find(0x1010);
  catalog::source_name(text);
  agent::parse_cpu_times(text);
  agent::parse_memory_map(text);
  agent::parse_cgroup_mounts(text);
  agent::parse_mounts(text);
  for (const int minor_version : {9, 10, 11}) agent::python::line_at(minor_version, text, 1, 100);
  const Placeholders placeholders;
  HiddenWords hidden;
  const Hide hide = hide_into(hidden, placeholders);
  restore_text(shell_command(harmless_arguments(words, "/bin/sh", hide)), hidden);
  harmless_setting("PROFILING_OPTIONS", text, hide);
  harmless_thread_name(text);
  harmless_rank_table(text, hide);
  words_of_line(text);
  shell_quote(printable(text));
  for (const auto launcher :
       {catalog::Launcher::Srun, catalog::Launcher::OpenMpi4, catalog::Launcher::OpenMpi5})
    catalog::refusal_of(launcher, words, words, {4, 8, 2, 8});
}

// A library with real unwind tables, small enough that most changes hit them.
Strings unwind_seeds() {
  const std::filesystem::path fuzzer = read_link("/proc/self/exe");
  return {read_file(fuzzer.parent_path() / "small.so").value_or("")};
}

// The bytes are the library, and also perf's record and the stack, in which each word is an address
// in that library or in the stack.
void unwind_through(std::string_view bytes) {
  constexpr uint64_t kCode = 0x10000, kStack = 0x70000, kCodeBytes = 0x2000;
  agent::parse_perf_sample(bytes, bytes.size() / 2, false);
  const std::string_view some = bytes.substr(
      std::hash<std::string_view>()(bytes) % (bytes.size() + 1), 2 * agent::kCodeReach);
  for (const auto& set : {agent::kX86, agent::kAarch64})
    agent::describe_code(some, some.size() / 2, set);
  agent::python::loop_around("while x:\n " + std::string(some), 2);
  const File file(memfd_create("library", 0));
  if (!file.write(bytes)) return;
  static agent::Output output("/dev/null");
  static agent::Frames frames(output);
  agent::CodeFiles files(frames);
  agent::ProcessCode code(files, {{kCode, kCode + kCodeBytes, 0, true, false, false,
                                   "/proc/self/fd/" + std::to_string(file.fd())}});
  std::minstd_rand random(std::hash<std::string_view>()(bytes));
  std::vector<uint64_t> words(256);
  for (uint64_t& word : words) word = (random() % 4 != 0 ? kCode : kStack) + random() % kCodeBytes;
  for (uint64_t offset = 0; offset < kCodeBytes; offset += 7) {
    agent::ThreadState state;
    if (offset % 2 == 0) {
      state.registers.fill(kStack + random() % 256);
      state.stack = {reinterpret_cast<char*>(words.data()), sizeof(uint64_t) * words.size()};
    }
    state.registers[agent::kStackPointer] =
        state.stack ? kStack : reinterpret_cast<uint64_t>(words.data());
    state.registers[agent::kInstructionPointer] = kCode + offset;
    agent::unwind(getpid(), code, state);
  }
}

std::function<Strings()> seeds_of(const Strings& seeds) {
  return [seeds] { return seeds; };
}

}  // namespace

std::map<std::string, Target> parser_targets() {
  using namespace std::string_literals;
  return {
      {"blocks", {read_spool_bytes, block_seeds}},
      {"calls",
       {[](std::string_view bytes) { mpi::read_call_block(compress(bytes)); }, call_seeds}},
      {"unwind", {unwind_through, unwind_seeds}},
      {"timeline", {read_timeline, timeline_seeds}},
      {"script",
       {[](std::string_view text) { check::check_script(std::string(text), "job.sh", {}); },
        seeds_of({"#!/bin/sh\n#SBATCH -N2 --ntasks-per-node=2 -c 4\nexport "
                  "OMP_NUM_THREADS=${A:-$(b \"c\")}\n"
                  "if a; then cat <<E\nE\nfi\nperfwrap mpirun -np 9 -x LD_PRELOAD=a \u2013b "
                  ">c\nsrun --exact d"})}},
      {"rank_table",
       {[](std::string_view text) { site::parse_rank_table(text); },
        seeds_of(
            {R"({"server_list":[{"device":[{"rank_id":"0"}]}],"group_list":[{"instance_list":[{"pod_name":"a","devices":[1]}]}]})"})}},
      {"text",
       {read_text,
        seeds_of({"0-3,8", "1000 20 JS:*a /b.js:1:2\n0x1010 0x8 py::c:/d.py\n",
                  "__a_MOD_b._omp_fn.0", "node[01-03,7],a", "28(x2),14",
                  "1 (a) b) S 0 1 1 0 -1 4 5 6 7 8 9 1 2 3 20 0 1 0 5 6 7",
                  "mpirun\0-np\0009\0--map-by\0slot:pe=2\0-H\0a:2\0--token=a://b:c@d\0"s})}}};
}

}  // namespace perfwrap::fuzz
