// One rank's file of a Chakra execution trace: length-prefixed protobuf messages, the metadata and then
// nodes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::formats {

// The fields and attributes that a replay needs. The file's bytes must outlive its string views.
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
  std::string_view name;
  Type type = Type::kInvalid;
  std::vector<std::uint64_t> data_deps;
  std::uint64_t duration_micros = 0;
  std::string_view input_values;
  bool on_cpu = false;
  std::optional<std::int64_t> comm_type;
  std::optional<std::int64_t> comm_size;
  std::optional<std::int64_t> comm_src;
  std::optional<std::int64_t> comm_dst;
  std::int64_t comm_tag = 0;
  std::int64_t num_ops = 0;
  std::string group;  // empty for all ranks
};

// The format has no magic number, so this asks whether the bytes start with well-formed metadata.
bool looks_like_chakra(std::string_view bytes);

// Throws an InputError at `path`.
std::vector<ChakraNode> read_chakra_nodes(const std::string& path, std::string_view bytes);

}  // namespace weft::formats
