#include "formats/traces/chakra_groups.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/text.h"
#include "topology/settings.h"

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

}  // namespace

bool looks_like_group_file(const TextFile& file) {
  const std::size_t first = file.text.find_first_not_of(" \t\n");
  return first != std::string::npos && file.text[first] == '{';
}

workload::GroupTable read_group_file(const TextFile& file, Warnings& /*warnings*/) {
  if (file.text.find("\"traceEvents\"") != std::string::npos ||
      file.text.find("\"nodes\"") != std::string::npos) {
    throw InputError({file.path},
                     "this is a raw PyTorch or Kineto trace: convert it with Chakra's "
                     "chakra_trace_link and chakra_converter, and give one of the .et files");
  }
  json root;
  try {
    root = json::parse(file.text);
  } catch (const json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError({file.path}, printable(cause.substr(cause.find("] ") + 2)));
  }
  workload::GroupTable groups;
  for (const auto& [name, ranks] : root.items()) groups[name] = read_ranks(name, ranks, {file.path});
  return groups;
}

workload::GroupTable read_process_groups(std::string_view values, const Location& where) {
  // The JSON is wrapped as Python prints a list of one string: ['...'].
  constexpr std::size_t kWrapping = 2;
  if (values.find("pg_name") == std::string_view::npos) return {};
  const json list = json::parse(values.substr(kWrapping, values.size() - 2 * kWrapping), nullptr, false);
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
