// The viewer's sentences about states and calls.
#pragma once

#include "gui/model/summary.h"

namespace perfwrap::gui {

// By state.
inline constexpr std::array<const char*, model::kStateCount> kStateMeanings = {
    "working",
    "inside MPI",
    "spinning",
    "working in the kernel",
    "queued: stopped by a quota",
    "queued: kept from idle CPUs",
    "queued behind other programs",
    "queued behind the job itself",
    "waiting for another worker",
    "waiting for a lock",
    "waiting for Python's GIL",
    "waiting for storage",
    "asleep",
    "blocked otherwise"};

const char* channel_meaning(size_t channel);

// "92% queued": what is worst in a lane, if it takes a fair part, and else how much it works.
std::string lane_text(const std::array<float, timeline::kChannelCount>& sums);

// The states that have time, the longest first.
std::vector<size_t> states_by_time(const model::Account& account);
// Safe to show and to paste, with its line ends kept.
std::string printable_lines(std::string_view text);
// Undoes the wrapping of a terminal's paragraphs: a line that is indented further goes on the last.
std::string unwrapped(std::string_view text);
// What the button of a fix copies: its line to paste, or else its words.
std::string fix_to_copy(const Fix& fix);
// "12.5%"
std::string share_text(double part, double whole);
// "1,234,567"
std::string grouped(int64_t count);

// "MPI_Send", or "120 short calls".
std::string call_name(const Run& run, const Call& call);
const Run::Place& place_of(const Run& run, const Summary::Place& place);
// What it is, and then all that is known of it.
Strings call_lines(const Run& run, const ThreadCall& chosen);
// The ledger and the MPI table, with tabs between their columns.
std::string summary_text(const Run& run, const Summary& summary);

}  // namespace perfwrap::gui
