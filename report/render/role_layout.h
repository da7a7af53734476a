// Where the graph of roles goes, for the HTML page and the viewer alike, in pixels of an ordinary
// screen. The roles are boxes in a column, in flow order. An arrow leaves the waiter's side, runs
// along a track beside the column, and enters the side of the role that it waited for: on the right
// if that comes later in the flow, and else on the left. No two arrows share a stretch of line, and
// no two labels overlap.
#pragma once

#include "report/render/role_wording.h"

namespace perfwrap::render {

struct RoleLayout {
  // An arrow's label lies on its first stretch, in a box that starts at the role.
  static constexpr double kLabelHigh = 16;

  struct Node {
    int role = 0;
    double y = 0, height = 0;
  };
  struct Arrow {
    int waiter = 0;
    RoleWait wait;
    std::string label;
    bool is_right = false;
    double side_x = 0, track_x = 0, from_y = 0, to_y = 0;
  };

  double node_x = 0, node_width = 0, label_width = 0, height = 0;
  std::vector<Node> nodes;
  std::vector<Arrow> arrows;  // each role's few largest waits; they point into the graph
};

RoleLayout lay_out_roles(const db::RoleGraph& graph, double width);

inline constexpr const char* kRoleGraphCaption =
    "Work flows from top to bottom. Each arrow points at whom a role waits for, and says for how "
    "much of its time. A dashed one was inferred.";

}  // namespace perfwrap::render
