// One rank's file of a Chakra execution trace: length-prefixed protobuf messages, the metadata and then
// nodes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::formats {

// The fields and attributes that a replay needs.
struct ChakraNode {
  enum class Type : std::uint8_t {
    kInvalid,
    kMetadata,
    kLoad,
    kStore,
    kCompute,
    kSend,
    kReceive,
    kCollective
  };

  std::uint64_t id = 0;
  std::string name;
  Type type = Type::kInvalid;
  std::vector<std::uint64_t> data_deps;
  std::vector<std::uint64_t> ctrl_deps;
  std::uint64_t start_micros = 0;
  std::uint64_t duration_micros = 0;
  std::string input_values;
  std::string output_values;
  std::optional<std::int64_t> stream;
  std::int64_t thread = 0;
  std::vector<bool> involved_dim;
  bool has_record_id = false;  // which only PyTorch's profiler gives
  bool on_cpu = false;
  std::optional<std::int64_t> comm_type;
  std::optional<std::int64_t> comm_size;
  std::optional<std::int64_t> comm_src;
  std::optional<std::int64_t> comm_dst;
  std::int64_t comm_tag = 0;
  std::int64_t num_ops = 0;
  std::string group;  // empty for all ranks
};

struct ChakraAttribute {
  std::string_view name;
  std::optional<std::int64_t> number;  // writers disagree on the types, so any will do
  std::string_view text;
  std::vector<bool> flags;
};

// Passes over an attribute that a replay does not need.
void set_attribute(ChakraNode& node, const ChakraAttribute& attribute);

// Throws an InputError without a location.
ChakraNode::Type chakra_node_type(std::uint64_t number);

// The format has no magic number, so this asks whether the bytes start with well-formed metadata.
bool looks_like_chakra(std::string_view bytes);

// Throws an InputError at `path`.
std::vector<ChakraNode> read_chakra_nodes(const std::string& path, std::string_view bytes);

}  // namespace weft::formats
