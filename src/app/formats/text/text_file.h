// Reads a file however it was saved. Every reader starts here, and sees only UTF-8 with "\n" line ends.
#pragma once

#include <string>

#include "app/formats/text/input_limits.h"
#include "app/formats/text/warnings.h"
#include "core/error.h"

namespace weft::formats {

struct TextFile {
  std::string path;
  std::string text;
};

// The content, decompressed if it is gzip. Errors are reported at `named_at`, where the user gave the path.
std::string read_bytes(const std::string& path, const Location& named_at, Bytes limit = kMaxFileSize);

TextFile as_text_file(const std::string& path, std::string bytes);

// For formats that are held as a tree, which takes many times the room of its text.
void check_tree_size(const TextFile& file);

}  // namespace weft::formats
