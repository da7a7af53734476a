// Who waited for whom, and what the replay made of that. All of it is empty for a run in which no
// roles were found. A file is a base name, and a role is an index into `roles`, or kNone.
#pragma once

#include "report/db/database.h"
#include "schemas/finding.h"

namespace perfwrap::db {

// The fields are those of the tables roles, wait_edges, replay and scaling.
struct RoleGraph {
  struct Edge {
    int waits_for = kNone;
    std::string through;
    bool for_room = false, inferred = false;
    double waited_s = 0;
    Where place;
  };
  struct Role {
    std::string name;
    int64_t members = 0;
    double alive_s = 0, busy_s = 0;
    bool is_background = false;
    Where place;
    std::vector<Edge> edges;   // the longest first
    std::vector<int> threads;  // of its members, sorted
  };
  struct Curve {
    struct Point {
      int64_t count = 0;
      double speedup = 0;
    };
    int role = kNone;           // kNone for the curve of CPUs
    std::vector<Point> points;  // by count, which is at least 1
  };

  std::vector<Role> roles;  // in the order that work flows through them
  int limiting = kNone;     // the role that sets the pace
  Where pace_place;
  Text pace_summary;
  bool pace_comes_first = false;  // before the findings
  std::optional<double> replayed_s;
  double timed_share = 0;
  std::vector<Curve> curves;
};

RoleGraph read_role_graph(const Database& database);

}  // namespace perfwrap::db
