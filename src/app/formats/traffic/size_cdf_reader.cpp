// A flow-size CDF: a size and a cumulative probability on each line, as traffic generators and spreadsheets
// write them.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "app/formats/format.h"
#include "app/formats/text/input_limits.h"
#include "app/formats/text/line_reader.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using Fields = std::vector<std::string>;

constexpr std::uint32_t kMostTitleLines = 20;
// By how much, as a share, the last probability may miss the whole through rounding.
constexpr double kRounding = 1e-4;
// Homa states the mean of its steps, which is not quite that of the lines between them.
constexpr double kMeanTolerance = 0.25;

// Splits a line into cells, and removes their quotes.
Fields cells_of(std::string_view line, std::string_view separators) {
  Fields fields(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (!quoted && separators.find(c) != std::string_view::npos) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  for (std::string& field : fields) field = std::string(trim(field));
  return fields;
}

// Without the empty cells that spreadsheets leave.
Fields split_at(std::string_view line, std::string_view separators) {
  Fields fields = cells_of(line, separators);
  std::erase(fields, "");
  return fields;
}

// A comma separates only where nothing else does, as it may be a decimal comma.
Fields fields_of(std::string_view line) {
  if (line.find_first_of(";|") != std::string_view::npos) return split_at(line, ";|");
  Fields fields = split_at(line, " \t");
  if (fields.size() == 3 && fields.back() == "%") fields = {fields[0], fields[1] + '%'};
  const bool comma_at_edge = std::ranges::any_of(
      fields, [](const std::string& field) { return field.starts_with(',') || field.ends_with(','); });
  const bool by_blanks = fields.size() > 1 && fields[1] != "%" && !comma_at_edge;
  return by_blanks ? fields : split_at(line, ",");
}

std::optional<double> with_either_decimal_mark(std::string field) {
  std::ranges::replace(field, ',', '.');
  return to_number<double>(field, 0);
}

// A number that a separator follows is a point whose probability is missing.
bool has_empty_cell(std::string_view line) { return line.find_last_of(",;|") == line.size() - 1; }

// Words, or the mean that Homa's files begin with.
bool is_title(std::string_view line) {
  const Fields fields = fields_of(line);
  if (fields.empty() || line.find_first_of(kDigits) == std::string_view::npos) return true;
  if (with_either_decimal_mark(fields.front())) return fields.size() == 1 && !has_empty_cell(line);
  // Further columns may hold words.
  if (std::ranges::count_if(split_at(line, ",;\t"), [](const std::string& cell) {
        return to_number<double>(cell, 0).has_value();
      }) > 1)
    return false;
  return std::ranges::count_if(line, [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; }) > 3;
}

// Where a header says that the two values are, among any others.
struct Columns {
  std::string_view separator;
  std::size_t count = 0;
  std::size_t size = 0;
  std::size_t probability = 0;
};

std::optional<std::size_t> only_cell_with(const Fields& cells,
                                          std::initializer_list<std::string_view> words) {
  const auto matches = [&](const std::string& cell) {
    return std::ranges::any_of(words,
                               [&](std::string_view word) { return cell.find(word) != std::string::npos; });
  };
  if (std::ranges::count_if(cells, matches) != 1) return std::nullopt;
  return std::ranges::find_if(cells, matches) - cells.begin();
}

std::optional<Columns> columns_named_in(std::string_view header) {
  for (const std::string_view separator : {";", "\t", ",", " "}) {
    const Fields cells = cells_of(lower_case(header), separator);
    const auto size = only_cell_with(cells, {"size", "bytes"});
    const auto probability = only_cell_with(cells, {"cdf", "cumul", "prob", "percent"});
    if (size && probability && size != probability)
      return Columns{separator, cells.size(), *size, *probability};
  }
  return std::nullopt;
}

// Below a header, a line with a number in either of the two columns is a point, whatever else it holds.
bool fits(const std::optional<Columns>& columns, std::string_view line) {
  if (!columns) return false;
  const Fields cells = cells_of(line, columns->separator);
  const auto has_number = [&](std::size_t at) { return at < cells.size() && starts_with_digit(cells[at]); };
  return has_number(columns->size) || has_number(columns->probability);
}

class CdfReader {
 public:
  CdfReader(const TextFile& file, Warnings& warnings) : lines_(file), warnings_(warnings) {}

  workload::SizeCdf read() {
    while (lines_.next_line() && is_title(lines_.rest()) && !fits(columns_, lines_.rest())) read_title();
    do {
      const Fields fields = values();
      if (!fields.empty()) read_point(fields);
    } while (lines_.next_line());
    if (dotted_size_ && (decimal_commas_ || !decimal_points_))
      throw InputError(dotted_size_->first, ambiguous(dotted_size_->second));
    if (cdf_.points.empty()) lines_.fail("the file has no points");
    const double last = cdf_.points.back().probability;
    const double whole = percent_signs_ || last > 2 ? 100 : 1;
    if (std::abs(last / whole - 1) > kRounding) {
      throw InputError(last_point_,
                       fmt::format("the last cumulative probability is {}{}, not 1 or 100%: the file "
                                   "is cut short, or its columns are not size and then probability",
                                   last, percent_signs_ ? "%" : ""));
    }
    for (workload::SizeCdf::Point& point : cdf_.points) point.probability /= last;
    if (cdf_.mean() == 0) throw InputError(last_point_, "every size is 0");
    if (stated_mean_ && std::abs(stated_mean_->second / cdf_.mean() - 1) > kMeanTolerance) {
      warn(
          warnings_, stated_mean_->first,
          fmt::format("a lone number is taken for the mean and skipped, but the points have a mean of {:.0f}",
                      cdf_.mean()));
    }
    return std::move(cdf_);
  }

 private:
  // What may be a damaged point is not skipped in silence.
  void read_title() {
    const Fields fields = fields_of(lines_.rest());
    warn_of_unit();
    if (const auto number = fields.size() == 1 ? with_either_decimal_mark(fields.front()) : std::nullopt) {
      stated_mean_ = {lines_.where(), *number};
    } else if (is_digits(lines_.rest().substr(lines_.rest().size() - 1))) {
      warn(warnings_, lines_.where(), fmt::format("{} is taken for a title", in_quotes(lines_.rest())));
    } else if (const auto named = columns_named_in(lines_.rest())) {
      columns_ = named;
    }
  }

  void warn_of_unit() {
    constexpr auto kUnits =
        std::to_array<std::string_view>({"kb", "kib", "mb", "mib", "gb", "gib", "kbytes", "kilobytes",
                                         "sizekb", "sizemb", "packets", "pkts", "bits"});
    const Fields words = split_at(lower_case(lines_.rest()), " \t,;|()[]_/");
    const auto unit = std::ranges::find_first_of(words, kUnits);
    if (unit == words.end()) return;
    warn(warnings_, lines_.where(),
         fmt::format("the title says {}, but sizes are in bytes unless the job sets cdf_unit",
                     in_quotes(*unit)));
  }

  Fields values() const {
    if (lines_.rest().size() > kMaxRowLength) {
      lines_.fail(fmt::format("a line of a CDF may have at most {} bytes", grouped(kMaxRowLength)));
    }
    Fields fields = fields_of(lines_.rest());
    if (!columns_ || fields.empty()) return fields;
    const Fields cells = cells_of(lines_.rest(), columns_->separator);
    return cells.size() == columns_->count ? Fields{cells[columns_->size], cells[columns_->probability]}
                                           : fields;
  }

  static std::string ambiguous(std::string_view size) {
    return fmt::format("the size {} may have a decimal mark or grouped digits: write it in plain digits",
                       in_quotes(size));
  }

  double read_size(const std::string& field) {
    const std::size_t mark = field.find_first_of(",.");
    const bool may_be_grouped = mark <= 3 && is_digits(field.substr(mark + 1, 3)) &&
                                (field.size() == mark + 4 || field.find_first_of(",.", mark + 1) == mark + 4);
    if (may_be_grouped && field[mark] == ',') lines_.fail(ambiguous(field));
    if (may_be_grouped && !dotted_size_) dotted_size_ = {lines_.where(), field};
    const std::optional<double> size = with_either_decimal_mark(field);
    if (size && *size <= kMaxTransfer.real()) return *size;
    lines_.fail(fmt::format("expected a size from 0 to {} in plain digits, found {}", kMaxTransfer.count(),
                            in_quotes(field)));
  }

  double read_probability(std::string_view field) {
    const bool percent = field.ends_with('%');
    const auto value =
        with_either_decimal_mark(std::string(trim(field.substr(0, field.size() - (percent ? 1 : 0)))));
    if (!value) lines_.fail(fmt::format("expected a cumulative probability, found {}", in_quotes(field)));
    decimal_commas_ = decimal_commas_ || field.find(',') != std::string_view::npos;
    decimal_points_ = decimal_points_ || field.find('.') != std::string_view::npos;
    // Zero is the same on both scales.
    if (percent != percent_signs_ && *value > 0 && !cdf_.points.empty() &&
        cdf_.points.back().probability > 0) {
      lines_.fail("some probabilities have a percent sign and others have none");
    }
    if (*value > 0) percent_signs_ = percent;
    return *value;
  }

  void read_point(const Fields& fields) {
    if (fields.size() != 2) {
      lines_.fail(fmt::format("expected two numbers, a size and a cumulative probability, found {}",
                              in_quotes(lines_.rest())));
    }
    const workload::SizeCdf::Point point{read_size(fields[0]), read_probability(fields[1])};
    if (!cdf_.points.empty()) {
      const workload::SizeCdf::Point& before = cdf_.points.back();
      if (point.size < before.size && dotted_size_)
        throw InputError(dotted_size_->first, ambiguous(dotted_size_->second));
      if (point.size < before.size)
        lines_.fail(fmt::format("the size falls from {} to {}", before.size, point.size));
      if (point.probability < before.probability) {
        lines_.fail(fmt::format("the probability falls from {} to {}, but it must be cumulative",
                                before.probability, point.probability));
      }
    }
    cdf_.points.push_back(point);
    last_point_ = lines_.where();
  }

  LineReader lines_;
  Warnings& warnings_;
  std::optional<Columns> columns_;
  std::optional<std::pair<Location, double>> stated_mean_;
  workload::SizeCdf cdf_;
  Location last_point_;
  bool percent_signs_ = false;
  bool decimal_commas_ = false;
  bool decimal_points_ = false;
  // The first size written like "1.177". Its dot may separate thousands, unless the probabilities have
  // decimal points too.
  std::optional<std::pair<Location, std::string>> dotted_size_;
};

// A CDF's last line is a point, which tells it from a scenario.
bool ends_with_number(const TextFile& file) {
  std::string_view last;
  for (LineReader lines(file); lines.next_line();) last = lines.rest();
  return starts_with_digit(last.substr(last.starts_with('"') ? 1 : 0)) &&
         last.find_first_of("=]}") == std::string_view::npos;
}

bool looks_like_size_cdf(const TextFile& file) {
  LineReader lines(file);
  bool may_be_toml = false;
  std::optional<Columns> columns;
  for (std::uint32_t titles = 0; titles <= kMostTitleLines && lines.next_line(); ++titles) {
    const std::string_view line = lines.rest();
    if (line.size() > kMaxRowLength) return false;
    // Excel's line that names the separator is not TOML, though it looks so.
    if (line.starts_with("sep=")) continue;
    may_be_toml = may_be_toml || line.starts_with('[') || line.find('=') != std::string_view::npos;
    if (!may_be_toml && fits(columns, line)) return true;
    if (is_title(line)) {
      if (const auto named = columns_named_in(line)) columns = named;
      continue;
    }
    return (fields_of(line).size() > 1 || has_empty_cell(line)) && (!may_be_toml || ends_with_number(file));
  }
  return false;
}

// A spreadsheet's errors, such as #REF!, begin with "#" and would pass for comments.
void refuse_spreadsheet_errors(const TextFile& file) {
  std::size_t line = 1;
  for (std::string_view rest = file.text; !rest.empty(); ++line) {
    std::string_view text = take_line(rest);
    text.remove_prefix(std::min(text.find('#'), text.size()));
    for (const std::string_view error :
         {"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
      if (text.starts_with(error)) {
        throw InputError({file.path, line},
                         fmt::format("expected a number, found the spreadsheet's error {}", error));
      }
    }
  }
}

Input::Content read_size_cdf(const TextFile& file, Warnings& warnings) {
  refuse_spreadsheet_errors(file);
  return CdfReader(file, warnings).read();
}

}  // namespace

const Format kSizeCdf{"a flow-size CDF", looks_like_size_cdf, read_size_cdf};

}  // namespace weft::formats
