// The numbers behind a page's pictures.
#pragma once

#include <vector>

#include "report/db/call_tree.h"
#include "schemas/account.h"

namespace perfwrap::db {

// Accounts are of the workers' active threads.
struct Overview {
  struct Window {
    double start_s = 0, end_s = 0;
    model::Account account;
  };
  struct Cpu {
    int64_t id = 0;
    std::optional<int64_t> core, package;
    bool allocated = false;
    double observed_s = 0, job_s = 0;
  };
  struct Node {
    std::string host;
    std::vector<Cpu> cpus;  // by package and core
  };

  std::vector<model::Account> workers;  // in the order of Report::workers
  std::vector<Window> windows;
  std::vector<Node> nodes;  // that have workers
  CallTree cpu_time;        // of all threads
  CallTree wall_time;
};

// "sum(working_s), ..." for the columns of the table ledger, and the account in such a row.
std::string ledger_sums();
model::Account account_at(const Statement& row, int first_column);

Overview read_overview(const Database& database);

}  // namespace perfwrap::db
