#include "app/report/compare/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "app/report/output/text_table.h"
#include "app/report/plan.h"
#include "core/text/text.h"

namespace weft::report {
namespace {

using Ranking = std::vector<const Candidate*>;
using Phrases = std::vector<std::string>;

constexpr std::size_t kMostListed = 12;
constexpr double kSmallCostGap = 1.01;

void add_once(Phrases& phrases, const std::string& phrase) {
  if (std::ranges::find(phrases, phrase) == phrases.end()) phrases.push_back(phrase);
}

// "a, b and c".
std::string all_named(Phrases names) {
  if (names.size() > kMostListed) {
    names[kMostListed - 1] = fmt::format("{} more", grouped(names.size() - kMostListed + 1));
    names.resize(kMostListed);
  }
  return listed(names, "and");
}

class Findings {
 public:
  explicit Findings(const Comparison& comparison)
      : comparison_(comparison), figure_(comparison.ranked_by()) {}

  Phrases all() const {
    const std::vector<Ranking>& rankings = comparison_.rankings();
    Phrases sentences;
    if (rankings.size() == 1) {
      sentences = in_full(rankings.front());
    } else if (rankings.size() > kMostListed) {
      sentences = {tally_of_wins()};
    } else {
      for (const Ranking& ranking : rankings) {
        sentences.push_back(fmt::format("At {}: {}", point_text(ranking.front()->varied), winners(ranking)));
      }
    }
    Phrases unfinished;
    Phrases unbuilt;
    for (const Candidate* row : comparison_.rows()) {
      if (row->finished()) continue;
      (row->worst_run().result.at("status").text == kNotBuilt ? unbuilt : unfinished).push_back(row->label());
    }
    if (!unfinished.empty()) sentences.push_back(all_named(unfinished) + " did not finish.");
    if (!unbuilt.empty()) sentences.push_back(all_named(unbuilt) + " cannot be built.");
    return sentences;
  }

 private:
  double mean(const Candidate& row) const { return row.spread(figure_)->mean; }
  std::string shown(const Candidate& row) const { return figure_.metric->show(mean(row)); }
  std::string name(const Candidate& row) const {
    return comparison_.rankings().size() == 1 ? row.label() : row.design;
  }

  std::string noun() const {
    const std::vector<Value>& jobs = comparison_.sample_result().at("jobs").items;
    if (!figure_.job || *figure_.job >= jobs.size()) return std::string(figure_.metric->noun);
    return fmt::format("the {} of {}", figure_.metric->noun, jobs[*figure_.job].at("name").text);
  }

  static Ranking of_rank(const Ranking& ranking, std::size_t rank) {
    Ranking rows;
    std::ranges::copy_if(ranking, std::back_inserter(rows),
                         [&](const Candidate* row) { return row->rank == rank; });
    return rows;
  }

  std::string names(const Ranking& rows) const {
    Phrases each;
    for (const Candidate* row : rows) each.push_back(name(*row));
    return all_named(each);
  }

  std::string winners(const Ranking& ranking) const {
    const Ranking best = of_rank(ranking, 1);
    if (best.empty()) return fmt::format("Nothing is ranked: no finished run has a figure for {}.", noun());
    const std::string from = shown(*best.front());
    const std::string to = shown(*best.back());
    if (ranking.size() == 1) return fmt::format("{} finished, with {} at {}.", names(best), noun(), from);
    if (best.size() == 1) return fmt::format("{} is best on {}, at {}.", names(best), noun(), from);
    return fmt::format("{} tie on {}, at {}{}.", names(best), noun(), from == to ? from : from + " to " + to,
                       is_tie_of_errors(best) ? ": the error estimates are too wide to decide" : "");
  }

  bool is_tie_of_errors(const Ranking& tied) const {
    const study::Spread first = *tied.front()->spread(figure_);
    const study::Spread last = *tied.back()->spread(figure_);
    const double gap = std::abs(last.mean - first.mean);
    return gap > study::kTooCloseToCall * first.mean && gap < first.error + last.error;
  }

  // "4.2% more", "31 times as much", "losing 11 times as much".
  std::string against(const Candidate& row, const Candidate& best) const {
    const bool by_shortfall = figure_.metric->is_judged_by_shortfall();
    const auto amount = [&](const Candidate& each) { return by_shortfall ? 1 - mean(each) : mean(each); };
    if (amount(best) <= 0) return shown(row);
    const double factor = amount(row) / amount(best);
    const std::string opening = shown(row) + (by_shortfall ? ", losing" : ",");
    if (factor >= 2) return fmt::format("{} {:.{}f} times as much", opening, factor, factor < 10 ? 1 : 0);
    return fmt::format("{} {} {}", opening, readable_percent(std::abs(factor - 1)),
                       factor > 1 ? "more" : "less");
  }

