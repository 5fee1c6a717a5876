// GOAL schedules in text, as LogGOPSim and ATLAHS write them.
#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>

#include "app/formats/format.h"
#include "app/formats/text/input_limits.h"
#include "app/formats/text/line_reader.h"
#include "core/text/number_text.h"
#include "core/text/text.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

using workload::OperationId;
using workload::Rank;
using workload::RecordedOperation;

constexpr std::uint64_t kAnyNumber = std::numeric_limits<std::uint64_t>::max();

constexpr std::uint64_t kHighestNic = 255;  // LogGOPSim holds it in a byte

bool ends_word(std::string_view rest) {
  return std::string_view(" \t\n:{}/#").find(rest.front()) != std::string_view::npos ||
         rest.starts_with("\u00a0");
}

// Words, and the signs ":", "{" and "}". Blanks and comments separate them.
class Tokens {
 public:
  explicit Tokens(const TextFile& file) : file_(file), unread_(file.text) { advance(); }

  // Empty at the end of the file.
  std::string_view peek() const { return next_; }
  bool statement_goes_on() const { return !next_.empty() && next_ != "}" && next_line_ == line_; }

  std::string_view take() {
    const std::string_view token = next_;
    if (!token.empty()) line_ = next_line_;
    advance();
    return token;
  }

  // Empty at the end of the statement.
  std::string_view take_field() { return statement_goes_on() ? take() : ""; }

  bool take_if(std::string_view keyword) {
    if (!equal_ignoring_case(next_, keyword)) return false;
    take();
    return true;
  }

  void expect(std::string_view keyword) {
    if (!take_if(keyword)) reject(take(), in_quotes(keyword));
  }

  std::uint64_t whole(std::string_view token, std::string_view what, std::uint64_t max) const {
    if (const auto value = to_number<std::uint64_t>(token, 0, max)) return *value;
    reject(token, fmt::format("{} from 0 to {}", what, max));
  }

  // Of the token that was taken last.
  std::uint32_t line() const { return line_; }
  Location where() const { return {file_.path, line_}; }

  [[noreturn]] void reject(std::string_view token, std::string_view expected) const {
    throw InputError(where(), fmt::format("expected {}, found {}", expected,
                                          token.empty() ? "nothing" : in_quotes(token)));
  }

 private:
  void advance() {
    const std::string_view rest = after_comments(unread_);
    next_line_ +=
        static_cast<std::uint32_t>(std::ranges::count(unread_.substr(0, unread_.size() - rest.size()), '\n'));
    unread_ = rest;
    std::size_t length = 0;
    while (length < rest.size() && !ends_word(rest.substr(length))) ++length;
    // A comment that is never closed is one token, which no statement takes.
    next_ = rest.starts_with("/*") ? rest : rest.substr(0, std::max<std::size_t>(length, 1));
    unread_.remove_prefix(next_.size());
  }

  const TextFile& file_;
  std::string_view unread_;
  std::string_view next_;
  std::uint32_t next_line_ = 1;
  std::uint32_t line_ = 1;
};

class GoalReader {
 public:
  GoalReader(const TextFile& file, Warnings& warnings) : file_(file), tokens_(file), warn_once_(warnings) {}

