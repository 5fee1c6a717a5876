#include "core/error.h"
#include "core/period.h"
#include "core/text/quantity_text.h"
#include "fuzz/targets.h"

namespace weft::fuzz {
namespace {

template <class Value>
bool parses(Value (*parse)(std::string_view), std::string_view text, Value& value) {
  try {
    value = parse(text);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

template <class Quantity>
bool survives_printing(Quantity (*parse)(std::string_view), std::string_view text) {
  Quantity value;
  if (!parses(parse, text, value)) return false;
  ensure(value >= Quantity(), "no quantity is negative");
  Quantity again;
  ensure(parses(parse, to_text(value), again) && again == value, "a printed quantity reads back");
  return true;
}

}  // namespace

bool try_quantities(std::string_view bytes) {
  const bool is_time = survives_printing(parse_time, bytes);
  const bool is_period = survives_printing(parse_period, bytes);
  const bool is_size = survives_printing(parse_bytes, bytes);
  const bool is_rate = survives_printing(parse_rate, bytes);
  double fraction = 0;
  const bool is_fraction = parses(parse_fraction, bytes, fraction);
  ensure(fraction >= 0 && fraction <= 1, "a fraction is from 0 to 1");
  return is_time || is_period || is_size || is_rate || is_fraction;
}

}  // namespace weft::fuzz
