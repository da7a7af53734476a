#include "analyzer/ingest/stored_words.h"

#include <algorithm>

#include "analyzer/ingest/ingest.h"
#include "base/file.h"
#include "schemas/spool_codec.h"

namespace perfwrap::ingest {

Placeholders placeholders_for(const std::string& run_folder) {
  // An agent's first block has the node's random boot id, which report.db lacks.
  constexpr size_t kSeedBytes = 4096;
  Strings names = spool_files(run_folder);
  std::erase(names, spool::kLaunchFile);
  const Mapping file = map_spool(run_folder, names.empty() ? spool::kLaunchFile : names[0]);
  return Placeholders(file.bytes().substr(0, kSeedBytes));
}

HiddenWords words_in_spool(const std::string& run_folder) {
  const Placeholders placeholders = placeholders_for(run_folder);
  Strings names = spool_files(run_folder);
  // The command's own words come first, and always fit.
  std::stable_partition(names.begin(), names.end(),
                        [](const std::string& name) { return name == spool::kLaunchFile; });
  HiddenWords words;
  int64_t bytes = 0;
  for (const std::string& name : names) {
    const Hide note = [&](std::string_view word) {
      std::string placeholder = placeholders.of(word);
      if ((name == spool::kLaunchFile || bytes < kMostPrivateBytes) &&
          words.emplace(placeholder, word).second)
        bytes += std::ssize(placeholder) + std::ssize(word);
      return placeholder;
    };
    spool::read_blocks(map_spool(run_folder, name).bytes(),
                       [&](spool::Record&& record) { keep_harmless(record, note); });
  }
  return words;
}

void save_stored_words(const std::string& run_folder) {
  if (path_exists(run_folder + "/" + kPrivateFile)) return;
  spool::read_blocks(map_spool(run_folder, spool::kLaunchFile).bytes(),
                     [&](spool::Record&& record) {
                       const auto* launch = std::get_if<spool::Launch>(&record);
                       if (launch == nullptr) return;
                       const Strings command = launch->command;
                       HiddenWords own;
                       keep_harmless(record, hide_into(own, Placeholders()));
                       if (!own.empty())
                         create_private_file(run_folder, command, words_in_spool(run_folder));
                     });
}

}  // namespace perfwrap::ingest
