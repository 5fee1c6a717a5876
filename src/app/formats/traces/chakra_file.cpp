#include "app/formats/traces/chakra_file.h"

#include <fmt/core.h>

#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "app/formats/text/input_limits.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;

constexpr auto kVarint = protozero::pbf_wire_type::varint;
constexpr auto kBytes = protozero::pbf_wire_type::length_delimited;
constexpr auto kFixed32 = protozero::pbf_wire_type::fixed32;
constexpr auto kFixed64 = protozero::pbf_wire_type::fixed64;

std::string_view text_of(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

pbf_reader take_message(std::string_view& bytes) {
  const char* start = bytes.data();
  const std::uint64_t length = protozero::decode_varint(&start, bytes.data() + bytes.size());
  bytes.remove_prefix(static_cast<std::size_t>(start - bytes.data()));
  if (length > bytes.size()) throw protozero::end_of_buffer_exception();
  bytes.remove_prefix(length);
  return {start, length};
}

std::int64_t rounded(double value) { return std::abs(value) < 9e18 ? std::llround(value) : -1; }

std::vector<bool> read_flags(pbf_reader list) {
  std::vector<bool> flags;
  while (list.next()) {
    if (list.tag_and_type() == tag_and_type(1, kBytes)) {
      for (const std::uint64_t flag : list.get_packed_uint64()) flags.push_back(flag != 0);
    } else if (list.tag_and_type() == tag_and_type(1, kVarint)) {
      flags.push_back(list.get_uint64() != 0);
    } else {
      list.skip();
    }
  }
  return flags;
}

ChakraAttribute read_attribute(pbf_reader reader) {
  ChakraAttribute result;
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case tag_and_type(1, kBytes):
        result.name = text_of(reader);
        break;
      case tag_and_type(3, kFixed64):
        result.number = rounded(reader.get_double());
        break;
      case tag_and_type(5, kFixed32):
        result.number = rounded(static_cast<double>(reader.get_float()));
        break;
      case tag_and_type(7, kVarint):
      case tag_and_type(9, kVarint):
      case tag_and_type(11, kVarint):
      case tag_and_type(13, kVarint):
      case tag_and_type(27, kVarint):
        result.number = reader.get_int64();
        break;
      case tag_and_type(15, kVarint):
      case tag_and_type(17, kVarint):
        result.number = reader.get_sint64();
        break;
      case tag_and_type(19, kFixed32):
        result.number = reader.get_fixed32();
        break;
      case tag_and_type(23, kFixed32):
        result.number = reader.get_sfixed32();
        break;
      case tag_and_type(21, kFixed64):
      case tag_and_type(25, kFixed64):
        result.number = reader.get_sfixed64();
        break;
      case tag_and_type(28, kBytes):
        result.flags = read_flags(reader.get_message());
        break;
      case tag_and_type(29, kBytes):
      case tag_and_type(31, kBytes):
        result.text = text_of(reader);
        break;
      default:
        reader.skip();
    }
  }
  return result;
}

std::string_view read_values(pbf_reader inputs) {
  while (inputs.next()) {
    if (inputs.tag_and_type() == tag_and_type(1, kBytes)) return text_of(inputs);
    inputs.skip();
  }
  return {};
}

ChakraNode read_node(pbf_reader reader) {
  ChakraNode node;
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case tag_and_type(1, kVarint):
        node.id = reader.get_uint64();
        break;
      case tag_and_type(2, kBytes):
        node.name = text_of(reader);
        break;
      case tag_and_type(3, kVarint):
        node.type = chakra_node_type(reader.get_uint64());
        break;
      case tag_and_type(4, kVarint):
        node.ctrl_deps.push_back(reader.get_uint64());
        break;
      case tag_and_type(4, kBytes):
        for (const std::uint64_t id : reader.get_packed_uint64()) node.ctrl_deps.push_back(id);
        break;
      case tag_and_type(6, kVarint):
        node.start_micros = reader.get_uint64();
        break;
      case tag_and_type(9, kBytes):
        node.output_values = read_values(reader.get_message());
        break;
      case tag_and_type(5, kVarint):
        node.data_deps.push_back(reader.get_uint64());
        break;
      case tag_and_type(5, kBytes):
        for (const std::uint64_t id : reader.get_packed_uint64()) node.data_deps.push_back(id);
        break;
      case tag_and_type(7, kVarint):
        node.duration_micros = reader.get_uint64();
        break;
      case tag_and_type(8, kBytes):
        node.input_values = read_values(reader.get_message());
        break;
      case tag_and_type(10, kBytes):
        set_attribute(node, read_attribute(reader.get_message()));
        break;
      default:
        reader.skip();
    }
  }
  return node;
}