  Phrases in_full(const Ranking& ranking) const {
    Phrases sentences{winners(ranking)};
    const Ranking best = of_rank(ranking, 1);
    if (best.empty()) return sentences;
    const Candidate& first = *best.front();
    const Ranking next = of_rank(ranking, best.size() + 1);
    const Candidate& last = **std::prev(
        std::ranges::partition_point(ranking, [](const Candidate* row) { return row->rank.has_value(); }));
    if (!next.empty()) {
      sentences.push_back(fmt::format("Next {} {}, {} {}.", next.size() == 1 ? "is" : "are", names(next),
                                      next.size() == 1 ? "at" : "from", against(*next.front(), first)));
    }
    if (last.rank > best.size() + 1) {
      const Ranking worst = of_rank(ranking, *last.rank);
      sentences.push_back(fmt::format("Last {} {}, {} {}.", worst.size() == 1 ? "is" : "are", names(worst),
                                      worst.size() == 1 ? "at" : "as far as", against(last, first)));
    }
    const auto cost = [](const Candidate* row) { return row->fabric.at("cost_usd").real; };
    const auto [cheapest, dearest] = std::ranges::minmax(best, {}, cost);
    if (cost(dearest) > cost(cheapest) * kSmallCostGap) {
      Ranking cheap = best;
      std::erase_if(cheap, [&, least = cost(cheapest)](const Candidate* row) { return cost(row) > least; });
      sentences.push_back(fmt::format("The cheapest of those that tie: {}, at {} against up to {}.",
                                      names(cheap), readable_cost(cost(cheapest)),
                                      readable_cost(cost(dearest))));
    }
    return sentences;
  }

  std::string tally_of_wins() const {
    std::map<std::string, std::size_t> wins;
    for (const Candidate* row : comparison_.rows()) {
      if (row->rank == 1) ++wins[row->design];
    }
    std::vector<std::pair<std::string, std::size_t>> order(wins.begin(), wins.end());
    std::ranges::sort(order, [](const auto& a, const auto& b) {
      return std::tie(b.second, a.first) < std::tie(a.second, b.first);
    });
    Phrases tally;
    for (const auto& [design, count] : order)
      tally.push_back(fmt::format("{} at {}", design, grouped(count)));
    return fmt::format("Best or tied on {}, of {} points: {}.", noun(),
                       grouped(comparison_.rankings().size()), tally.empty() ? "none" : all_named(tally));
  }

  const Comparison& comparison_;
  const Figure& figure_;
};

bool may_reduce(const Value& job) {
  return job.at("collective").text.find("reduce") != std::string::npos || job.find("model") != nullptr ||
         job.find("file") != nullptr;
}

void add_not_modelled(Phrases& phrases, const Value& settings) {
  const std::vector<Value>& jobs = settings.at("job").items;
  if (settings.at("transport.infiniband").integer != 0 && settings.at("library.sharp").integer == 0 &&
      std::ranges::any_of(jobs, may_reduce)) {
    add_once(phrases,
             "SHARP, which nearly halves an all-reduce's traffic on InfiniBand, unless library.sharp = true");
  }
  if (std::ranges::any_of(jobs, [](const Value& job) { return job.find("model") != nullptr; })) {
    add_once(phrases,
             "a framework's own time on the CPU, and GPUs that differ in speed unless jitter is set");
  }
  if (settings.at("transport.congestion_control").text.starts_with("dcqcn")) {
    add_once(phrases, "a vendor's own congestion control in place of DCQCN");
  }
  if (!settings.at("fault").items.empty()) {
    add_once(phrases, "a product's own times to notice and route round a fault, which are settings here");
  }
}

// A note that only some designs have says which.
Phrases notes_of_runs(const Comparison& comparison) {
  Phrases order;
  Phrases designs;
  std::map<std::string, Phrases> designs_by_note;
  for (const Candidate& row : comparison.as_given()) {
    add_once(designs, row.design);
    for (const Value& note : row.worst_run().result.at("notes").items) {
      add_once(order, note.text);
      add_once(designs_by_note[note.text], row.design);
    }
  }
  for (std::string& note : order) {
    const Phrases& having = designs_by_note[note];
    if (having.size() < designs.size()) note = fmt::format("{}: {}", all_named(having), note);
  }
  return order;
}

}  // namespace

std::string lines_of(const std::vector<std::string>& sentences, std::string_view prefix) {
  std::string text;
  for (const std::string& sentence : sentences) text += fmt::format("{}{}\n", prefix, printable(sentence));
  return text;
}

std::string closing_text(const Verdict& verdict) {
  return "Not modelled, and able to change this:\n" + lines_of(verdict.not_modelled, "  - ") +
         lines_of(verdict.notes, "Note: ");
}

Verdict verdict_on(const Comparison& comparison) {
  Verdict verdict{.findings = Findings(comparison).all(), .notes = notes_of_runs(comparison)};
  const std::vector<Candidate>& rows = comparison.as_given();
  for (const Candidate& row : rows)
    add_not_modelled(verdict.not_modelled, row.worst_run().result.at("settings"));
  verdict.not_modelled.emplace_back("limits inside a host: PCIe, memory and the NIC's connection cache");
  if (const std::size_t seeds = rows.front().runs.size(); seeds > 1) {
    verdict.notes.push_back(
        fmt::format("Figures are means over {} seeds, and sentences are of the slowest. \"=\" marks a tie.",
                    grouped(seeds)));
  } else if (rows.size() > 1) {
    verdict.notes.emplace_back("With one seed, a difference may be chance. Add --seeds 3 to see the spread.");
  }
  const auto any_fabric = [&](const char* key, bool is_so) {
    return std::ranges::any_of(rows, [&](const Candidate& row) {
      return row.fabric.kind != Value::Kind::kNull && (row.fabric.at(key).integer != 0) == is_so;
    });
  };
  if (any_fabric("estimated", true))
    verdict.notes.emplace_back("Power and cost are estimates. Give your own prices with --prices FILE.");
  if (any_fabric("whole_parts", false))
    verdict.notes.emplace_back(
        "Power and cost are of the switch ports and optics in use, as in a scale model.");
  return verdict;
}

}  // namespace weft::report
