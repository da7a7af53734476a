// Decides which threads become OTF2's locations, and what each one shows.
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/figures.h"
#include "report/export/otf2.h"
#include "report/export/otf2/calls.h"

namespace perfwrap::render {
namespace otf2 {
namespace {

using db::Trace;

// Some failures, such as that of the last write, reach only the library's error handler.
OTF2_ErrorCode first_failure = OTF2_SUCCESS;

OTF2_ErrorCode note_failure(void*, const char*, uint64_t, const char*, OTF2_ErrorCode code,
                            const char*, va_list) {
  if (first_failure == OTF2_SUCCESS && code > OTF2_SUCCESS) first_failure = code;
  return code;
}

template <class Handle>
Handle* checked(Handle* handle) {
  if (handle == nullptr) check(first_failure != OTF2_SUCCESS ? first_failure : OTF2_ERROR_INVALID);
  return handle;
}

class Archive {
 public:
  Archive(const Trace& trace, const std::string& folder, const std::string& name)
      : trace_(trace), definitions_(trace) {
    static constexpr OTF2_FlushCallbacks kAlwaysFlush = {
        [](void*, OTF2_FileType, OTF2_LocationRef, void*, bool) -> OTF2_FlushType {
          return OTF2_FLUSH;
        },
        nullptr};
    if (definitions_.processes().empty())
      throw Error("no process of this run was recorded, and an OTF2 trace needs one");
    first_failure = OTF2_SUCCESS;
    OTF2_Error_RegisterCallback(note_failure, nullptr);
    // A group of all ranks must fit in one chunk of definitions.
    const uint64_t chunk_bytes =
        std::clamp<uint64_t>(2 * sizeof(uint64_t) * definitions_.processes().size(),
                             OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
    archive_.reset(checked(OTF2_Archive_Open(folder.c_str(), name.c_str(), OTF2_FILEMODE_WRITE,
                                             OTF2_CHUNK_SIZE_MIN, chunk_bytes, OTF2_SUBSTRATE_POSIX,
                                             OTF2_COMPRESSION_NONE)));
    check(OTF2_Archive_SetFlushCallbacks(archive_.get(), &kAlwaysFlush, nullptr));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_.get()));
    check(OTF2_Archive_SetCreator(archive_.get(), "perfwrap"));
    for (const Trace::Marker& marker : trace.markers)
      markers_.emplace(marker.process, marker.thread);
  }

  Omissions write() {
    check(OTF2_Archive_OpenEvtFiles(archive_.get()));
    check(OTF2_Archive_OpenDefFiles(archive_.get()));
    for (uint32_t group = 0; group < definitions_.processes().size(); ++group) write_process(group);
    check(OTF2_Archive_CloseEvtFiles(archive_.get()));
    check(OTF2_Archive_CloseDefFiles(archive_.get()));
    check(OTF2_Archive_SetBoolProperty(archive_.get(), "OTF2::MPI_COMMUNICATION_COMPLETE",
                                       omissions_.folded + omissions_.without_communicator == 0,
                                       true));
    definitions_.write(checked(OTF2_Archive_GetGlobalDefWriter(archive_.get())));
    check(OTF2_Archive_Close(archive_.release()));
    check(first_failure);
    return omissions_;
  }

 private:
  void write_process(uint32_t group) {
    const int64_t id = definitions_.processes()[group];
    const Trace::Process& process = trace_.processes.at(id);
    std::vector<Trace::Curve> curves = trace_.process_curves(id);
    if (nodes_.insert(process.node).second) {
      for (Trace::Curve& curve : trace_.node_curves(process.node))
        curves.push_back({"node: " + curve.name, curve.unit, std::move(curve.points)});
    }
    OTF2_LocationRef next = group;
    for (const Trace::Thread& thread : process.threads) {
      const bool has_marks = markers_.contains({id, thread.id});
      // MPI's own helper threads would each take a row.
      if (definitions_.has_ranks() && next != group && !thread.is_active && !has_marks &&
          thread.streams.empty())
        continue;
      write_location(next, thread,
                     has_marks || !thread.streams.empty() ? trace_.phases_of({id, thread.id})
                                                          : states_of(thread),
                     std::exchange(curves, {}));
    }
    for (const int64_t owner : {id, Trace::kNobody}) {
      if (markers_.erase({owner, Trace::kNobody}) > 0)
        write_location(next, {.name = "marks"}, trace_.phases_of({owner}), {});
    }
  }

  [[nodiscard]] std::vector<Trace::Span> states_of(const Trace::Thread& thread) const {
    std::vector<Trace::Span> spans;
    for (const Trace::State& state : trace_.states_of(thread))
      spans.push_back({model::kBandMeanings[state.band], state.start_ns, state.end_ns});
    return spans;
  }

  // As Score-P numbers them, the thread is in the upper half of `next`, and the group in the lower.
  void write_location(OTF2_LocationRef& next, const Trace::Thread& thread,
                      const std::vector<Trace::Span>& spans,
                      const std::vector<Trace::Curve>& curves) {
    const OTF2_LocationRef id = std::exchange(next, next + (uint64_t{1} << 32));
    const auto group = static_cast<uint32_t>(id);
    Location location(checked(OTF2_Archive_GetEvtWriter(archive_.get(), id)), definitions_, spans,
                      curves);
    write_calls(trace_, definitions_.processes()[group], thread, definitions_, location,
                omissions_);
    const int64_t end_ns = location.finish();
    uint64_t events = 0;
    check(OTF2_EvtWriter_GetNumberOfEvents(location.writer(), &events));
    check(OTF2_Archive_CloseEvtWriter(archive_.get(), location.writer()));
    // Readers expect this file, though it has nothing to say.
    check(OTF2_Archive_CloseDefWriter(archive_.get(),
                                      checked(OTF2_Archive_GetDefWriter(archive_.get(), id))));
    definitions_.add_location(
        id, group, thread.tid != 0 ? fmt::format("{} {}", thread.name, thread.tid) : thread.name,
        events, end_ns);
  }

  const Trace& trace_;
  Definitions definitions_;
  std::unique_ptr<OTF2_Archive, OTF2_ErrorCode (*)(OTF2_Archive*)> archive_{nullptr,
                                                                            OTF2_Archive_Close};
  std::set<std::pair<int64_t, int64_t>> markers_;
  std::set<int64_t> nodes_;  // whose curves are written
  Omissions omissions_;
};

}  // namespace
}  // namespace otf2

Strings write_otf2(const db::Trace& trace, const std::string& folder, const std::string& name) {
  const otf2::Omissions omissions = otf2::Archive(trace, folder, name).write();
  Strings sentences;
  if (omissions.folded > 0) {
    sentences.push_back(fmt::format(
        "{} came too fast to be kept one by one. Their messages are missing, so Scalasca cannot "
        "replay this trace, and Vampir may join the wrong ends of some.",
        count_text(static_cast<double>(omissions.folded), "short call")));
  }
  if (omissions.without_communicator > 0) {
    sentences.push_back(fmt::format(
        "The messages of {} are missing: they were on an intercommunicator, or on one with a rank "
        "that was not recorded.",
        count_text(static_cast<double>(omissions.without_communicator), "call")));
  }
  return sentences;
}

}  // namespace perfwrap::render