  workload::Recording read() {
    tokens_.expect("num_ranks");
    ranks_ = tokens_.whole(tokens_.take(), "a number of ranks", topology::kMaxGpus);
    if (ranks_ == 0) tokens_.reject("0", "at least one rank");
    const Location header = tokens_.where();
    std::map<std::uint32_t, workload::RecordedRank> blocks;
    while (!tokens_.peek().empty()) {
      tokens_.expect("rank");
      const std::uint32_t rank = index_of(rank_in(tokens_.take()));
      if (blocks.contains(rank))
        throw InputError(tokens_.where(), fmt::format("rank {} has a second block", rank));
      blocks[rank] = read_block();
    }
    if (ranks_ - blocks.size() > kMaxAbsentRanks) {
      throw InputError(
          header,
          fmt::format("this says {}, but the file has only {}; at most {} ranks may lack one",
                      counted(ranks_, "rank"), counted(blocks.size(), "block"), grouped(kMaxAbsentRanks)));
    }
    if (ranks_ * nics_ > topology::kMaxGpus)
      throw InputError(header,
                       fmt::format("ranks times NICs may be at most {}", grouped(topology::kMaxGpus)));
    workload::Recording recording{.nics = nics_};
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      if (!blocks.contains(rank)) {
        warn_once_(
            "block", {file_.path},
            fmt::format("rank {} has no block, and such ranks do nothing: is the file cut short?", rank));
      }
      recording.ranks.push_back(std::move(blocks[rank]));
    }
    return recording;
  }

 private:
  struct Dependency {
    std::string_view waiter;
    std::string_view awaited;
    bool on_start = false;
    std::uint32_t line = 0;
  };

  Rank rank_in(std::string_view token) const {
    return Rank{static_cast<std::uint32_t>(tokens_.whole(token, "a rank", ranks_ - 1))};
  }

  workload::RecordedRank read_block() {
    workload::RecordedRank block{.file = file_.path};
    labels_.clear();
    dependencies_.clear();
    tokens_.expect("{");
    while (!tokens_.take_if("}")) read_statement(block.operations);
    for (const Dependency& dependency : dependencies_) {
      workload::Operation& waiter =
          block.operations[position_of(dependency.waiter, dependency.line)].operation;
      (dependency.on_start ? waiter.after_start : waiter.after)
          .push_back(OperationId{position_of(dependency.awaited, dependency.line)});
    }
    workload::sort_by_dependencies(block);
    return block;
  }

  std::size_t position_of(std::string_view label, std::uint32_t line) const {
    if (const auto found = labels_.find(label); found != labels_.end()) return found->second;
    throw InputError({file_.path, line},
                     fmt::format("this rank has no operation labelled {}", in_quotes(label)));
  }

  void read_statement(std::vector<RecordedOperation>& operations) {
    std::string_view word = tokens_.take();
    if (const bool on_start = tokens_.take_if("irequires"); on_start || tokens_.take_if("requires")) {
      dependencies_.push_back({word, tokens_.take_field(), on_start, tokens_.line()});
      return;
    }
    RecordedOperation recorded{.line = tokens_.line()};
    if (tokens_.take_if(":")) {
      recorded.label = word;
      if (!labels_.try_emplace(word, operations.size()).second) {
        warn_once_("label", tokens_.where(),
                   fmt::format("the label {} is used twice; dependencies mean the first", in_quotes(word)));
      }
      word = tokens_.take();
    } else {
      recorded.label = fmt::format("line {}", recorded.line);
    }
    recorded.operation = read_operation(word, recorded.nic);
    operations.push_back(std::move(recorded));
  }

  workload::Operation read_operation(std::string_view verb, std::uint32_t& nic) {
    if (equal_ignoring_case(verb, "calc")) {
      const std::uint64_t nanoseconds = tokens_.whole(tokens_.take_field(), "nanoseconds",
                                                      static_cast<std::uint64_t>(kMaxTime / Time::ns(1)));
      return {.work = workload::Compute{Time::ns(static_cast<std::int64_t>(nanoseconds))},
              .lane = read_options().cpu};
    }
    const bool sends = equal_ignoring_case(verb, "send");
    if (!sends && !equal_ignoring_case(verb, "recv")) {
      tokens_.reject(verb, "send, recv, calc, a dependency or \"}\"");
    }
    const Bytes size = read_size();
    tokens_.expect(sends ? "to" : "from");
    const std::string_view peer = tokens_.take_field();
    const std::optional<Rank> other = !sends && peer == "-1" ? std::nullopt : std::optional(rank_in(peer));
    const Options options = read_options();
    if (!sends) return {.work = workload::Receive{other, options.tag}};
    nic = options.nic;
    nics_ = std::max(nics_, nic + 1);
    return {.work = workload::Send{other.value(), size, options.tag.value_or(kAnyNumber)}};
  }

  Bytes read_size() {
    std::string_view token = tokens_.take_field();
    const bool has_unit = token.size() > 1 && (token.ends_with('b') || token.ends_with('B')) &&
                          token.find_first_not_of(kDigits) == token.size() - 1;
    if (has_unit) token.remove_suffix(1);
    const std::uint64_t size =
        tokens_.whole(token, "a size such as 4096b,", static_cast<std::uint64_t>(kMaxTransfer.count()));
    if (!has_unit) tokens_.expect("b");
    return Bytes(static_cast<std::int64_t>(size));
  }

  struct Options {
    std::optional<std::uint64_t> tag = 0;
    std::uint32_t cpu = 0;
    std::uint32_t nic = 0;
  };

  Options read_options() {
    Options options;
    while (tokens_.statement_goes_on()) {
      const std::string name = lower_case(tokens_.take());
      const std::string_view value = tokens_.take_field();
      if (name == "tag" && value == "-1") {
        options.tag.reset();
      } else if (name == "tag") {
        options.tag = tokens_.whole(value, "-1 or a tag", kAnyNumber);
      } else if (name == "cpu") {
        options.cpu = static_cast<std::uint32_t>(
            tokens_.whole(value, "a cpu", std::numeric_limits<std::uint32_t>::max()));
      } else if (name == "nic") {
        options.nic = static_cast<std::uint32_t>(tokens_.whole(value, "a nic", kHighestNic));
      } else {
        tokens_.whole(value, fmt::format("after {} a number", in_quotes(name)), kAnyNumber);
        warn_once_("option " + name, tokens_.where(),
                   fmt::format("{} is unknown, and ignored", in_quotes(name)));
      }
    }
    return options;
  }

  const TextFile& file_;
  Tokens tokens_;
  WarnOnce warn_once_;
  std::uint64_t ranks_ = 0;
  std::uint32_t nics_ = 1;
  // Of the block being read.
  std::unordered_map<std::string_view, std::size_t> labels_;
  std::vector<Dependency> dependencies_;
};

bool looks_like_goal(const TextFile& file) { return equal_ignoring_case(Tokens(file).peek(), "num_ranks"); }

Input::Content read_goal(const TextFile& file, Warnings& warnings) {
  return trace_of_recording(file.path, GoalReader(file, warnings).read(), warnings);
}

}  // namespace

const Format kGoal{"a GOAL schedule", looks_like_goal, read_goal};

}  // namespace weft::formats
