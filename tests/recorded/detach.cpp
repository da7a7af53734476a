// Copies a spool file so that no binary on any machine passes for one that the job ran. A kept
// recording then gives the same report everywhere.
//
//   detach <FROM.spool >TO.spool
#include <iostream>
#include <iterator>

#include "schemas/spool_codec.h"

int main() try {
  using namespace perfwrap::spool;
  const std::string bytes(std::istreambuf_iterator<char>(std::cin), {});
  std::string records;
  const Damage damage = read_blocks(bytes, [&](Record&& record) {
    if (auto* module = std::get_if<Module>(&record)) module->modified_s = 0;
    if (auto* site = std::get_if<MpiSite>(&record)) site->module_modified_s = 0;
    append_record(records, record);
  });
  std::cout << make_block(records, Packing::Zstd) << std::flush;
  return damage.bytes == 0 && std::cout ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
