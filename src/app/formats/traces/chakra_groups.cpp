#include "app/formats/traces/chakra_groups.h"

#include <fmt/core.h>

#include <set>

#include "app/formats/format.h"
#include "app/formats/text/json_reader.h"
#include "app/formats/text/line_reader.h"
#include "core/text/number_text.h"
#include "core/text/text.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

using nlohmann::json;

std::vector<workload::Rank> read_ranks(std::string_view name, const json& list, const Location& where) {
  const auto wrong = [&] {
    return InputError(
        where, fmt::format("group {}: expected a list of different ranks, such as [0, 2]", in_quotes(name)));
  };
  if (!list.is_array()) throw wrong();
  std::vector<workload::Rank> ranks;
  std::set<workload::Rank> seen;
  for (const json& item : list) {
    if (!item.is_number_unsigned() || item.get<std::uint64_t>() >= topology::kMaxGpus) throw wrong();
    ranks.push_back(workload::Rank{item.get<std::uint32_t>()});
    if (!seen.insert(ranks.back()).second) throw wrong();
  }
  return ranks;
}

// An object whose first value is a list of numbers.
bool looks_like_group_file(const TextFile& file) {
  std::string_view rest = after_comments(file.text);
  if (!rest.starts_with('{')) return false;
  rest = after_comments(rest.substr(1));
  if (rest.starts_with('}') || (rest.size() > 1 && starts_with_digit(rest.substr(1)))) return true;
  rest = after_comments(rest.substr(std::min(rest.find(':'), rest.size() - 1) + 1));
  return rest.starts_with('[') && after_comments(rest.substr(1)).find_first_of("{\"") != 0;
}

Input::Content read_group_file(const TextFile& file, Warnings& /*warnings*/) {
  const json root = read_json(file, "group");
  if (!root.is_object()) throw InputError({file.path}, R"(expected groups, such as {"1": [0, 2]})");
  workload::GroupTable groups;
  for (const auto& [name, ranks] : root.items()) groups[name] = read_ranks(name, ranks, {file.path});
  return groups;
}

}  // namespace

const Format kChakraGroups{"a list of Chakra groups", looks_like_group_file, read_group_file};

workload::GroupTable read_process_groups(std::string_view values, const Location& where) {
  // The JSON is wrapped as Python prints a list of one string: ['...'].
  constexpr std::size_t kWrapping = 2;
  if (values.find("pg_name") == std::string_view::npos) return {};
  const TextFile unwrapped{where.file, std::string(values.substr(kWrapping, values.size() - 2 * kWrapping))};
  const json list = read_json(unwrapped, "group");
  if (!list.is_array()) throw InputError(where, "the metadata node's process groups are not a JSON list");
  workload::GroupTable groups;
  for (const json& entry : list) {
    if (!entry.contains("pg_name") || !entry.contains("ranks")) continue;
    const json& given = entry["pg_name"];
    if (given.is_structured()) throw InputError(where, "a process group's pg_name is not a name");
    const std::string name = given.is_string() ? given.get<std::string>() : given.dump();
    groups[name] = read_ranks(name, entry["ranks"], where);
  }
  return groups;
}

}  // namespace weft::formats
