// Turns the bytes of a text file into text.
#pragma once

#include <string>

namespace weft {

// Takes UTF-8, or UTF-16 with its byte-order mark, with any kind of line end. Gives UTF-8 with "\n" and no
// mark. Nothing is guessed: anything else is an InputError at `path`.
std::string decode_text(const std::string& path, std::string bytes);

}  // namespace weft
