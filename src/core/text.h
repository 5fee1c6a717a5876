// Small things that readers and messages do with the user's text.
#pragma once

#include <string>
#include <string_view>

namespace weft {

// Without the spaces, tabs and no-break spaces at either end.
std::string_view trim(std::string_view text);

// For ASCII letters.
std::string lower_case(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

// With control characters replaced, so that it cannot steer a terminal.
std::string printable(std::string_view text);

// For a message: printable, in double quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace weft
