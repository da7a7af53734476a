#include "report/db/call_events.h"

#include <cmath>

#include "base/error.h"
#include "schemas/call_block.h"

namespace perfwrap::db {
namespace {

std::string only(std::optional<int64_t> stream) {
  return stream ? " WHERE stream = " + std::to_string(*stream) : "";
}

}  // namespace

CallEvents::CallEvents(const Database& database, std::optional<int64_t> stream)
    : blocks_(database.prepare(
          "SELECT rank, thread, stream, start_ns, tick_fs, data FROM mpi_call_blocks "
          "JOIN mpi_streams ON id = stream" +
          only(stream) + " ORDER BY stream, mpi_call_blocks.rowid")) {
  for (Statement row = database.prepare(
           "SELECT stream, site, function, bytes IS NOT NULL FROM mpi_sites" + only(stream));
       row.step();) {
    sites_[{row.integer(0), row.integer(1)}] = {row.text(2), row.integer(3) != 0};
  }
  load();
}

void CallEvents::next() {
  if (++at_ == events_.size()) load();
}

const CallEvents::Site* CallEvents::site() const {
  const auto found = sites_.find({stream(), event().site()});
  return found != sites_.end() && event().kind() != mpi::EventKind::Fold ? &found->second : nullptr;
}

int64_t CallEvents::to_ns(uint64_t ticks) const {
  return std::llround(static_cast<double>(static_cast<int64_t>(ticks)) * blocks_.real(4) / 1e6);
}

void CallEvents::load() {
  at_ = 0;
  events_.clear();
  while (events_.empty() && blocks_.step()) {
    auto events = mpi::read_call_block(blocks_.blob(5));
    if (!events) throw Error("a block of MPI calls is damaged");
    events_ = std::move(*events);
  }
}

}  // namespace perfwrap::db
