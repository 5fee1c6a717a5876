#include "formats/text_file.h"

#include <fmt/core.h>
#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>

#include "core/quantity_text.h"
#include "formats/input_limits.h"

namespace weft::formats {
namespace {

using namespace std::string_view_literals;

// Empty if `bytes` is not valid in `encoding`.
std::optional<std::string> to_utf8(std::string& bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> closer(converter, iconv_close);
  std::string text;
  std::string chunk(1 << 16, '\0');
  char* in = bytes.data();
  for (std::size_t in_left = bytes.size(); in_left > 0;) {
    char* out = chunk.data();
    std::size_t out_left = chunk.size();
    const bool stopped = iconv(converter, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1);
    if (stopped && errno != E2BIG) return std::nullopt;
    text.append(chunk.data(), out);
  }
  return text;
}

// Without a byte-order mark, UTF-16 shows in the zero halves of its first two characters.
const char* utf16_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff")) return "UTF-16BE";
  if (bytes.size() < 4) return nullptr;
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return "UTF-16LE";
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return "UTF-16BE";
  return nullptr;
}

bool is_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

std::string as_utf8(const std::string& path, std::string bytes, Warnings& warnings) {
  if (const char* encoding = utf16_encoding(bytes)) {
    auto text = to_utf8(bytes, encoding);
    if (!text) throw InputError({path}, "the file starts as UTF-16 but is cut short or damaged");
    return std::move(*text);
  }
  if (bytes.find('\0') != std::string::npos || is_ascii(bytes) || to_utf8(bytes, "UTF-8")) return bytes;
  auto text = to_utf8(bytes, "WINDOWS-1252");
  if (!text) throw InputError({path}, "the file's encoding is unknown: save it as UTF-8");
  warn(warnings, {path}, "the file is not UTF-8, so it is read as Windows-1252");
  return std::move(*text);
}

// "\r\r\n" is one line end: it is what a second conversion to CRLF leaves.
void unify_line_ends(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    if (text[i] != '\r') {
      text[kept++] = text[i];
    } else if (!rest.starts_with("\r\n") && !rest.starts_with("\r\r\n")) {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
}

}  // namespace

void warn(Warnings& warnings, const Location& where, const std::string& text) {
  warnings.emplace_back(InputError(where, text).what());
}

std::string read_bytes(const std::string& path, const Location& named_at) {
  const auto failure = [&](std::string_view cause) {
    return InputError(named_at, fmt::format("cannot read {}: {}", path, cause));
  };
  // zlib passes a file that is not gzip through unchanged.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw failure(std::strerror(errno));
  std::string bytes;
  std::string chunk(1 << 16, '\0');
  for (int count = 0; (count = gzread(file.get(), chunk.data(), static_cast<unsigned>(chunk.size()))) > 0;) {
    if (Bytes(std::ssize(bytes) + count) > kMaxFileSize) {
      throw failure(fmt::format("it holds more than the limit of {}", to_text(kMaxFileSize)));
    }
    bytes.append(chunk, 0, static_cast<std::size_t>(count));
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO) throw failure(std::strerror(errno));
  if (status != Z_OK) throw failure("its gzip data is cut short or damaged");
  return bytes;
}

TextFile decode_text(const std::string& path, std::string bytes, Warnings& warnings) {
  std::string text = as_utf8(path, std::move(bytes), warnings);
  if (text.find('\0') != std::string::npos) throw InputError({path}, "this is not a text file");
  constexpr auto kByteOrderMark = "\ufeff"sv;
  while (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.ends_with('\x1a')) text.pop_back();  // the end-of-file mark that Windows' `copy` appends
  unify_line_ends(text);
  return {path, std::move(text)};
}

}  // namespace weft::formats
