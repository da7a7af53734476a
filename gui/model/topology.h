// A node's sockets, NUMA domains, cores and hardware threads: as rows, and as a map.
#pragma once

#include "gui/model/box.h"
#include "gui/model/cpu_use.h"

namespace perfwrap::gui {

// "CPU 3", "CPUs 3, 31"
std::string core_name(CpuGroup core);
// "node7: 28 cores, 56 hyperthreads, 12 workers"
std::string node_title(const Run::Node& node);

struct CpuRow {
  int node = 0;
  std::string heading;  // of a node or a socket
  CpuGroup core;        // empty for a heading
  float crowd = 0;      // the workers for each of its CPUs, if all spread evenly over their masks
};
std::vector<CpuRow> cpu_rows(const Run& run);

struct NodeMap {
  struct Frame {
    Box box;
    std::string title;
  };
  struct Core {
    Box box;
    CpuGroup cpus;
  };

  std::vector<Frame> frames;  // each socket before its NUMA domains
  std::vector<Core> cores;
  float height = 0;
};
// From the origin, with the largest cores that fit. It is higher than asked if the smallest do not.
// `line` is the height of a line of text.
NodeMap map_node(const Run::Node& node, float width, float height, float line);

}  // namespace perfwrap::gui
