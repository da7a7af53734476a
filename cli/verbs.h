// Each verb reads the words that follow its name, and throws Error or returns its exit status.
#pragma once

#include "base/text.h"
#include "preload/launch/launch.h"

namespace perfwrap::cli {

// Does not return once the command has started: it ends as the command did.
int run_verb(const Strings& words);
int report_verb(const Strings& words);
// Does not return once the viewer has started.
int view_verb(const Strings& words);
int watch_verb(const Strings& words);
int rebind_verb(const Strings& words);
int compare_verb(const Strings& words);
int predict_verb(const Strings& words);
int verify_verb(const Strings& words);
int sweep_verb(const Strings& words);
int check_verb(const Strings& words);
int attach_verb(const Strings& words);
int query_verb(const Strings& words);
int export_verb(const Strings& words);
int explain_verb(const Strings& words);

struct Verb {
  const char* name;
  int (*action)(const Strings& words);
};
inline constexpr std::array<Verb, 14> kVerbs = {{{"run", run_verb},
                                                 {"report", report_verb},
                                                 {"view", view_verb},
                                                 {"watch", watch_verb},
                                                 {"rebind", rebind_verb},
                                                 {"compare", compare_verb},
                                                 {"predict", predict_verb},
                                                 {"verify", verify_verb},
                                                 {"sweep", sweep_verb},
                                                 {"check", check_verb},
                                                 {"attach", attach_verb},
                                                 {"query", query_verb},
                                                 {"export", export_verb},
                                                 {"explain", explain_verb}}};

inline constexpr size_t kLargestScriptBytes = 4 << 20;  // Slurm's own default limit

// For a command that starts with sbatch. Returns its exit status.
int submit(launch::Request request);
bool has_viewer();

}  // namespace perfwrap::cli
