#include "formats/text_file.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>

#include "core/encoding.h"
#include "core/quantity_text.h"
#include "core/text.h"

namespace weft::formats {

std::string read_bytes(const std::string& path, const Location& named_at, Bytes limit) {
  const auto failure = [&](std::string_view cause) {
    return InputError(named_at, fmt::format("cannot read {}: {}", path, cause));
  };
  const auto check_size = [&](std::uintmax_t size) {
    if (size <= static_cast<std::uintmax_t>(limit.count())) return;
    throw failure(fmt::format("it holds more than the limit of {}", to_text(limit)));
  };
  std::error_code has_no_size;  // as a pipe
  if (const auto size = std::filesystem::file_size(path, has_no_size); !has_no_size) check_size(size);
  // zlib passes a file that is not gzip through unchanged.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw failure(std::strerror(errno));
  std::string bytes;
  std::string chunk(1 << 16, '\0');
  for (int count = 0; (count = gzread(file.get(), chunk.data(), static_cast<unsigned>(chunk.size()))) > 0;) {
    check_size(bytes.size() + static_cast<std::size_t>(count));
    bytes.append(chunk, 0, static_cast<std::size_t>(count));
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO) throw failure(std::strerror(errno));
  if (status != Z_OK) throw failure("its gzip data is cut short or damaged");
  return bytes;
}

TextFile as_text_file(const std::string& path, std::string bytes) {
  TextFile file{path, decode_text(path, std::move(bytes))};
  if (std::ranges::count(file.text, '\n') <= kMaxLines) return file;
  throw InputError({path}, fmt::format("a file may have at most {} lines", grouped(kMaxLines)));
}

void check_tree_size(const TextFile& file) {
  if (Bytes(std::ssize(file.text)) <= kMaxTreeSize) return;
  throw InputError({file.path}, fmt::format("TOML or JSON may hold at most {}", to_text(kMaxTreeSize)));
}

}  // namespace weft::formats
