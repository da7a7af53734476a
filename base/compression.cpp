#include "base/compression.h"

#include <zstd.h>

#include <memory>

namespace perfwrap {

std::string compress(std::string_view bytes) {
  constexpr int kLevel = 1;  // higher ones cost the agent more than they save
  thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                                ZSTD_freeCCtx);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), bytes.data(),
                                        bytes.size(), kLevel);
  frame.resize(ZSTD_isError(size) != 0 ? 0 : size);
  return frame;
}

std::optional<size_t> unpacked_size(std::string_view frame) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  // The error values are larger still.
  return size <= kMaxUnpackedSize ? std::optional<size_t>(size) : std::nullopt;
}

std::optional<std::string> decompress(std::string_view frame, size_t most_bytes) {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                ZSTD_freeDCtx);
  const auto size = unpacked_size(frame);
  if (!size || *size > most_bytes) return std::nullopt;
  std::string bytes(*size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), frame.data(), frame.size()) !=
      *size)
    return std::nullopt;
  return bytes;
}

}  // namespace perfwrap
