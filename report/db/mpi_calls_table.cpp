#include "report/db/mpi_calls_table.h"

#include <sqlite3.h>

#include <array>
#include <cstring>

#include "report/db/call_events.h"
#include "report_schema.h"

namespace perfwrap::db {
namespace {

// In the order of schemas/mpi_calls.sql.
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

std::optional<int64_t> number_in(const CallEvents& events, int column) {
  const mpi::Event& event = events.event();
  const bool folded = event.kind() == mpi::EventKind::Fold;
  const bool timed = folded || event.kind() == mpi::EventKind::Call;
  if (column == kRank) return events.rank();
  if (column == kThread) return events.thread();
  if (column == kStream) return events.stream();
  if (column == kCalls) return folded ? event.bytes() : timed ? 1 : 0;
  if (column == kStart || column == kEnd || column == kTime) {
    if (!timed) return std::nullopt;
    if (column == kTime) return events.to_ns(folded ? event.folded_ticks() : event.ticks());
    return column == kEnd ? events.end_ns() : events.start_ns();
  }
  const CallEvents::Site* site = events.site();
  if (site == nullptr) return std::nullopt;
  if (column == kSite) return event.site();
  if (!site->decoded) return std::nullopt;
  if (column == kBytes) return event.bytes();
  if (column == kComm)
    return event.comm() != 0 ? std::optional<int64_t>(event.comm()) : std::nullopt;
  if (column == kPeer) return event.peer >= 0 ? std::optional<int64_t>(event.peer) : std::nullopt;
  return event.comm() != 0 && event.tag >= 0 ? std::optional<int64_t>(event.tag) : std::nullopt;
}

void give_column(const CallEvents& events, sqlite3_context* context, int column) {
  constexpr std::array<const char*, 8> kKinds = {"call", "folded",   "sent", "received",
                                                 "",     "finished", "",     ""};
  if (column == kKind) {
    sqlite3_result_text(context, kKinds[static_cast<size_t>(events.event().kind())], -1,
                        SQLITE_STATIC);
  } else if (column == kFunction) {
    if (const CallEvents::Site* site = events.site())
      sqlite3_result_text(context, site->function.c_str(), -1, SQLITE_STATIC);
  } else if (const auto value = number_in(events, column)) {
    sqlite3_result_int64(context, *value);
  }
}

struct Table : sqlite3_vtab {
  const Database* database;
};

struct Cursor : sqlite3_vtab_cursor {
  std::optional<CallEvents> events;
  int64_t row = 0;
};

CallEvents& events_of(sqlite3_vtab_cursor* cursor) {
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
    const int result = sqlite3_declare_vtab(handle, strstr(kMpiCallsSchema, "CREATE"));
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
    ++static_cast<Cursor*>(cursor)->row;
    return guarded(cursor, [&] { events_of(cursor).next(); });
  };
  module.xEof = [](sqlite3_vtab_cursor* cursor) { return events_of(cursor).done() ? 1 : 0; };
  module.xColumn = [](sqlite3_vtab_cursor* cursor, sqlite3_context* context, int column) {
    give_column(events_of(cursor), context, column);
    return SQLITE_OK;
  };
  module.xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* row) {
    *row = static_cast<Cursor*>(cursor)->row;
    return SQLITE_OK;
  };
  return module;
}

}  // namespace

void add_mpi_calls_table(const Database& database) {
  static const sqlite3_module module = make_module();
  sqlite3_create_module(database.handle(), "mpi_calls", &module, const_cast<Database*>(&database));
}

}  // namespace perfwrap::db
