#include "app/formats/text/text_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <utility>

#include "app/formats/text/gzip.h"
#include "core/text/encoding.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"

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
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw failure(std::strerror(errno));
  std::string bytes;
  const auto append = [&](std::string_view piece) {
    check_size(bytes.size() + piece.size());
    bytes += piece;
  };
  std::string chunk(1 << 16, '\0');
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get()) != 0) throw failure(std::strerror(errno));
    append(std::string_view(chunk).substr(0, count));
  }
  if (is_gzip(bytes) && !gunzip(std::exchange(bytes, {}), append)) {
    throw failure("its gzip data is cut short or damaged");
  }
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
