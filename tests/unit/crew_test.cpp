// A crew whose members are threads gives the report that one process does.
#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include "report/helper.h"
#include "report/open_run.h"
#include "tests/unit/stored_runs.h"

namespace perfwrap {
namespace {

struct Mailboxes {
  std::mutex mutex;
  std::condition_variable has_mail;
  std::map<std::pair<int, int>, std::deque<std::string>> between;
};

class ThreadCrew : public Crew {
 public:
  ThreadCrew(Mailboxes& boxes, int own, int size) : Crew(own, size), boxes_(boxes) {}

 private:
  void pass(int to, std::string_view out, int from, std::span<char> in) override {
    std::unique_lock lock(boxes_.mutex);
    boxes_.between[{own(), to}].emplace_back(out);
    boxes_.has_mail.notify_all();
    std::deque<std::string>& box = boxes_.between[{from, own()}];
    boxes_.has_mail.wait(lock, [&] { return !box.empty(); });
    ASSERT_EQ(box.front().size(), in.size());
    std::ranges::copy(box.front(), in.begin());
    box.pop_front();
  }

  Mailboxes& boxes_;
};

db::Database opened_by(int members, const std::string& run,
                       const std::function<void(Crew&)>& help = help_leader) {
  std::filesystem::remove(run + "/report.db");
  Mailboxes boxes;
  std::vector<std::jthread> helpers;
  for (int member = 1; member < members; ++member) {
    helpers.emplace_back([&, member] {
      ThreadCrew crew(boxes, member, members);
      help(crew);
    });
  }
  ThreadCrew crew(boxes, 0, members);
  db::Database report = open_run(run, members > 1 ? &crew : nullptr);
  crew.leave("");
  return report;
}

Strings first_column(const db::Database& report, const std::string& query) {
  Strings rows;
  for (db::Statement row = report.prepare(query); row.step();) rows.emplace_back(row.text(0));
  return rows;
}

TEST(Crew, AnyNumberOfMembersGivesTheSameWaits) {
  const std::string made_up = StoredRuns::path_for("crew");
  MadeUpJob{5, 2, 10, 30'000}.write(made_up);
  for (const std::string& run : {made_up, StoredRuns::guest("tcp-without-device")}) {
    const db::Database alone = opened_by(1, run);
    for (const int members : {2, 7}) {
      const db::Database shared = opened_by(members, run);
      for (const char* query :
           {"SELECT printf('%.9f %.9f %.9f', waiting_s, transfer_s, caused_s) FROM mpi_waits",
            "SELECT printf('%d %d', stream, sum(calls)) FROM call_chunks GROUP BY stream",
            "SELECT hex(data) FROM mpi_call_blocks ORDER BY stream, start_ns",
            "SELECT printf('%d %d', offset_ns, error_ns) FROM clocks",
            "SELECT printf('%s %.6f', summary, lost_s) FROM findings"})
        EXPECT_EQ(first_column(shared, query), first_column(alone, query)) << query;
    }
  }
}

TEST(Crew, AHelperThatFailsEndsTheLeadersWorkWithItsReason) {
  const std::string run = StoredRuns::path_for("failing crew");
  MadeUpJob{2, 1}.write(run);
  try {
    opened_by(2, run, [](Crew& crew) { crew.leave("no memory"); });
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "no memory");
  }
  EXPECT_FALSE(std::filesystem::exists(run + "/report.db"));
}

}  // namespace
}  // namespace perfwrap
