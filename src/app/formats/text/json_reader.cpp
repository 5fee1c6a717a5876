#include "app/formats/text/json_reader.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "app/formats/text/line_reader.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

// Empties the lines that start with "#", and does not remove them, so that errors keep their line numbers.
std::string without_comment_lines(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    kept.append(trim(line).starts_with('#') ? "" : line).append(text.empty() ? "" : "\n");
  }
  return kept;
}

}  // namespace

nlohmann::json read_json(const TextFile& file, std::string_view noun) {
  using nlohmann::json;
  check_tree_size(file);
  std::set<std::string> keys;
  const auto check = [&](int depth, json::parse_event_t event, const json& parsed) {
    if (static_cast<std::size_t>(depth) > kMaxNesting)
      throw InputError({file.path}, fmt::format("values nest more than {} deep", kMaxNesting));
    if (depth == 1 && event == json::parse_event_t::key && !keys.insert(parsed.get<std::string>()).second)
      throw InputError({file.path},
                       fmt::format("{} {} is given twice", noun, in_quotes(parsed.get<std::string>())));
    return true;
  };
  try {
    return json::parse(without_comment_lines(file.text), check, true, true);
  } catch (const json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError({file.path}, "not valid JSON: " + printable(cause.substr(cause.find("] ") + 2)));
  }
}

// The values are made one list, and keep their lines.
std::vector<nlohmann::json> read_json_sequence(const TextFile& file) {
  check_tree_size(file);
  std::string list = "[";
  int depth = 0;
  bool in_text = false;
  bool is_escaped = false;
  bool has_value = false;
  for (const char c : without_comment_lines(file.text)) {
    if (!in_text && (c == '{' || c == '[') && depth++ == 0 && std::exchange(has_value, true)) list += ',';
    if (!in_text && (c == '}' || c == ']')) --depth;
    if (c == '"' && !is_escaped) in_text = !in_text;
    is_escaped = c == '\\' && !is_escaped;
    list += c;
  }
  nlohmann::json values = read_json({file.path, list + (depth == 0 ? "\n]" : "")}, "key");
  if (values.empty()) throw InputError({file.path}, "not valid JSON: it holds no value");
  return std::move(values.get_ref<nlohmann::json::array_t&>());
}

bool has_json_key(std::string_view text, std::string_view key) {
  const std::string quoted = fmt::format("\"{}\"", key);
  for (std::size_t at = text.find(quoted); at != std::string_view::npos; at = text.find(quoted, at + 1)) {
    if (after_comments(text.substr(at + quoted.size())).starts_with(':')) return true;
  }
  return false;
}

}  // namespace weft::formats
