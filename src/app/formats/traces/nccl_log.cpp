// The output of nccl-tests and rccl-tests, whole or as a pasted fragment.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "app/formats/format.h"
#include "app/formats/text/line_reader.h"
#include "app/formats/traces/nccl_table.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

// The field after `word`, which is empty if that is the last. Nothing if the line lacks the word.
std::optional<std::string_view> after(const LogFields& fields, std::string_view word) {
  const auto found = std::ranges::find_if(fields, [&](std::string_view field) {
    return equal_ignoring_case(field.starts_with('#') ? field.substr(1) : field, word);
  });
  if (found == fields.end()) return std::nullopt;
  return found + 1 == fields.end() ? "" : found[1];
}

bool says(const LogFields& fields, std::string_view word, std::string_view next) {
  return equal_ignoring_case(after(fields, word).value_or(""), next);
}

// A row is printed in three pieces, between which NCCL may print a line of its own: "host:pid:thread [0] NCCL
// INFO". This gives what stands before that. The host's name is joined to the row's last field, a root or a
// count.
LogFields before_nccls_line(LogFields fields) {
  constexpr std::ptrdiff_t kFieldsBeforeName = 4;
  const auto name = std::ranges::adjacent_find(
      fields, [](std::string_view one, std::string_view next) { return one == "NCCL" && next == "INFO"; });
  auto joined = std::ranges::adjacent_find(fields, [](std::string_view one, std::string_view next) {
    return one.ends_with("NCCL") && one != "NCCL" && next == "version";
  });
  if (name != fields.end() && name - fields.begin() >= kFieldsBeforeName) {
    joined = name - kFieldsBeforeName;
    // The line may begin with "[DATE HH:MM:SS]", which is four fields too.
    if (joined - fields.begin() >= kFieldsBeforeName && joined[-1].ends_with(']') &&
        joined[-kFieldsBeforeName].find('[') != std::string_view::npos)
      joined -= kFieldsBeforeName;
  }
  if (joined == fields.end()) return fields;
  fields.erase(joined + 1, fields.end());
  std::string_view& last = fields.back();
  const std::size_t word = last.starts_with("N/A") ? 3 : 2;
  last = last.substr(
      0, last.starts_with("N/A") || last.starts_with("-1") ? word : last.find_first_not_of(kDigits));
  if (last.empty()) fields.pop_back();
  return fields;
}

class LogReader {
 public:
  LogReader(const TextFile& file, Warnings& warnings) : file_(file), warnings_(warnings) {}

  std::vector<Sweep> read() {
    for (std::string_view unread = file_.text; !unread.empty();) {
      ++line_;
      const LogFields fields = split_log_line(take_line(unread));
      const LogFields own = before_nccls_line(fields);
      if (const auto first = find_row(own)) {
        end_row();
        if (has_footer_) end_run();
        row_ = {{own.begin() + static_cast<std::ptrdiff_t>(*first), own.end()}, *first, line_};
      } else if (!continue_row(own)) {
        read_comment(fields);
      }
      read_set_up(fields);
    }
    end_run();
    if (runs_.empty())
      throw InputError({file_.path}, "this nccl-tests log has no row with a size and a time");
    return std::move(runs_);
  }

 private:
  // The latest row, which later lines may go on with.
  struct OpenRow {
    LogFields fields;
    std::size_t prefix = 0;  // fields that a launcher puts before each line
    std::size_t line = 0;
  };

  Location where() const { return {file_.path, line_}; }

  bool continue_row(const LogFields& fields) {
    constexpr std::size_t kFewestInRow = 11;
    constexpr std::size_t kFewestInPiece = 4;
    if (row_.fields.empty() || row_.fields.size() >= std::max(columns_.size(), kFewestInRow) ||
        fields.size() < row_.prefix + kFewestInPiece)
      return false;
    const auto piece = std::span(fields).subspan(row_.prefix);
    if (!std::ranges::all_of(piece.first(kFewestInPiece - 1),
                             [](std::string_view field) { return to_number<double>(field).has_value(); }))
      return false;
    row_.fields.insert(row_.fields.end(), piece.begin(), piece.end());
    return true;
  }

  void end_row() {
    const OpenRow open = std::exchange(row_, {});
    if (open.fields.empty()) return;
    const Location start{file_.path, open.line};
    if (const std::optional<NcclRow> row = read_row(open.fields, columns_))
      return table_.add(*row, start, warnings_);
    const bool has_commas = std::ranges::any_of(open.fields, [](std::string_view field) {
      return starts_with_digit(field) && field.find(',') != std::string_view::npos;
    });
    warn(warnings_, start,
         has_commas ? "the row is skipped, as it has commas in numbers: use a decimal point, and no grouping"
                    : "the row is skipped, as its results are cut short or are not plain numbers");
  }

  void begin_table() {
    end_row();
    if (!table_.rows.empty() || has_footer_) end_run();
  }

