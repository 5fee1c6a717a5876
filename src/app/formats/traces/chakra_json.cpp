#include "app/formats/traces/chakra_json.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "app/formats/text/json_reader.h"
#include "app/formats/text/line_reader.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using nlohmann::json;

// In the order of their numbers in the schema.
constexpr auto kNodeTypeNames =
    std::to_array<std::string_view>({"invalid_node", "metadata_node", "mem_load_node", "mem_store_node",
                                     "comp_node", "comm_send_node", "comm_recv_node", "comm_coll_node"});
constexpr auto kCommTypeNames =
    std::to_array<std::string_view>({"all_reduce", "reduce", "all_gather", "gather", "scatter", "broadcast",
                                     "all_to_all", "reduce_scatter", "reduce_scatter_block", "barrier"});

// Protobuf writes a number of 64 bits as text.
std::optional<std::int64_t> integer_in(const json& value) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number_float() && std::abs(value.get<double>()) < 9e18)
    return std::llround(value.get<double>());
  return value.is_string() ? to_number<std::int64_t>(value.get_ref<const std::string&>()) : std::nullopt;
}

std::uint64_t count_in(const json& value, std::string_view key) {
  const std::optional<std::int64_t> number = integer_in(value);
  if (number >= 0) return static_cast<std::uint64_t>(number.value());
  throw InputError(fmt::format("has a {} that is no whole number", in_quotes(key)));
}

std::uint64_t number_among(std::span<const std::string_view> names, const json& value, std::string_view key) {
  if (!value.is_string() || integer_in(value)) return count_in(value, key);
  const std::string name = lower_case(value.get<std::string>());
  const auto found = std::ranges::find(names, name == "coll_comm_node" ? "comm_coll_node" : name);
  if (found != names.end()) return static_cast<std::uint64_t>(found - names.begin());
  throw InputError(fmt::format("has the unknown {} {}", key, in_quotes(name)));
}

std::vector<std::uint64_t> ids_in(const json& list, std::string_view key) {
  std::vector<std::uint64_t> ids;
  for (const json& id : list) ids.push_back(count_in(id, key));
  return ids;
}

void set_json_attribute(ChakraNode& node, const std::string& name, const json& value) {
  ChakraAttribute attribute{name, integer_in(value)};
  if (name == "comm_type")
    attribute.number = static_cast<std::int64_t>(number_among(kCommTypeNames, value, name));
  if (value.is_string()) attribute.text = value.get_ref<const std::string&>();
  if (name == "involved_dim") {
    for (const json& flag : value.contains("values") ? value["values"] : value)
      attribute.flags.push_back(count_in(flag, name) != 0);
  }
  set_attribute(node, attribute);
}

std::string text_in(const json& value) { return value.is_string() ? value.get<std::string>() : ""; }

// Each is {"name": ..., "int64Val": ...}, or the like for another type.
void set_listed_attributes(ChakraNode& node, const json& list) {
  for (const json& attribute : list) {
    if (!attribute.contains("name")) continue;
    for (const auto& [type, value] : attribute.items()) {
      if (type.ends_with("Val") || type.ends_with("List"))
        set_json_attribute(node, text_in(attribute["name"]), value);
    }
  }
}

void set_field(ChakraNode& node, const std::string& key, const json& value) {
  // The layouts spell the same fields in three manners.
  std::string field = lower_case(key);
  std::erase(field, '_');
  if (field == "id") {
    node.id = count_in(value, key);
  } else if (field == "name") {
    node.name = text_in(value);
  } else if (field == "type" || field == "nodetype") {
    node.type = chakra_node_type(number_among(kNodeTypeNames, value, key));
  } else if (field == "datadeps" || field == "ctrldeps") {
    (field == "datadeps" ? node.data_deps : node.ctrl_deps) = ids_in(value, key);
  } else if (field == "runtime" || field == "durationmicros") {
    node.duration_micros = count_in(value, key);
  } else if (field == "starttimemicros") {
    node.start_micros = count_in(value, key);
  } else if ((field == "inputs" || field == "outputs") && value.contains("values")) {
    (field == "inputs" ? node.input_values : node.output_values) = text_in(value["values"]);
  } else if (field == "attr") {
    set_listed_attributes(node, value);
  } else {
    set_json_attribute(node, key, value);
  }
}

}  // namespace

bool looks_like_chakra_json(std::string_view text) {
  if (!after_comments(text).starts_with('{')) return false;
  const auto has = [&](std::string_view word) { return has_json_key(text, word); };
  return has("workload_graph") || (has("nodes") && has("node_type")) ||
         ((has("attr") || has("version")) && text.find("_NODE\"") != std::string_view::npos);
}

std::vector<ChakraNode> read_chakra_json(const TextFile& file) {
  std::vector<json> messages = read_json_sequence(file);
  const json& first = messages.front();
  const char* const key = first.contains("workload_graph") ? "workload_graph" : "nodes";
  // The jsonizer's first message is the metadata.
  std::span<const json> listed = std::span(messages).subspan(1);
  if (first.contains(key)) {
    if (!first[key].is_array() || !listed.empty())
      throw InputError({file.path}, fmt::format("expected one list of nodes under {}", in_quotes(key)));
    listed = first[key].get_ref<const json::array_t&>();
  }
  if (listed.empty()) throw InputError({file.path}, "this Chakra trace has no nodes");
  std::vector<ChakraNode> nodes;
  for (const json& fields : listed) {
    try {
      if (!fields.is_object()) throw InputError("is no JSON object");
      ChakraNode node;
      for (const auto& [name, value] : fields.items()) set_field(node, name, value);
      nodes.push_back(std::move(node));
    } catch (const InputError& error) {
      throw InputError({file.path}, fmt::format("node {} of the list {}", nodes.size() + 1, error.what()));
    }
  }
  return nodes;
}

}  // namespace weft::formats
