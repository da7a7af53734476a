// The thresholds that mean the same in every stage of the analysis.
#pragma once

namespace perfwrap::model {

// Of a whole: less is the noise of a few samples, or too little to act on.
inline constexpr double kSlightShare = 0.03;
// What holds for less of the time is not worth a word in a report.
inline constexpr double kNotableShare = 0.1;
// What holds for this much of it is the rule. Starts, ends and hand-overs take the rest.
inline constexpr double kUsualShare = 0.8;

// With fewer, it may be chance where a thread was found.
inline constexpr int kTellingSamples = 5;
// With fewer, a share that is counted from them is off by a third or more.
inline constexpr int kCountableSamples = 10;

// Starting and stopping a thread take a few waits and wake-ups, and handing work over takes more.
inline constexpr int kWaitsOfLife = 8;

}  // namespace perfwrap::model
