// slow-io: workers wait for storage.

#include "analyzer/rules/focus.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "catalog/system.h"

namespace perfwrap::rules {
namespace {

// A disk that was idle needs a moment to load any program.
constexpr double kLeastSeconds = 0.5;

bool are_loading(const Model& model, const Weights& stacks) {
  double lead_s = 0;
  for (const auto& [stack, seconds] : stacks) {
    const bool loads =
        model.stacks.facts[stack].importing ||
        model.paths.list[model.paths.of_stack[stack]].activity == Activity::Importing;
    lead_s += loads ? seconds : -seconds;
  }
  return lead_s > 0;
}

Text advice_for(bool is_loading, bool is_on_network) {
  if (is_loading) {
    return phrase("It is loading its modules and libraries. {}",
                  is_on_network ? "This file system is on the network: put them in one container "
                                  "image, or copy them to the node's own disk ($TMPDIR) first."
                                : "A second run on the same node finds them in memory.");
  }
  return phrase(
      "Read and write less often and in larger pieces, and do not flush to disk at every step. {}",
      is_on_network ? "This file system is on the network: copy the data to the node's own disk "
                      "($TMPDIR) first, and the results back at the end."
                    : "Small files that are needed again and again can live in /dev/shm, which "
                      "counts as memory.");
}

Answer slow_io(const Situation& situation) {
  const Model& model = situation.model;
  const Recording& recording = model.recording;
  const model::Picked picked =
      model::pick(situation.trace, model::for_purpose(model::Purpose::Storage));
  if (situation.is_slight(picked) || picked.threads.empty()) return Clear{};
  const RoleId role = main_role(model, picked.threads);
  Weights mounts;
  Weights stacks;
  spool::ThreadIo io;
  for (const auto& [thread, seconds] : picked.threads) {
    recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
      if (seen.state != spool::State::OnStorage) return;
      if (seen.mount != kNone) mounts[seen.mount] += round.weight_s;
      if (seen.fullest_stack() != kNone) stacks[seen.fullest_stack()] += round.weight_s;
    });
    const spool::ThreadIo own = recording.threads[thread].io.value_or(spool::ThreadIo{});
    io.read_bytes += own.read_bytes;
    io.written_bytes += own.written_bytes;
  }
  const spool::Mount* mount = mounts.empty() ? nullptr : &recording.mounts[largest(mounts).first];
  // On a fast disk the call is often over before it can be read. One that was read bears the guess
  // out.
  for (const auto& [index, seconds] : mounts) {
    const spool::Mount& other = recording.mounts[index];
    if (mount != nullptr && mount->exact == 0 && other.exact != 0 && other.point == mount->point)
      mount = &other;
  }
  const auto spot = model::hottest_in_stacks(model, stacks);
  Finding finding{.summary = phrase("{} {} for storage{}{}.", role_does(model, role, "wait"),
                                    share_of_time(model, role, picked.threads),
                                    mount == nullptr ? ""
                                                     : phrase(", {}on {} ({})",
                                                              mount->exact != 0 ? "" : "probably ",
                                                              as_path(mount->point), mount->type),
                                    spot ? ", in " + hot_spot_text(*spot) : ""),
                  .evidence = {phrase("Those that waited read {} and wrote {}.",
                                      bytes_text(static_cast<double>(io.read_bytes)),
                                      bytes_text(static_cast<double>(io.written_bytes)))}};
  if (mount != nullptr)
    finding.evidence.push_back(mount->exact != 0
                                   ? "One of the files is " + as_path(mount->file) + "."
                                   : "They had " + as_path(mount->file) + " open.");
  finding.where = where_of(model, role, spot);
  finding.fix = {advice_for(are_loading(model, stacks),
                            mount != nullptr && catalog::is_network_file_system(mount->type))};
  finding.focus.threads = heaviest(picked.threads);
  return Found{.change = model::scaled(model::on_storage(model), 0),
               .finding = finding,
               .doubt = {0.7, 1.15},
               .too_small = largest(picked.threads).second < kLeastSeconds};
}

}  // namespace

extern const Rule kSlowIoRule{slow_io, kSomeWork, kFaultOfProgram};

}  // namespace perfwrap::rules
