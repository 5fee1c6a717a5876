#include "core/text/quantity_text.h"

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "core/error.h"
#include "core/period.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft {
namespace {

__extension__ using Wide = __int128;

struct UnitSuffix {
  std::string_view name;
  std::int64_t factor = 1;
};

constexpr std::int64_t kKilo = 1'000;
constexpr std::int64_t kMega = 1'000'000;
constexpr std::int64_t kGiga = 1'000'000'000;
constexpr std::int64_t kTera = 1'000'000'000'000;

// The lists that are printed from run from small to large.
constexpr auto kTimeUnits =
    std::to_array<UnitSuffix>({{"ps", 1}, {"ns", kKilo}, {"us", kMega}, {"ms", kGiga}, {"s", kTera}});
constexpr auto kOtherTimeUnits = std::to_array<UnitSuffix>({{"\u00b5s", kMega},
                                                            {"\u03bcs", kMega},
                                                            {"nsec", kKilo},
                                                            {"usec", kMega},
                                                            {"msec", kGiga},
                                                            {"sec", kTera},
                                                            {"min", 60 * kTera},
                                                            {"h", 3600 * kTera}});
constexpr auto kPeriodUnits =
    std::to_array<UnitSuffix>({{"s", 1}, {"min", 60}, {"h", 3600}, {"d", Period::kSecondsInDay}});
constexpr auto kOtherPeriodUnits = std::to_array<UnitSuffix>(
    {{"hours", 3600}, {"day", Period::kSecondsInDay}, {"days", Period::kSecondsInDay}});
constexpr auto kDecimalPrefixes = std::to_array<UnitSuffix>(
    {{"", 1}, {"k", kKilo}, {"M", kMega}, {"G", kGiga}, {"T", kTera}, {"P", 1000 * kTera}});
constexpr auto kBinaryPrefixes = std::to_array<UnitSuffix>(
    {{"Ki", 1LL << 10}, {"Mi", 1LL << 20}, {"Gi", 1LL << 30}, {"Ti", 1LL << 40}, {"Pi", 1LL << 50}});

// Leaves room above every quantity, as Time::never() does.
constexpr std::int64_t kLargest = Time::never().in_ps() - 1;

std::optional<std::int64_t> factor_of(std::span<const UnitSuffix> units, std::string_view name) {
  for (const UnitSuffix& unit : units) {
    if (equal_ignoring_case(unit.name, name)) return unit.factor;
  }
  return std::nullopt;
}

std::optional<std::int64_t> prefix_factor(std::string_view name) {
  const auto decimal = factor_of(kDecimalPrefixes, name);
  return decimal ? decimal : factor_of(kBinaryPrefixes, name);
}

// A number and its unit. The number is kept in decimal, so that "0.1us" is exact.
class Written {
 public:
  Written(std::string_view text, std::string_view expected) : text_(trim(text)), expected_(expected) {
    unit_ = text_;
    if (unit_.starts_with('-')) reject("it is negative");
    if (unit_.starts_with('+')) unit_.remove_prefix(1);
    read_digits();
    read_exponent();
    unit_ = trim(unit_);
    if (unit_.starts_with(',')) reject("a comma is ambiguous: use a decimal point, and no grouping");
  }

  std::string_view unit() const { return unit_; }

  // The number times `factor`, to the nearest whole.
  std::int64_t times(std::int64_t factor) const {
    Wide value = digits_ * factor;
    for (int i = 0; i < exponent_ && value <= kLargest; ++i) value *= 10;
    for (int i = -1; i > exponent_; --i) value /= 10;
    if (exponent_ < 0) value = (value + 5) / 10;
    if (value > kLargest) reject("it is too large");
    if (value == 0 && digits_ != 0) reject("it is too small");
    return static_cast<std::int64_t>(value);
  }

  bool is_whole() const {
    Wide rest = digits_;
    for (int i = 0; i > exponent_; --i, rest /= 10) {
      if (rest % 10 != 0) return false;
    }
    return true;
  }

  // As in "2.000".
  bool may_be_grouped() const { return exponent_ == -3 && digits_ > 0 && digits_ < 1'000'000; }

  // The nearest double to the number times 10^shift.
  double real(int shift) const {
    const std::string text = fmt::format("{}e{}", static_cast<std::int64_t>(digits_), exponent_ + shift);
    return to_number<double>(text).value_or(0);  // too small for a double
  }

  [[noreturn]] void reject(std::string_view reason) const {
    throw InputError(fmt::format("expected {}, found {}: {}", expected_, in_quotes(text_), reason));
  }
  [[noreturn]] void reject_unit() const {
    reject(unit_.empty() ? "the unit is missing" : "the unit " + in_quotes(unit_) + " is unknown");
  }

 private:
  void read_digits() {
    bool any = false;
    bool after_point = false;
    for (; !unit_.empty(); unit_.remove_prefix(1)) {
      const char c = unit_.front();
      if (c == '.' && !after_point) {
        after_point = true;
        continue;
      }
      if (!starts_with_digit(unit_)) break;
      any = true;
      if (digits_ <= kLargest / 10) {
        digits_ = digits_ * 10 + (c - '0');
        exponent_ -= after_point ? 1 : 0;
      } else if (!after_point) {
        reject("it is too large");
      }
    }
    if (!any) reject("it does not start with a number");
  }

