// Small things that readers and messages do with the user's text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

// Without the spaces, tabs and no-break spaces at either end.
std::string_view trim(std::string_view text);

// Empty parts are kept, so there is always at least one.
std::vector<std::string_view> split(std::string_view text, char separator);

// For ASCII letters.
std::string lower_case(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

// With control characters replaced, so that it cannot steer a terminal.
std::string printable(std::string_view text);

// For a message: printable, in double quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

// "a, b and c", given "and".
std::string listed(const std::vector<std::string>& items, std::string_view conjunction);

// "16,384".
std::string grouped(std::uint64_t number);

// "1 flow", "2,048 flows". `plural` is for nouns that need more than an "s".
std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural = {});

}  // namespace weft
