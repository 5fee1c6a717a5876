#include "app/formats/settings/types.h"

#include <bit>
#include <limits>

#include "core/text/number_text.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

// Numbers may be in quotes and sizes may be bare, so each scalar is parsed from its text.
std::string scalar_text(const Value& value, std::string_view expected) {
  if (value.kind == Value::Kind::kText) return std::string(trim(value.text));
  if (value.kind != Value::Kind::kInteger && value.kind != Value::Kind::kReal) reject(value, expected);
  return to_text(value);
}

template <class Number>
Type<Number> number(std::string_view noun, Number min, Number max) {
  const std::string description = fmt::format("{} from {} to {}", noun, min, max);
  const auto read = [=](const Value& value) {
    const auto parsed = to_number<Number>(scalar_text(value, description), min, max);
    if (!parsed) reject(value, description);
    return *parsed;
  };
  return {description, read, [](const Number& value) { return Value(value); },
          [=] {
            return schema::in_range(schema::of_kinds({std::integral<Number> ? "integer" : "number"}), min,
                                    max);
          }};
}

// A size may be a bare number, and no other quantity may.
template <class Quantity>
Value quantity_schema() {
  return std::same_as<Quantity, Bytes> ? schema::of_kinds({"string", "number"})
                                       : schema::of_kinds({"string"});
}

template <class Quantity>
Type<Quantity> quantity(std::string_view noun, Quantity (*parse)(std::string_view), Quantity min,
                        Quantity max) {
  const std::string description = fmt::format("{} from {} to {}", noun, to_text(min), to_text(max));
  const auto read = [=](const Value& value) {
    const Quantity parsed = parse(scalar_text(value, description));
    if (parsed < min || parsed > max) reject(value, description);
    return parsed;
  };
  return {description, read, [](const Quantity& value) { return Value(to_text(value)); },
          quantity_schema<Quantity>};
}

}  // namespace

void reject(const Value& found, std::string_view expected) {
  throw InputError(fmt::format("expected {}, found {}", expected, to_text(found)));
}

Type<bool> boolean() {
  const auto read = [](const Value& value) {
    if (value.kind == Value::Kind::kBoolean) return value.integer != 0;
    const std::string word = lower_case(value.text);
    if (word == "true" || word == "on" || word == "yes") return true;
    if (word == "false" || word == "off" || word == "no") return false;
    reject(value, "true or false");
  };
  return {"true or false", read, [](const bool& flag) { return Value(flag); },
          [] { return schema::of_kinds({"boolean"}); }};
}

Type<std::string> text(std::string_view description) {
  const auto read = [expected = std::string(description)](const Value& value) {
    if (value.text.empty() || value.text.find('\0') != std::string::npos)
      reject(value, expected + " in quotes");
    return value.text;
  };
  return {std::string(description), read,
          [](const std::string& words) { return words.empty() ? Value() : Value(words); },
          [] { return schema::of_kinds({"string"}); }};
}

Type<std::uint32_t> whole(std::uint32_t min, std::uint32_t max) { return number("a whole number", min, max); }

Type<std::uint64_t> any_whole() {
  return number<std::uint64_t>("a whole number", 0, std::numeric_limits<std::int64_t>::max());
}

Type<GpuId> gpu() {
  const auto numbers = number<std::uint32_t>("a GPU's number", 0, topology::kMaxGpus - 1);
  return {"a GPU's number", [=](const Value& value) { return GpuId{numbers.read(value)}; },
          [](const GpuId& id) { return Value(index_of(id)); }, numbers.schema};
}

Type<double> real(double min, double max) { return number("a number", min, max); }

Type<double> fraction() {
  return {"a fraction from 0 to 1",
          [](const Value& value) { return parse_fraction(scalar_text(value, "a fraction")); },
          [](const double& share) { return Value(share); },
          [] { return schema::in_range(schema::of_kinds({"number", "string"}), 0, 1); }};
}

Type<Time> duration(Time min, Time max) { return quantity("a time", parse_time, min, max); }

Type<Period> long_period(Period min, Period max) { return quantity("a period", parse_period, min, max); }

Type<Bytes> size(Bytes min, Bytes max) {
  Type<Bytes> type = quantity("a size", parse_bytes, min, max);
  type.read = [read = type.read](const Value& value) {
    // TOML has made 500.0 of 500.000 by now.
    if (value.kind == Value::Kind::kReal && value.real >= 1 && value.real < 1000)
      throw InputError("a point in a number of bytes may group its digits: write them plainly");
    return read(value);
  };
  return type;
}

Type<Bytes> power_of_two_size(Bytes min, Bytes max) {
  Names allowed;
  for (Bytes each = min; each <= max; each = each * 2) allowed.push_back(std::to_string(each.count()));
  const std::string description = either(allowed) + " bytes";
  const auto read = [=](const Value& value) {
    const Bytes parsed = parse_bytes(scalar_text(value, description));
    const bool is_power = std::has_single_bit(static_cast<std::uint64_t>(parsed.count()));
    if (parsed < min || parsed > max || !is_power) reject(value, description);
    return parsed;
  };
  return {description, read, [](const Bytes& bytes) { return Value(bytes.count()); }, quantity_schema<Bytes>};
}

Type<Rate> rate(Rate min, Rate max) { return quantity("a rate", parse_rate, min, max); }

std::size_t position_among(const Names& words, const Value& value) {
  if (value.kind != Value::Kind::kText) reject(value, either(words));
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (equal_ignoring_case(words[i], trim(value.text))) return i;
  }
  throw InputError(unknown_name("value", value.text, words));
}

}  // namespace weft::formats
