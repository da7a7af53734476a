// The timeline's tree of nodes, workers and threads, flattened into the rows that are unfolded.
#pragma once

#include "gui/model/run.h"

namespace perfwrap::gui {

struct Row {
  enum Kind : uint8_t { kNode, kWorker, kProcess, kOthers, kThread, kMarks };

  Kind kind = kNode;
  int id = 0;  // of its kind; kOthers has its node's, and kMarks its marker's
  int indent = 0;
  std::string label, detail;
  std::optional<Lane> lane;
  int caller = kNone;  // the thread whose MPI calls it shows
  int depth = 0;       // of the phases that it shows, or kStepsDepth
  bool folds = false, is_open = false;
};

// The others put first whoever has the largest share of their time in that.
enum class Order : uint8_t { Natural, Working, Queued, InMpi, Blocked };
inline constexpr std::array<const char*, 5> kOrderNames = {"In order", "Most working first",
                                                           "Most queued first", "Most in MPI first",
                                                           "Most blocked first"};

// The pieces of a search between commas, in lower case. No piece matches everything.
class Filter {
 public:
  Filter() = default;
  explicit Filter(std::string_view text);

  [[nodiscard]] bool empty() const { return pieces_.empty(); }
  // A piece that ends in a digit does not match the start of a longer number.
  [[nodiscard]] bool matches(std::string_view name) const;
  // Whether a piece is the whole name.
  [[nodiscard]] bool names(std::string_view name) const;
  bool operator==(const Filter& other) const = default;

 private:
  Strings pieces_;
};

struct RowOptions {
  Filter filter;
  Order order = Order::Natural;
  bool shows_marks = true;
  bool operator==(const RowOptions& other) const = default;
};

// Where the user has overruled how a row starts.
using Folds = std::map<std::pair<Row::Kind, int>, bool>;

// None if the filter matches no name.
std::vector<Row> make_rows(const Run& run, const RowOptions& options, const Folds& folds);

// Opens what hides the thread's worker or process.
void unfold_to(const Run& run, int thread, Folds& folds);

}  // namespace perfwrap::gui
