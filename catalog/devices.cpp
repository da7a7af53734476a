#include "catalog/devices.h"

#include <cctype>

#include "base/text.h"

namespace perfwrap::catalog {

bool is_device_driver(std::string_view module) {
  return base_name(module).starts_with("libcuda.");
}

bool is_device_collectives_library(std::string_view module) {
  return base_name(module).starts_with("libnccl");
}

// A suffix tells the version, or the default stream. A copy to memory that is not pinned waits,
// also if it is called asynchronous.
bool awaits_device(std::string_view function) {
  return function.starts_with("cu") &&
         is_listed(
             " cudaDeviceSynchronize cudaStreamSynchronize cudaEventSynchronize cuCtxSynchronize "
             "cuStreamSynchronize cuEventSynchronize cuMemcpyDtoH cuMemcpyDtoHAsync ",
             function.substr(0, function.find('_')));
}

bool copies_with_device(std::string_view function) {
  return function.starts_with("cuMemcpyHtoD") || function.starts_with("cuMemcpyDtoH");
}

// A function of the user's C++ has its parameters in its name.
bool is_device_runtimes_function(std::string_view function) {
  constexpr std::string_view kPrefix = "cuda";
  return function.starts_with("libcudart_static_") ||
         (function.starts_with(kPrefix) && function.size() > kPrefix.size() &&
          std::isupper(static_cast<unsigned char>(function[kPrefix.size()])) != 0 &&
          !contains(function, "("));
}

}  // namespace perfwrap::catalog
