// Reads bytes as a file, without touching the disk, and prepares a small run from what they hold.
#pragma once

#include <string_view>

#include "app/formats/format.h"

namespace weft::fuzz {

bool try_format(const formats::Format& format, std::string_view bytes);

// Throws an InputError where `weft check` or the start of `weft run` would.
void use(formats::Input::Content content);

}  // namespace weft::fuzz
