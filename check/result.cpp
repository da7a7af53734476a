#include "check/result.h"

namespace perfwrap::check {
namespace {

template <class Item, class Same>
void merge_by_host(std::vector<Item>& items, const std::vector<Item>& more, Same same) {
  for (const Item& item : more) {
    const auto known =
        std::ranges::find_if(items, [&](const Item& each) { return same(each, item); });
    if (known == items.end()) {
      items.push_back(item);
    } else {
      known->hosts.insert(known->hosts.end(), item.hosts.begin(), item.hosts.end());
      std::ranges::sort(known->hosts);
    }
  }
}

}  // namespace

int Result::errors() const {
  return static_cast<int>(
      std::ranges::count_if(problems, [](const Problem& each) { return each.risk.is_error; }));
}

void Result::merge(const Result& other) {
  merge_by_host(nodes, other.nodes,
                [](const Nodes& a, const Nodes& b) { return a.facts == b.facts; });
  merge_by_host(problems, other.problems, [](const Problem& a, const Problem& b) {
    return a.risk.summary.plain() == b.risk.summary.plain() &&
           a.risk.fix.text() == b.risk.fix.text();
  });
}

}  // namespace perfwrap::check