// Takes the metadata off the front, and returns the schema's version, or its name as STAGE writes it. Empty
// if there is no such thing.
std::string_view take_version(std::string_view& bytes) {
  std::string_view version;
  try {
    for (pbf_reader metadata = take_message(bytes); metadata.next();) {
      if (metadata.tag_and_type() == tag_and_type(1, kBytes)) {
        const std::string_view text = text_of(metadata);
        if (starts_with_digit(text) && text.find('.') == 1) version = text;
      } else if (metadata.tag_and_type() != tag_and_type(2, kBytes)) {
        metadata.skip();
      } else if (const ChakraAttribute attribute = read_attribute(metadata.get_message());
                 attribute.name == "schema") {
        version = attribute.text;
      }
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return version;
}

// A length of zero also ends the file, as it does for Chakra's own reader.
bool has_node(std::string_view bytes) { return !bytes.empty() && bytes.front() != '\0'; }

// A node of two bytes takes a hundred times that in memory, so they are counted first.
bool has_too_many_nodes(std::string_view bytes) {
  try {
    for (std::size_t count = 0; count < kMaxChakraNodes && has_node(bytes); ++count) take_message(bytes);
  } catch (const protozero::exception&) {
    return false;  // reading the nodes says where
  }
  return has_node(bytes);
}

}  // namespace

void set_attribute(ChakraNode& node, const ChakraAttribute& attribute) {
  const auto& [name, number, text, flags] = attribute;
  if (name == "is_cpu_op") node.on_cpu = number.value_or(0) != 0;
  if (name == "comm_type") node.comm_type = number;
  if (name == "comm_size") node.comm_size = number;
  if (name == "comm_src") node.comm_src = number;
  if (name == "comm_dst") node.comm_dst = number;
  if (name == "comm_tag") node.comm_tag = number.value_or(0);
  if (name == "num_ops") node.num_ops = number.value_or(0);
  if (name == "stream") node.stream = number;
  if (name == "tid") node.thread = number.value_or(0);
  if (name == "rf_id") node.has_record_id = true;
  if (name == "involved_dim") node.involved_dim = flags;
  if (name == "pg_name" || name == "comm_group")
    node.group = number ? std::to_string(*number) : std::string(text);
}

ChakraNode::Type chakra_node_type(std::uint64_t number) {
  if (number <= index_of(ChakraNode::Type::kCollective)) return static_cast<ChakraNode::Type>(number);
  throw InputError(fmt::format("has the unknown type {}", number));
}

bool looks_like_chakra(std::string_view bytes) { return !take_version(bytes).empty(); }

std::vector<ChakraNode> read_chakra_nodes(const std::string& path, std::string_view bytes) {
  const std::size_t size = bytes.size();
  const std::string_view version = take_version(bytes);
  if (version.empty() || version == "0.0.1" || version.ends_with("chakra.0.0.1")) {
    throw InputError({path},
                     "this is no Chakra trace of schema 0.0.4 or later. Schema 0.0.1 numbers its "
                     "fields differently: convert the trace again with a newer Chakra");
  }
  if (has_too_many_nodes(bytes)) {
    throw InputError({path}, fmt::format("a rank may have at most {} nodes", grouped(kMaxChakraNodes)));
  }
  std::vector<ChakraNode> nodes;
  while (has_node(bytes)) {
    const std::size_t offset = size - bytes.size();
    try {
      nodes.push_back(read_node(take_message(bytes)));
    } catch (const protozero::exception&) {
      throw InputError({path}, fmt::format("the node at byte {} is cut short or damaged", offset));
    } catch (const InputError& error) {
      throw InputError({path}, fmt::format("the node at byte {} {}", offset, error.what()));
    }
  }
  if (bytes.size() > 1) {
    throw InputError({path}, fmt::format("the file is damaged: it has a zero in place of the node at byte {}",
                                         size - bytes.size()));
  }
  return nodes;
}

}  // namespace weft::formats
