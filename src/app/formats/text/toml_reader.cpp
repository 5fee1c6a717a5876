#include "app/formats/text/toml_reader.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <optional>
#include <set>

#include "app/formats/format.h"
#include "app/formats/text/input_limits.h"
#include "app/formats/text/line_reader.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

class Converter {
 public:
  Converter(std::string origin, bool has_lines) : origin_(std::move(origin)), has_lines_(has_lines) {}

  Value convert(const toml::node& node, const toml::source_region& source, std::size_t depth) const {
    if (depth > kMaxNesting) {
      throw InputError(locate(source), fmt::format("values nest more than {} deep", kMaxNesting));
    }
    Value value = content(node, depth);
    value.where = locate(source);
    return value;
  }

 private:
  Location locate(const toml::source_region& source) const {
    return {origin_, has_lines_ ? source.begin.line : 0};
  }

  Value content(const toml::node& node, std::size_t depth) const {
    if (const auto* table = node.as_table()) return entries(*table, depth);
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* integer = node.as_integer()) return integer->get();
    if (const auto* real = node.as_floating_point()) return real->get();
    if (const auto* flag = node.as_boolean()) return flag->get();
    if (!node.is_array()) throw InputError(locate(node.source()), "no setting takes a date or a time of day");
    Value list = Value::list();
    for (const toml::node& item : *node.as_array())
      list.items.push_back(convert(item, item.source(), depth + 1));
    return list;
  }

  Value entries(const toml::table& table, std::size_t depth) const {
    std::vector<const toml::key*> keys;
    for (const auto& [key, node] : table) keys.push_back(&key);
    std::ranges::sort(keys, [](auto* a, auto* b) { return a->source().begin < b->source().begin; });
    Value value = Value::table();
    std::set<std::string> seen;
    for (const toml::key* key : keys) {
      std::string name = lower_case(key->str());
      if (!seen.insert(name).second) {
        throw InputError(locate(key->source()), fmt::format("{} is given twice", in_quotes(name)));
      }
      value.entries.push_back({std::move(name), convert(*table.get(*key), key->source(), depth + 1)});
    }
    return value;
  }

  std::string origin_;
  bool has_lines_;
};

// The length of the string that `text` starts with, with its quotes.
std::size_t string_length(std::string_view text) {
  const bool has_lines = text.starts_with(R"(""")") || text.starts_with("'''");
  const std::string_view quotes = text.substr(0, has_lines ? 3 : 1);
  std::size_t end = quotes.size();
  for (; end < text.size() && !text.substr(end).starts_with(quotes); ++end) {
    if (text[end] == '\\' && quotes.front() == '"') ++end;
  }
  // Further quotes ahead of the closing three are part of the string.
  return std::min(has_lines ? text.find_first_not_of(quotes.front(), end) : end + 1, text.size());
}

// toml++ limits the nesting of brackets, but recurses without limit on a.b.c...
void check_dotted_keys(const TextFile& file) {
  std::size_t dots = 0;
  for (std::string_view rest = file.text; !rest.empty();) {
    const char c = rest.front();
    if (c == '#' || c == '\n' || c == ',' || c == '=') dots = 0;
    if (c == '.' && ++dots > kMaxNesting) {
      const std::string_view read = std::string_view(file.text).substr(0, file.text.size() - rest.size());
      const auto line = static_cast<std::size_t>(std::ranges::count(read, '\n')) + 1;
      throw InputError({file.path, line}, fmt::format("values nest more than {} deep", kMaxNesting));
    }
    if (c == '#') {
      take_line(rest);
    } else {
      rest.remove_prefix(c == '"' || c == '\'' ? string_length(rest) : 1);
    }
  }
}

// The commonest slip is a quantity or a word without quotes.
std::string advice_on(const TextFile& file, std::size_t line) {
  LineReader lines(file);
  while (lines.line() < line && lines.next_line()) {
  }
  const std::size_t equals = lines.rest().find('=');
  if (lines.line() != line || equals == std::string_view::npos) return "";
  const std::string_view value = trim(lines.rest().substr(equals + 1));
  if (value.empty() || value.find_first_of("\"'[{") != std::string_view::npos) return "";
  if (value.starts_with("\u201c") || value.starts_with("\u201e")) return ". Use straight quotes";
  if (starts_with_digit(value) && value.find(',') != std::string_view::npos)
    return ". Use a decimal point, and no grouping";
  return fmt::format(". Words and quantities go in quotes, as in {}", in_quotes(value));
}

std::optional<Value> read_as_toml(std::string_view typed, const Location& where) {
  if (typed.find_first_of("#\n") != std::string_view::npos) return std::nullopt;
  const TextFile file{where.file, fmt::format("value = {}", typed)};
  try {
    check_dotted_keys(file);
    const toml::table table = toml::parse(file.text);
    const toml::node& node = *table.get("value");
    if (node.is_date() || node.is_time() || node.is_date_time()) return std::nullopt;
    return Converter(where.file, false).convert(node, node.source(), 0);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

Value read_word(std::string_view typed, const Location& where) {
  Value value = read_as_toml(typed, where).value_or(Value(typed));
  if (value.kind != Value::Kind::kText) value.text = typed;
  value.where = where;
  return value;
}

bool looks_like_toml(const TextFile& file) {
  for (LineReader lines(file); lines.next_line();) {
    const std::string_view line = lines.rest();
    if (line.starts_with('[') || line.find('=') != std::string_view::npos) return true;
  }
  return false;
}

Input::Content read_scenario(const TextFile& file, Warnings& /*warnings*/) {
  return ScenarioTree{read_toml(file)};
}

}  // namespace

const Format kScenario{"a scenario", looks_like_toml, read_scenario};

Value read_toml(const TextFile& file) {
  check_tree_size(file);
  check_dotted_keys(file);
  try {
    return Converter(file.path, true).convert(toml::parse(file.text), {}, 0);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    if (error.description().find("nested value depth") != std::string_view::npos)
      throw InputError({file.path, line}, fmt::format("values nest more than {} deep", kMaxNesting));
    const bool repeated = error.description().find("redefine") != std::string_view::npos;
    throw InputError({file.path, line}, fmt::format("not valid TOML: {}{}", printable(error.description()),
                                                    repeated ? "" : advice_on(file, line)));
  }
}

Value read_typed_value(std::string_view typed, const Location& where) {
  typed = trim(typed);
  if (typed.empty()) {
    Value nothing;
    nothing.where = where;
    return nothing;
  }
  const bool bracketed = typed.starts_with('[') && typed.ends_with(']');
  const bool is_list = bracketed || typed.find(',') != std::string_view::npos;
  if (!is_list || typed.starts_with('{') || read_as_toml(typed, where)) return read_word(typed, where);
  Value list = Value::list();
  list.text = typed;
  list.where = where;
  for (const std::string_view item : split(bracketed ? typed.substr(1, typed.size() - 2) : typed, ',')) {
    list.items.push_back(read_word(trim(item), where));
  }
  return list;
}

}  // namespace weft::formats
