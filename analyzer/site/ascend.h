// The settings of Huawei's Ascend runtime.
#pragma once

#include "analyzer/site/risk.h"

namespace perfwrap::site {

bool is_ascend(const Site& site);
// ASCEND_DEVICE_ID, else DEVICE_ID, else 0.
std::string ascend_device(const Process& process);

struct RankList {
  Strings ranks;  // their numbers or, in the other template, their pods' names
  int devices = 0;
  bool is_by_pod = false;
  std::string problem;  // if the text is no such table
};
RankList parse_rank_table(std::string_view text);

// A table that is missing, or disagrees with RANK_SIZE or RANK_ID.
Risks rank_table_risks(const Site& site);
// More compiler processes than the cores can take. `used` are the NPUs in use on the node; 0 is
// all.
Risks compiler_risks(const Site& site, int used);
// PCIe inside a server.
Risks hccl_risks(const Site& site);

}  // namespace perfwrap::site
