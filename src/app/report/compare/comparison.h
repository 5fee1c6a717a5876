// Several designs' runs of the same work, in order of merit. It is made from the runs' JSON alone, so a run
// that was stored earlier counts exactly as a new one does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/report/compare/metrics.h"
#include "core/text/value.h"
#include "sim/study/ranking.h"

namespace weft::report {

// The status of a run whose settings cannot work together.
inline constexpr std::string_view kNotBuilt = "not-built";

struct ComparedRun {
  Value result;        // as `weft run` gives it
  std::string charts;  // JSON for the HTML report, if one is wanted

  static void members(auto& self, auto& archive) { archive(self.result, self.charts); }
};

// One design at one point of the sweep: a row of the table.
struct Candidate {
  std::string design;
  std::size_t point = 0;
  Value varied = Value::table();
  Value fabric;                   // as `weft plan` gives it; null if it cannot be built
  std::vector<ComparedRun> runs;  // by seed
  std::optional<std::size_t> rank;
  bool tied = false;

  bool finished() const;
  // The first that did not finish, or else the slowest. The row's sentence and charts are this run's.
  const ComparedRun& worst_run() const;
  // Empty unless every seed has the figure. Work that did not finish has only counts and its fabric.
  std::optional<study::Spread> spread(const Figure& figure) const;
  // "mrc", or "mrc (fabric.planes=4)".
  std::string label() const;
  // What held it back, or why it did not finish.
  std::string explanation() const;
};

// "4", "8MiB" or "unset", for a value in Candidate::varied.
std::string varied_text(const Value& value);
// "fabric.planes=4, job.0.size=8MiB".
std::string point_text(const Value& varied);

class Comparison {
 public:
  // `candidates` are listed point by point.
  Comparison(std::vector<Candidate> candidates, Figure ranked_by);

  const std::vector<Candidate>& as_given() const { return candidates_; }
  // The groups of candidates that were ranked against each other, each with its best first. The designs are
  // ranked at each point, because points may differ in their work. With only one design, the points are
  // ranked.
  const std::vector<std::vector<const Candidate*>>& rankings() const { return rankings_; }
  std::vector<const Candidate*> rows() const;

  const Figure& ranked_by() const { return ranked_by_; }
  // The result of the first run that could be built.
  const Value& sample_result() const;

  Comparison(const Comparison&) = delete;
  Comparison& operator=(const Comparison&) = delete;

 private:
  void add_ranking(std::span<Candidate> entrants);

  std::vector<Candidate> candidates_;
  std::vector<std::vector<const Candidate*>> rankings_;
  Figure ranked_by_;
};

}  // namespace weft::report
