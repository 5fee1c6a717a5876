#include "network/wire/describe.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text/text.h"
#include "network/wire/transport_layout.h"

namespace weft::wire {
namespace {

// In the order of Body's alternatives.
constexpr std::array<std::string_view, std::variant_size_v<Body>> kTypeNames{
    "write", "ack", "sack", "nack", "probe", "endpoint-request", "endpoint-response"};

// The fields that a line of text has room for.
constexpr std::array<std::string_view, 18> kSummaryFields{
    "dqp",         "psn",          "ar",       "rtx",
    "msn",         "immediate",    "syndrome", "m",
    "pr",          "op",           "mpr",      "sack_offset",
    "sack_bitmap", "nack_reason",  "probe_id", "port_status_mask",
    "entropy",     "payload_bytes"};

// Replaces the value of a field that is listed already.
void put(std::vector<Field>& fields, Field field) {
  const auto listed = std::ranges::find(fields, field.name, &Field::name);
  if (listed == fields.end()) {
    fields.push_back(std::move(field));
  } else {
    *listed = std::move(field);
  }
}

std::int64_t number(auto value) { return static_cast<std::int64_t>(to_bits(value)); }

// Lists the fields within the first `size` bytes of a layout.
class FieldLister : public FieldCursor {
 public:
  FieldLister(std::size_t size, std::vector<Field>& fields) : size_(size), fields_(fields) {}

  template <class Range, class Value>
  void field(Range /*range*/, std::string_view name, const Value& value) {
    if (start() + Range::kEndByte > size_) return;
    if constexpr (std::is_same_v<Value, bool>) {
      put(fields_, {name, value});
    } else if constexpr (std::is_same_v<Value, std::uint64_t>) {
      put(fields_, {name, fmt::format("{:#x}", value)});
    } else {
      put(fields_, {name, number(value)});
    }
  }

 private:
  std::size_t size_;
  std::vector<Field>& fields_;
};

std::string_view type_name(const Decoded& decoded) {
  return decoded.verdict == Verdict::kMrc ? kTypeNames[decoded.transport.body.index()] : "other";
}

void list_envelope(const Decoded& decoded, std::vector<Field>& fields) {
  const Envelope& envelope = decoded.envelope;
  if (envelope.outer) {
    put(fields, {"outer_destination", address_text(envelope.outer->destination)});
    put(fields, {"outer_source", address_text(envelope.outer->source)});
  }
  if (envelope.srh) {
    put(fields, {"srh_segment", address_text(envelope.srh->segment)});
    put(fields, {"srh_segments_left", number(envelope.srh->segments_left)});
  }
  put(fields, {"source", address_text(envelope.ip.source, envelope.ip.version)});
  put(fields, {"destination", address_text(envelope.ip.destination, envelope.ip.version)});
  put(fields, {"dscp", number(envelope.outermost().dscp)});
  put(fields, {"ecn", number(envelope.outermost().ecn)});
  put(fields, {"hop_limit", number(envelope.outermost().hop_limit)});
  if (envelope.ip.version == IpVersion::kV6) put(fields, {"flow_label", number(envelope.ip.flow_label)});
  put(fields, {"source_port", number(envelope.source_port)});
  put(fields, {"destination_port", number(envelope.destination_port)});
  put(fields, {"udp_length", number(decoded.udp_length)});
}

void list_transport(const Decoded& decoded, std::vector<Field>& fields) {
  put(fields, {"trimmed", decoded.trimmed});
  if (decoded.icrc_ok) put(fields, {"icrc_ok", *decoded.icrc_ok});
  put(fields, {"ev", number(decoded.envelope.entropy())});
  FieldLister lister(decoded.header_bytes, fields);
  lay_out(lister, decoded.transport);
  if (std::holds_alternative<Write>(decoded.transport.body)) {
    put(fields, {"payload_bytes", number(decoded.payload_size)});
  }
}

// A flag appears as its name, and only if it is set.
std::string field_text(const Field& field) {
  if (const auto* const flag = std::get_if<bool>(&field.value)) {
    return *flag ? fmt::format(" {}", field.name) : "";
  }
  if (const auto* const text = std::get_if<std::string>(&field.value)) {
    return fmt::format(" {}={}", field.name, *text);
  }
  const std::int64_t value = std::get<std::int64_t>(field.value);
  if (field.name == "entropy" || field.name == "port_status_mask") {
    return fmt::format(" {}={:#x}", field.name, value);
  }
  return fmt::format(" {}={}", field.name, value);
}

std::string route_text(const Envelope& envelope) {
  std::string text = fmt::format("{} > {}", address_text(envelope.ip.source, envelope.ip.version),
                                 address_text(envelope.ip.destination, envelope.ip.version));
  if (envelope.outer) text += " via " + address_text(envelope.outer->destination);
  if (envelope.srh && envelope.srh->segments_left > 0) text += " then " + address_text(envelope.srh->segment);
  return text + " ";
}

}  // namespace

std::vector<Field> list_fields(const Decoded& decoded) {
  std::vector<Field> fields{{"type", std::string(type_name(decoded))},
                            {"psn"},
                            {"dqp"},
                            {"trimmed", false},
                            {"icrc_ok"},
                            {"outer_destination"}};
  if (decoded.has_addresses) list_envelope(decoded, fields);
  if (decoded.verdict == Verdict::kMrc) {
    list_transport(decoded, fields);
  } else {
    put(fields, {is_damage(decoded.verdict) ? "error" : "note", std::string(explain(decoded.verdict))});
  }
  return fields;
}

std::string summarise(const Decoded& decoded) {
  std::string text = decoded.has_addresses ? route_text(decoded.envelope) : "";
  text += type_name(decoded);
  if (decoded.verdict != Verdict::kMrc) return fmt::format("{} ({})", text, explain(decoded.verdict));

  text += fmt::format(" ev={:#x}", decoded.envelope.entropy());
  for (const Field& field : list_fields(decoded)) {
    if (std::ranges::count(kSummaryFields, field.name) != 0) text += field_text(field);
  }
  if (decoded.envelope.outermost().ecn == Ecn::kCongestion) text += " [CE]";
  if (decoded.trimmed) return text + " [trimmed]";
  if (!decoded.icrc_ok) return text + " [truncated by the capture]";
  return *decoded.icrc_ok ? text : text + " [bad iCRC]";
}

void FrameTally::add(const Decoded& decoded) {
  ++frames;
  if (decoded.verdict == Verdict::kMrc) ++mrc;
  if (is_damage(decoded.verdict) || !decoded.icrc_ok.value_or(true)) ++damaged;
}

std::string FrameTally::text() const {
  return fmt::format("{}: {} MRC, {} damaged", counted(frames, "frame"), grouped(mrc), grouped(damaged));
}

}  // namespace weft::wire
