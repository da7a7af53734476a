// Typed ids, typed text, and the catalog's agreement with itself.
#include <gtest/gtest.h>

#include "analyzer/ingest/recording.h"
#include "base/scratch_file.h"
#include "catalog/binding.h"
#include "catalog/fixes.h"
#include "catalog/settings.h"
#include "report/db/texts.h"

namespace perfwrap {
namespace {

template <class Index>
constexpr bool kIndexesThreads = requires(const Recording& recording, Index id) {
  recording.threads[id];
};
template <class A, class B>
constexpr bool kCompare = requires(A a, B b) {
  a == b;
};
static_assert(kIndexesThreads<ThreadId> && !kIndexesThreads<ProcessId>);
static_assert(kCompare<ThreadId, ThreadId> && !kCompare<ThreadId, ProcessId>);
static_assert(!std::is_convertible_v<ProcessId, ThreadId>);

std::vector<TextKind> kinds_of(const Text& text) {
  std::vector<TextKind> kinds;
  for (const Piece& piece : text.pieces) kinds.push_back(piece.kind);
  return kinds;
}

TEST(TypedText, EachArgumentKeepsItsKindAndIsNeverReadAsAFormat) {
  using enum TextKind;
  const std::string name = "{}\x01\x07";
  const Text text = phrase("{1} ran {0} in {2}, {3:.1f} {4}.", as_command({"a", "b c"}), name,
                           as_path("/x y"), 2.0, "times");
  EXPECT_EQ(text.plain(), name + " ran a 'b c' in /x y, 2.0 times.");
  EXPECT_EQ(kinds_of(text), (std::vector{Value, Prose, Command, Prose, Path, Prose}));
}

TEST(TypedText, ComesBackFromAReportAsItWent) {
  const ScratchFile file(".");
  const db::Database database = db::Database::create(file.path());
  const Text text = phrase("On {}: {}", as_host("n1"), as_command({"run", "a'b", ""}));
  const std::string sentence = db::TextWriter(database).add(text);
  const db::TextReader reader(database);
  EXPECT_EQ(kinds_of(reader.typed(sentence)), kinds_of(text));
  EXPECT_EQ(reader.typed(sentence).pieces.back().words, (Strings{"run", "a'b", ""}));
  EXPECT_EQ(kinds_of(reader.typed("Unknown.")), std::vector{TextKind::Value});
}

TEST(Catalog, EveryVariableThatIsAskedForIsRecorded) {
  using namespace catalog;
  std::vector<std::string_view> lists = {
      kMpiRank,           kMpiSize,          kTrainingRank, kTrainingSize,
      kSlurmJob,          kSlurmStep,        kSlurmTask,    kSlurmNode,
      kSlurmStepNodes,    kSlurmTasksByNode, kSlurmRequest, kOtherSchedulersJob,
      kInDetermined,      kInKubernetes,     kInApptainer,  kBlasThreadVariables,
      kRenderingVariables};
  for (const LocalRank& each : kLocalRanks) lists.push_back(each.sign);
  for (const Pinning& each : kOpenMpPinnings) lists.emplace_back(each.variable);
  for (const std::string_view list : lists) {
    for (const std::string_view name : split(list, ' '))
      EXPECT_TRUE(is_recorded_setting(std::string(name) + "=")) << name;
  }
}

TEST(Catalog, AllAdviceCanBeFilledInAndNoneIsHiddenByAnEarlierRow) {
  std::set<catalog::Topic> answered;
  for (const catalog::Advice& advice : catalog::all_advice()) {
    EXPECT_FALSE(answered.contains(advice.topic)) << advice.text;
    if (advice.software == catalog::Software::Any) answered.insert(advice.topic);
    for (const char* format : {advice.text, advice.paste})
      EXPECT_FALSE(contains(phrase(fmt::runtime(format), 1, 2).plain(), "{")) << format;
  }
}

}  // namespace
}  // namespace perfwrap
