#include "analyzer/store/mpi_calls_table.h"

#include <sqlite3.h>

#include <array>
#include <cmath>
#include <map>

#include "common/call_block.h"
#include "common/error.h"

namespace perfwrap::store {
namespace {

constexpr const char* kDeclaration =
    "CREATE TABLE x (rank INTEGER, thread INTEGER, stream INTEGER, site INTEGER, kind TEXT, "
    "function TEXT, "
    "start_ns INTEGER, end_ns INTEGER, time_ns INTEGER, calls INTEGER, bytes INTEGER, comm "
    "INTEGER, peer INTEGER, "
    "tag INTEGER)";
enum Column : uint8_t {
  kRank,
  kThread,
  kStream,
  kSite,
  kKind,
  kFunction,
  kStart,
  kEnd,
  kTime,
  kCalls,
  kBytes,
  kComm,
  kPeer,
  kTag
};

// Walks over the events of all blocks, holding one block at a time.
class Events {
 public:
  explicit Events(const Database& database)
      : blocks_(database.prepare(
            "SELECT rank, thread, stream, start_ns, tick_fs, data FROM mpi_call_blocks "
            "JOIN mpi_streams ON id = stream ORDER BY stream, mpi_call_blocks.rowid")) {
    for (Statement row =
             database.prepare("SELECT stream, site, function, bytes IS NOT NULL FROM mpi_sites");
         row.step();) {
      sites_[{row.integer(0), row.integer(1)}] = {row.text(2), row.integer(3) != 0};
    }
    load();
  }

  [[nodiscard]] bool done() const { return at_ >= events_.size(); }
  [[nodiscard]] int64_t row() const { return row_; }

  void next() {
    ++row_;
    if (++at_ == events_.size()) load();
  }

  void column(sqlite3_context* context, int column) const {
    constexpr std::array<const char*, 8> kKinds = {"call", "folded",   "sent", "received",
                                                   "",     "finished", "",     ""};
    if (column == kKind) {
      sqlite3_result_text(context, kKinds[static_cast<size_t>(events_[at_].kind())], -1,
                          SQLITE_STATIC);
    } else if (column == kFunction) {
      if (const Site* site = current_site())
        sqlite3_result_text(context, site->function.c_str(), -1, SQLITE_STATIC);
    } else if (const auto value = number(column)) {
      sqlite3_result_int64(context, *value);
    }
  }

 private:
  struct Site {
    std::string function;
    bool decoded;
  };

  void load() {
    at_ = 0;
    events_.clear();
    while (events_.empty() && blocks_.step()) {
      auto events = mpi::read_call_block(blocks_.blob(5));
      if (!events) throw Error("a block of MPI calls is damaged");
      events_ = std::move(*events);
    }
  }

  [[nodiscard]] const Site* current_site() const {
    const auto found = sites_.find({blocks_.integer(kStream), events_[at_].site()});
    return found != sites_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] int64_t to_ns(uint64_t ticks) const {
    return std::llround(static_cast<double>(static_cast<int64_t>(ticks)) * blocks_.real(4) / 1e6);
  }

  [[nodiscard]] std::optional<int64_t> number(int column) const {
    const mpi::Event& event = events_[at_];
    const bool folded = event.kind() == mpi::EventKind::Fold;
    const bool timed = folded || event.kind() == mpi::EventKind::Call;
    if (column <= kStream) return blocks_.optional_integer(column);
    if (column == kCalls) return folded ? event.bytes() : timed ? 1 : 0;
    if (column == kStart || column == kEnd || column == kTime) {
      if (!timed) return std::nullopt;
      if (column == kTime) return to_ns(folded ? event.folded_ticks() : event.ticks());
      return blocks_.integer(3) + to_ns(event.start + (column == kEnd ? event.ticks() : 0));
    }
    const Site* site = current_site();
    if (site == nullptr) return std::nullopt;
    if (column == kSite) return event.site();
    if (!site->decoded) return std::nullopt;
    if (column == kBytes) return event.bytes();
    if (column == kComm)
      return event.comm() != 0 ? std::optional<int64_t>(event.comm()) : std::nullopt;
    if (column == kPeer) return event.peer >= 0 ? std::optional<int64_t>(event.peer) : std::nullopt;
    return event.comm() != 0 && event.tag >= 0 ? std::optional<int64_t>(event.tag) : std::nullopt;
  }

  Statement blocks_;
  std::map<std::pair<int64_t, int64_t>, Site> sites_;
  std::vector<mpi::Event> events_;
  size_t at_ = 0;
  int64_t row_ = 0;
};

struct Table : sqlite3_vtab {
  const Database* database;
};

struct Cursor : sqlite3_vtab_cursor {
  std::optional<Events> events;
};

Events& events_of(sqlite3_vtab_cursor* cursor) {
  return *static_cast<Cursor*>(cursor)->events;
}

// No exception may pass through SQLite.
template <class Action>
int guarded(sqlite3_vtab_cursor* cursor, Action action) {
  try {
    action();
    return SQLITE_OK;
  } catch (const std::exception& error) {
    cursor->pVtab->zErrMsg = sqlite3_mprintf("%s", error.what());
    return SQLITE_ERROR;
  }
}

sqlite3_module make_module() {
  sqlite3_module module{};
  module.xConnect = [](sqlite3* handle, void* database, int, const char* const*,
                       sqlite3_vtab** table, char**) {
    const int result = sqlite3_declare_vtab(handle, kDeclaration);
    if (result == SQLITE_OK) *table = new Table{{}, static_cast<const Database*>(database)};
    return result;
  };
  module.xDisconnect = [](sqlite3_vtab* table) {
    delete static_cast<Table*>(table);
    return SQLITE_OK;
  };
  // Always a whole scan, so the planner should make it the outer loop of a join.
  module.xBestIndex = [](sqlite3_vtab*, sqlite3_index_info* info) {
    info->estimatedCost = 1e12;
    return SQLITE_OK;
  };
  module.xOpen = [](sqlite3_vtab*, sqlite3_vtab_cursor** cursor) {
    *cursor = new Cursor{};
    return SQLITE_OK;
  };
  module.xClose = [](sqlite3_vtab_cursor* cursor) {
    delete static_cast<Cursor*>(cursor);
    return SQLITE_OK;
  };
  module.xFilter = [](sqlite3_vtab_cursor* cursor, int, const char*, int, sqlite3_value**) {
    return guarded(cursor, [&] {
      static_cast<Cursor*>(cursor)->events.emplace(*static_cast<Table*>(cursor->pVtab)->database);
    });
  };
  module.xNext = [](sqlite3_vtab_cursor* cursor) {
    return guarded(cursor, [&] { events_of(cursor).next(); });
  };
  module.xEof = [](sqlite3_vtab_cursor* cursor) { return events_of(cursor).done() ? 1 : 0; };
  module.xColumn = [](sqlite3_vtab_cursor* cursor, sqlite3_context* context, int column) {
    events_of(cursor).column(context, column);
    return SQLITE_OK;
  };
  module.xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* row) {
    *row = events_of(cursor).row();
    return SQLITE_OK;
  };
  return module;
}

}  // namespace

void add_mpi_calls_table(const Database& database) {
  static const sqlite3_module module = make_module();
  sqlite3_create_module(database.handle(), "mpi_calls", &module, const_cast<Database*>(&database));
}

}  // namespace perfwrap::store
