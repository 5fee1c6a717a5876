// Reads a text file however it was saved. Every reader starts here, and sees only UTF-8 with "\n" line ends.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace weft::formats {

// What was accepted but deserves a word, each as "file:line: text".
using Warnings = std::vector<std::string>;

void warn(Warnings& warnings, const Location& where, const std::string& text);

struct TextFile {
  std::string path;
  std::string text;
};

// The content, decompressed if it is gzip. Errors are reported at `named_at`, where the user gave the path.
std::string read_bytes(const std::string& path, const Location& named_at);

// Takes UTF-8, UTF-16 and Windows-1252, with or without a byte-order mark, and any kind of line end.
TextFile decode_text(const std::string& path, std::string bytes, Warnings& warnings);

}  // namespace weft::formats
