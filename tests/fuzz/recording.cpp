// An input is the records of several spool files. Each Node starts the next file.
#include <filesystem>
#include <fstream>

#include "analyzer/rules/judge.h"
#include "base/compression.h"
#include "base/file.h"
#include "report/export/perfetto.h"
#include "report/open_run.h"
#include "report/render/json.h"
#include "report/render/text.h"
#include "report/words/filter.h"
#include "report/words/redact.h"
#include "schemas/spool_codec.h"
#include "tests/bench/made_up_job.h"
#include "tests/fuzz/target.h"

namespace perfwrap::fuzz {
namespace {

namespace fs = std::filesystem;
using Records = std::vector<spool::Record>;

class Folder {
 public:
  Folder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("no temporary folder");
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { fs::remove_all(path_); }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = fs::temp_directory_path() / "perfwrap-fuzz.XXXXXX";
};

Records records_in(std::string_view payload) {
  Records records;
  spool::read_records(payload,
                      [&](spool::Record&& record) { records.push_back(std::move(record)); });
  return records;
}

std::string payload_of(const Records& records) {
  std::string payload;
  for (const spool::Record& record : records) spool::append_record(payload, record);
  return payload;
}

std::string seed_from(const std::string& run) {
  constexpr int kMostOfAKind = 40;
  Records all;
  for (const auto& entry : fs::directory_iterator(run + "/spool")) {
    const auto first = std::ssize(all);
    std::map<size_t, int> counts;
    spool::read_blocks(read_file(entry.path()).value_or(""), [&](spool::Record&& record) {
      if (auto* node = std::get_if<spool::Node>(&record)) node->topology_xml.clear();
      // A short run has few windows, and so takes little time.
      if (auto* end = std::get_if<spool::LaunchEnd>(&record))
        end->wall_ns = std::min<int64_t>(end->wall_ns, 1'500'000'000);
      if (++counts[record.index()] > kMostOfAKind) return;
      all.insert(std::holds_alternative<spool::Node>(record) ? all.begin() + first : all.end(),
                 std::move(record));
    });
  }
  return payload_of(all);
}

Strings recording_seeds() {
  const Folder folder;
  MadeUpJob{2, 2, 3, 120}.write(folder.path());
  Strings seeds = {seed_from(folder.path())};
  for (const char* name :
       {"formats/1", "recordings/stacks/calls-back", "recordings/stacks/deep",
        "recordings/waits/replay_lock", "recordings/waits/slow-polls",
        "recordings/waits/chain-of-ranks", "recordings/guests/refused-4", "recordings/guests/verbs",
        "recordings/guests/tcp-without-device", "recordings/guests/quota-v2",
        "recordings/guests/out-of-memory", "recordings/guests/gensim"})
    seeds.push_back(seed_from(fs::path(__FILE__).parent_path() / "../fixtures" / name));
  return seeds;
}

void analyze(std::string_view payload) {
  const Folder folder;
  fs::create_directory(folder.path() + "/spool");
  std::map<std::string, spool::BlockWriter> files;
  int agents = 0;
  for (const spool::Record& record : records_in(payload)) {
    agents += std::holds_alternative<spool::Node>(record) ? 1 : 0;
    const bool is_launchers = std::holds_alternative<spool::Launch>(record) ||
                              std::holds_alternative<spool::LaunchEnd>(record);
    files[is_launchers ? spool::kLaunchFile : std::to_string(agents) + spool::kExtension].add(
        record);
  }
  for (auto& [name, blocks] : files)
    std::ofstream(folder.path() + "/spool/" + name, std::ios::binary) << blocks.take();
  const db::Database database = open_run(folder.path());
  db::Report report = db::read_report(database);
  for (const NotJudged& rule : report.verdict.not_judged) {
    if (rule.reason == rules::kFaultInRule) throw std::logic_error("a fault in " + rule.rule);
  }
  report.overview = db::read_overview(database);
  render::report_text(report, {true, true});
  render::write_perfetto(db::Trace(database), {}, [](std::string_view) {});
  db::each_piece(report, db::WordFilter(database));
  db::Redactor(database).apply(report);
  render::report_json(report);
}

void change(int64_t& number, std::minstd_rand& random) {
  const int64_t power = int64_t{1} << random() % 63;
  const std::array<int64_t, 12> choices = {0,          1,          2,          -1,
                                           number + 1, number - 1, number / 2, number ^ power,
                                           power,      -power,     INT64_MAX,  INT64_MIN};
  number = choices[random() % choices.size()];
}

void change(spool::State& state, std::minstd_rand& random) {
  state = static_cast<spool::State>(random() % 6);
}

void change(std::string& text, std::minstd_rand& random) {
  constexpr std::array kTexts = {"",           "0-8191",     "5",         "/bin/srun",
                                 "orterun",    "python3",    "-np",       "-dmlworker",
                                 "MPI_Wait",   "MPI_Irecv",  "MPI_Bcast", "MPI_Init",
                                 "libgomp.so", "llvmpipe-0", "RANK_ID=1", "SLURM_JOB_ID=1",
                                 "nvidia0",    "begin a",    "step"};
  // Calls are compressed.
  std::optional<std::string> inside = decompress(text);
  std::string& bytes = inside ? *inside : text;
  if (!bytes.empty() && (inside || random() % 2 == 0)) {
    bytes[random() % bytes.size()] = static_cast<char>(random());
  } else {
    bytes = kTexts[random() % kTexts.size()];
  }
  if (inside) text = compress(*inside);
}

template <class Item>
void change(std::vector<Item>& list, std::minstd_rand& random) {
  if (random() % 4 == 0) list.resize(random() % 4);
  if (!list.empty()) change(list[random() % list.size()], random);
}

template <size_t Type = 0>
spool::Record blank_record(size_t type) {
  if constexpr (Type + 1 < std::variant_size_v<spool::Record>) {
    if (type != Type) return blank_record<Type + 1>(type);
  }
  return spool::Record(std::in_place_index<Type>);
}

std::string mutate_records(std::string_view payload, std::minstd_rand& random) {
  Records records = records_in(payload);
  for (auto changes = 1 + random() % 24; changes > 0 && !records.empty(); --changes) {
    // By kind first, so that the rare ones get their turn.
    const size_t type = random() % std::variant_size_v<spool::Record>;
    auto at = records.begin() + static_cast<ptrdiff_t>(random() % records.size());
    const auto is_of_type = [&](const spool::Record& each) { return each.index() == type; };
    auto found = std::find_if(at, records.end(), is_of_type);
    if (found == records.end()) found = std::find_if(records.begin(), at, is_of_type);
    at = is_of_type(*found) ? found : records.insert(at, blank_record(type));
    if (random() % 8 == 0) {
      records.erase(at);
      continue;
    }
    if (random() % 8 == 0) at = records.insert(at, spool::Record(*at));
    std::visit(
        [&](auto& record) {
          std::apply(
              [&](auto&... fields) {
                auto skipped = random() % sizeof...(fields);
                (..., (skipped-- == 0 ? change(fields, random) : void()));
              },
              record.fields());
        },
        *at);
  }
  return payload_of(records);
}

}  // namespace

Target recording_target() {
  return {analyze, recording_seeds, mutate_records};
}

}  // namespace perfwrap::fuzz
