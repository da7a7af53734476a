#include "report/db/overview.h"

#include <map>

#include "base/text.h"

namespace perfwrap::db {

std::string ledger_sums() {
  Strings sums;
  for (const std::string_view name : model::kStateNames)
    sums.push_back("sum(" + std::string(name) + ") AS " + std::string(name));
  return join(sums, ", ") + ", sum(overhead_s)";
}

model::Account account_at(const Statement& row, int first_column) {
  model::Account account;
  for (int state = 0; state < model::kStateCount; ++state)
    account.in[state] = row.real(first_column + state);
  account.overhead_s = row.real(first_column + model::kStateCount);
  return account;
}

Overview read_overview(const Database& database) {
  const auto sums_by = [](const std::string& column) {
    return "(SELECT " + column + ", " + ledger_sums() +
           " FROM ledger JOIN threads ON threads.id = thread WHERE active GROUP BY 1) AS sums";
  };
  Overview overview;
  for (Statement row = database.prepare("SELECT sums.* FROM workers LEFT JOIN " +
                                        sums_by("worker") + " ON worker = name ORDER BY id");
       row.step();) {
    overview.workers.push_back(account_at(row, 1));
  }
  for (Statement row = database.prepare("SELECT start_s, end_s, sums.* FROM windows LEFT JOIN " +
                                        sums_by("window_id") + " ON window_id = id ORDER BY id");
       row.step();) {
    overview.windows.push_back({row.real(0), row.real(1), account_at(row, 3)});
  }
  std::optional<int64_t> node;
  for (Statement row = database.prepare(
           "SELECT id, host, cpu, core, package, allocated, used.* FROM nodes JOIN cpus ON id = "
           "cpus.node LEFT JOIN (SELECT sum(observed_s), sum(job_s), node AS n, cpu AS c "
           "FROM cpu_use GROUP BY node, cpu) AS used ON n = id AND c = cpu WHERE has_workers "
           "ORDER BY host, id, package, core, cpu");
       row.step();) {
    if (node != row.integer(0)) overview.nodes.push_back({row.text(1)});
    node = row.integer(0);
    overview.nodes.back().cpus.push_back({row.integer(2), row.optional_integer(3),
                                          row.optional_integer(4), row.integer(5) != 0, row.real(6),
                                          row.real(7)});
  }
  std::map<int, bool> is_active;  // by the workers' threads
  for (Statement row = database.prepare("SELECT id, active FROM threads WHERE worker NOT NULL");
       row.step();)
    is_active[static_cast<int>(row.integer(0))] = row.integer(1) != 0;
  overview.cpu_time = read_call_tree(
      database, {TreeTime::Cpu, [&](int thread) {
                   return is_active.contains(thread) ? "workers" : "all other threads";
                 }});
  overview.wall_time = read_call_tree(
      database, {TreeTime::Wall, [&](int thread) {
                   return is_active[thread] ? std::optional("workers") : std::nullopt;
                 }});
  return overview;
}

}  // namespace perfwrap::db
