// RUN/command.private: the one file that has the words behind a run's placeholders. Only its owner
// can read it.
//
//   file  = "# " command "\n" entry...
//   entry = placeholder " " size " " word "\n"
//
// The first line is for people. The launcher writes it with its own entries before any agent adds
// more. Appends from two nodes may overlap on NFS, so a reader skips what is no whole entry.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "privacy/harmless.h"
#include "privacy/placeholders.h"

namespace perfwrap {

inline constexpr const char* kPrivateFile = "command.private";
// Agents add nothing beyond this. The command itself is bounded by the kernel, and always fits.
inline constexpr int64_t kMostPrivateBytes = 4 << 20;

// By placeholder.
using HiddenWords = std::map<std::string, std::string, std::less<>>;

// Notes each word in `words`. Both must outlive the result.
Hide hide_into(HiddenWords& words, const Placeholders& placeholders);

// These two return false on failure, and errno says why. The first masks the command's secrets.
bool create_private_file(const std::string& folder, const Strings& command,
                         const HiddenWords& words);
// Adds those that keep it within `most_bytes`.
bool add_to_private_file(const std::string& folder, const HiddenWords& words, int64_t most_bytes);
// Empty if the file is missing or is not ours to read.
HiddenWords read_private_file(const std::string& folder);

// With the words in place of their placeholders, and kHidden for those that `words` lacks.
std::string restore_word(std::string_view word, const HiddenWords& words);
// The same for prose and lines to paste, in which a word is quoted as a shell would need it.
std::string restore_text(std::string_view text, const HiddenWords& words);

}  // namespace perfwrap