  void read_comment(const LogFields& fields) {
    if (says(fields, "Collective", "test")) {
      read_name(fields);
    } else if (after(fields, "nThread")) {
      begin_table();
      table_.max_bytes = to_number<std::uint64_t>(after(fields, "maxBytes").value_or(""));
    } else if (says(fields, "nccl-tests", "version")) {
      begin_table();
      read_library_version(fields);
    } else if (NcclColumns columns = columns_of(fields); !columns.empty()) {
      read_header(std::move(columns));
    } else if (after(fields, "Rank") && after(fields, "Pid") && after(fields, "on")) {
      begin_table();
      const std::string_view group = after(fields, "Group").value_or("0");
      table_.groups.emplace(group);
      if (group == "0") note_rank(fields);
    } else if (after(fields, "bounds") && after(fields, "FAILED")) {
      warn(warnings_, where(), "this test failed its check of the data");
    } else if (says(fields, "Avg", "bus")) {
      has_footer_ = true;
    }
  }

  // Containers often share a host name. A device that is listed again for one is then in another server.
  void note_rank(const LogFields& fields) {
    const std::string rank(after(fields, "Rank").value());
    if (table_.host_of_rank.contains(rank)) return;
    const std::string host(after(fields, "on").value());
    const auto address = std::ranges::find_if(fields.rbegin(), fields.rend(),
                                              [](std::string_view field) { return field.ends_with(']'); });
    const int earlier = address == fields.rend()
                            ? 0
                            : table_.uses_of_device[fmt::format(
                                  "{} {} {}", host, after(fields, "device").value_or(""), *address)]++;
    table_.host_of_rank[rank] = fmt::format("{} {}", host, earlier);
  }

  void read_name(const LogFields& fields) {
    if (const auto name = after(fields, "starting")) {
      begin_table();
      return table_.name_test(*name);
    }
    const std::string started = table_.run.test;
    if (const auto name = after(fields, "concluded")) table_.name_test(*name);
    if (started.empty() || started == table_.run.test) return;
    throw InputError(
        where(),
        fmt::format("{} concludes here, but {} was started. Are parts of different runs pasted together?",
                    table_.run.test, started));
  }

  void read_library_version(const LogFields& fields) {
    constexpr std::string_view kKey = "nccl-library=";
    for (const std::string_view field : fields) {
      const auto code =
          field.starts_with(kKey) ? to_number<std::uint64_t>(field.substr(kKey.size())) : std::nullopt;
      if (code) table_.run.logged.version = version_from_code(*code);
    }
  }

  void read_header(NcclColumns columns) {
    begin_table();
    if (columns.front() == "bytes") {
      throw InputError(where(),
                       "this is the oldest layout of nccl-tests, with times in milliseconds: run a "
                       "version from 2019 or later");
    }
    if (std::ranges::count(columns, "cputime") > 0) throw InputError(where(), kCpuTimeIsRefused);
    table_.clues.header_has_redop = std::ranges::count(columns, "redop") > 0;
    columns_ = std::move(columns);
  }

  void read_set_up(const LogFields& fields) {
    if (after(fields, "Rank") && after(fields, "device")) {
      // The GPU's name follows its bus address.
      const auto address = std::ranges::find_if(fields.rbegin(), fields.rend(),
                                                [](std::string_view field) { return field.ends_with(']'); });
      LoggedRun& logged = table_.run.logged;
      logged.gpu.clear();
      for (const std::string_view word : std::span(address.base(), fields.end()))
        logged.gpu += fmt::format("{} ", word);
    } else if (says(fields, "NCCL", "version") || says(fields, "RCCL", "version") ||
               says(fields, "INFO", "NCCL")) {
      if (const auto version = after(fields, "version")) table_.run.logged.version = *version;
    } else if (says(fields, "by", "environment")) {
      // Fields end at colons too, as in "allreduce:ring".
      const auto to = std::ranges::find(fields, "to");
      const std::string value =
          fmt::format("{}", fmt::join(to == fields.end() ? to : to + 1, fields.end(), ":"));
      table_.run.logged.variables[std::string(after(fields, "INFO").value_or(""))] =
          value.substr(0, value.find('.'));
    }
  }

  void end_run() {
    end_row();
    NcclTable table = std::exchange(table_, {});
    has_footer_ = false;
    if (!table.rows.empty()) runs_.push_back(std::move(table).to_sweep(file_.path, warnings_));
  }

  const TextFile& file_;
  Warnings& warnings_;
  std::size_t line_ = 0;
  NcclColumns columns_;
  OpenRow row_;
  NcclTable table_;
  bool has_footer_ = false;
  std::vector<Sweep> runs_;
};

bool looks_like_nccl_log(const TextFile& file) {
  bool has_header = false;
  for (std::string_view unread = file.text; !unread.empty();) {
    const std::string_view line = take_line(unread);
    // Splitting every line of a long file of another kind would take seconds. A row has decimals, unless
    // NCCL cut it short, and a header has "algbw".
    const auto decimals = std::ranges::count_if(line, [](char c) { return c == '.' || c == ','; });
    if (decimals < 2 && !has_header && line.find_first_of("wWN") == std::string_view::npos) continue;
    const LogFields fields = split_log_line(line);
    has_header = has_header || !columns_of(fields).empty();
    if (find_row(fields)) return true;
  }
  return has_header && !LineReader(file).next_line();
}

// A sweep for each table, with the out-of-place times. What a table does not state is inferred from its rows,
// where they leave no doubt.
Input::Content read_nccl_log(const TextFile& file, Warnings& warnings) {
  return trace_of_sweeps(file.path, LogReader(file, warnings).read());
}

}  // namespace

const Format kNcclLog{"an nccl-tests log", looks_like_nccl_log, read_nccl_log};

}  // namespace weft::formats
