#include "catalog/python.h"

#include "base/text.h"
#include "catalog/interpreter.h"

namespace perfwrap::catalog {
namespace {

constexpr std::string_view kLibraryFolders =
    " /site-packages/ /dist-packages/ /lib/python3 /lib64/python3 ";
constexpr std::string_view kPlumbing =
    " /multiprocessing/ /multiprocess/ /concurrent/futures/ /joblib/ /loky/ /zmq/ /queue.py "
    "/threading.py /selectors.py /socket.py /subprocess.py pickle /dill/ /asyncio/ /tornado/ "
    "/msgpack/ -packages/distributed/ /dask/base.py /dask/order.py /dask/tokenize.py "
    "/dask/delayed.py /dask/_task_spec.py /ray/_private/ /ray/_common/ /ray/remote_function.py "
    "/ray/actor.py /ray/util/tracing/ ";
constexpr std::string_view kSupport =
    " /collections/ /contextlib.py /copyreg.py /enum.py /weakref.py /_weakrefset.py ";

}  // namespace

bool is_interpreter_file(std::string_view path) {
  return is_interpreter_name(base_name(path));
}

bool is_library_file(std::string_view file) {
  // NumPy makes its wrappers from strings, in <__array_function__ internals>.
  return file.starts_with("<frozen ") || file.starts_with("<__") ||
         contains_any(file, kLibraryFolders);
}

bool is_import_machinery(std::string_view file) {
  return file.starts_with("<frozen importlib");
}

bool is_plumbing_file(std::string_view file) {
  return is_library_file(file) && contains_any(file, kPlumbing);
}

bool is_support_file(std::string_view file) {
  return file == kGeneratedFile || file.starts_with("<frozen ") ||
         (is_library_file(file) && contains_any(file, kSupport));
}

bool starts_targets(std::string_view file) {
  return (file.ends_with("/threading.py") || file.ends_with("/process.py")) &&
         is_library_file(file);
}

std::string import_name_of(std::string_view file) {
  constexpr std::string_view kPackages = "-packages/", kEnding = ".py";
  if (const size_t at = file.rfind(kPackages); at != std::string_view::npos) {
    file.remove_prefix(at + kPackages.size());
    file = file.substr(0, file.find('/'));
  } else {
    file = base_name(file.ends_with("/__init__.py") ? file.substr(0, file.rfind('/')) : file);
  }
  if (file.ends_with(kEnding)) file.remove_suffix(kEnding.size());
  return std::string(file);
}

}  // namespace perfwrap::catalog