  void read_exponent() {
    if (!unit_.starts_with('e') && !unit_.starts_with('E')) return;
    std::string_view rest = unit_.substr(unit_.substr(1).starts_with('+') ? 2 : 1);
    if (!starts_with_digit(rest.substr(rest.starts_with('-') ? 1 : 0))) return;
    const auto power = take_number<std::int8_t>(rest);
    if (!power) reject("its exponent is out of range");
    exponent_ += *power;
    unit_ = rest;
  }

  std::string_view text_;
  std::string_view expected_;
  std::string_view unit_;
  Wide digits_ = 0;
  int exponent_ = 0;
};

// Takes `suffix` off the end of `text`, in any letter case.
bool strip(std::string_view& text, std::string_view suffix) {
  if (text.size() < suffix.size()) return false;
  if (!equal_ignoring_case(text.substr(text.size() - suffix.size()), suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// In the largest of the powers of ten in `units` that is not above it.
std::string decimal_text(std::int64_t count, std::span<const UnitSuffix> units) {
  if (count < 0) return fmt::format("-{}", decimal_text(-count, units));
  UnitSuffix best = units.front();
  for (const UnitSuffix& unit : units) {
    if (unit.factor <= count) best = unit;
  }
  std::string text = std::to_string(count / best.factor);
  if (const std::int64_t rest = count % best.factor; rest != 0) {
    text.append(".").append(std::to_string(best.factor + rest), 1);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text.append(best.name);
}

std::int64_t count_in(const Written& written, std::span<const UnitSuffix> units,
                      std::span<const UnitSuffix> synonyms) {
  auto factor = factor_of(units, written.unit());
  if (!factor) factor = factor_of(synonyms, written.unit());
  if (!factor) written.reject_unit();
  return written.times(*factor);
}

}  // namespace

Time parse_time(std::string_view text) {
  const Written written(text, "a time such as \"1.5us\" (ps, ns, us, ms or s)");
  return Time::ps(count_in(written, kTimeUnits, kOtherTimeUnits));
}

Period parse_period(std::string_view text) {
  const Written written(text, "a period such as \"30d\" (s, min, h or d)");
  return Period::seconds(count_in(written, kPeriodUnits, kOtherPeriodUnits));
}

std::string to_text(Period period) {
  UnitSuffix best = kPeriodUnits.front();
  for (const UnitSuffix& unit : kPeriodUnits) {
    if (period.count() % unit.factor == 0) best = unit;
  }
  return fmt::format("{}{}", period.count() / best.factor, best.name);
}

Bytes parse_bytes(std::string_view text) {
  const Written written(text, R"(a size such as "2MB", "2MiB" or 4096)");
  std::string_view prefix = written.unit();
  if (prefix.ends_with('b')) written.reject(R"("b" means bits, and a size is in bytes, "B")");
  const bool has_unit = strip(prefix, "bytes") || strip(prefix, "byte") || strip(prefix, "B");
  const auto factor = prefix_factor(prefix);
  if (!factor) written.reject_unit();
  if (!has_unit && !prefix.empty()) written.reject("end it in B, as in MB (decimal) or MiB (binary)");
  if (*factor == 1 && !written.is_whole()) written.reject("it is not a whole number of bytes");
  if (*factor == 1 && written.may_be_grouped())
    written.reject("the point may group its digits: write them plainly");
  return Bytes(written.times(*factor));
}

Rate parse_rate(std::string_view text) {
  const Written written(text, R"(a rate such as "400Gbps" or "50GB/s")");
  std::string_view prefix = written.unit();
  if (prefix.empty()) written.reject_unit();
  if (prefix.ends_with("BPS")) written.reject(R"(write "bps" for bits or "B/s" for bytes)");
  const bool per_second = strip(prefix, "/s") || strip(prefix, "ps");
  const bool in_bytes = per_second && prefix.ends_with('B');
  if (in_bytes || prefix.ends_with('b')) {
    prefix.remove_suffix(1);
  } else if (!strip(prefix, "bit") && per_second) {
    written.reject_unit();
  }
  const auto factor = prefix_factor(prefix);
  if (!factor) written.reject_unit();
  return Rate::bps(written.times(*factor * (in_bytes ? 8 : 1)));
}

std::uint64_t parse_number(std::string_view text, std::uint64_t least, std::uint64_t most) {
  if (const auto value = to_number<std::uint64_t>(text, least, most)) return *value;
  throw InputError(
      fmt::format("expected a whole number from {} to {}, not {}", least, most, in_quotes(text)));
}

double parse_fraction(std::string_view text) {
  const Written written(text, "a fraction such as 0.01 or \"1%\"");
  const bool percent = written.unit() == "%";
  if (!percent && !written.unit().empty()) written.reject_unit();
  const double value = written.real(percent ? -2 : 0);
  if (value > 1) written.reject("it is more than the whole, which is 1 or \"100%\"");
  return value;
}

std::string to_text(Time time) { return time == Time() ? "0us" : decimal_text(time.in_ps(), kTimeUnits); }

std::string to_text(Bytes size) {
  if (size == Bytes()) return "0B";
  UnitSuffix best;
  for (const auto prefixes :
       {std::span<const UnitSuffix>(kDecimalPrefixes), std::span<const UnitSuffix>(kBinaryPrefixes)}) {
    for (const UnitSuffix& unit : prefixes) {
      if (size.count() % unit.factor == 0 && unit.factor > best.factor) best = unit;
    }
  }
  return fmt::format("{}{}B", size.count() / best.factor, best.name);
}

std::string to_text(Rate rate) { return decimal_text(rate.in_bps(), kDecimalPrefixes) + "bps"; }

}  // namespace weft
