// Tells what a step was doing. Most steps have no sample of their own, so they share those of the
// steps that are like them: of one role, between the same calls, and about as long.
#pragma once

#include "analyzer/predict/trace.h"

namespace perfwrap::model {

class TeamWorks;

class Mixer {
 public:
  Mixer(const Model& model, const TeamWorks& works) : model_(model), works_(works) {}

  // The step's mix, to which its samples are added. Steps with another `context` are not like it.
  int add(ThreadId thread, const Step& step, int context);
  // For what the teams of this thread's role do in that part of their work.
  int of_team(ThreadId master, TeamPart part);
  std::vector<Mix> finish();

 private:
  // Who, and which kind of sample.
  using Family = std::pair<int, int>;
  struct TeamMixes {
    int together = kNone, serial = kNone, uneven = kNone;
  };

  [[nodiscard]] int kin_of(ThreadId thread) const;
  const TeamMixes& team_mixes(ThreadId master);

  const Model& model_;
  const TeamWorks& works_;
  std::map<std::pair<Family, int>, int> ids_;
  std::vector<Weights> stacks_;
  std::map<int, TeamMixes> teams_;
};

}  // namespace perfwrap::model
