#include "sim/study/search.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "sim/study/ranking.h"

namespace weft::study {
namespace {

// Of CPU. So much is spent without regard to whether it is needed.
constexpr double kSecondsToSpare = 30;
// It does not follow the cores, so that the answer does not either.
constexpr std::size_t kMostInRound = 8;

}  // namespace

Search::Search(std::vector<Fabric> fabrics, double within)
    : fabrics_(std::move(fabrics)), within_(within), by_cost_(fabrics_.size()), scores_(fabrics_.size()) {
  std::iota(by_cost_.begin(), by_cost_.end(), 0);
  std::ranges::stable_sort(by_cost_, {}, [&](std::size_t each) { return fabrics_[each].cost_usd; });
  double seconds = 0;
  for (const Fabric& each : fabrics_) seconds += each.flow_seconds;
  is_tried_whole_ = seconds <= kSecondsToSpare || fabrics_.size() <= 2 * kMostInRound;
}

std::vector<std::size_t> Search::where(const auto& is_wanted) const {
  std::vector<std::size_t> found;
  std::ranges::copy_if(by_cost_, std::back_inserter(found), is_wanted);
  return found;
}

void Search::record(std::size_t fabric, const Score& score) {
  scores_[fabric] = score;
  if (is_confirmed(fabric)) {
    // The estimate cannot know which links are contended. A clock would make the answer depend on the
    // machine.
    constexpr double kSecondsPerPacket = 0.5e-6;
    sampling_seconds_ += std::max(fabrics_[fabric].sampled_seconds, score.packets * kSecondsPerPacket);
    ++sampled_;
  } else {
    composing_seconds_ += fabrics_[fabric].flow_seconds;
  }
}

bool Search::is_confirmed(std::size_t fabric) const {
  return scores_[fabric] && scores_[fabric]->fidelity != sim::Fidelity::kFlow;
}

// Samples mostly add a little time. Without this margin, each fabric that they confirm would fall behind one
// that they have not, until all were sampled.
double Search::sure_figure(std::size_t fabric) const {
  return figure(fabric) * (sampled_ > 0 && !is_confirmed(fabric) ? 1 + scores_[fabric]->error : 1);
}

std::optional<std::size_t> Search::fastest() const {
  const std::vector<std::size_t> finished = where([&](std::size_t each) { return has_finished(each); });
  if (finished.empty()) return std::nullopt;
  return std::ranges::min(finished, {}, [&](std::size_t each) { return sure_figure(each); });
}

std::optional<std::size_t> Search::choice() const {
  if (!fastest()) return std::nullopt;
  const double most = limit();
  return std::ranges::min(where([&](std::size_t each) { return has_finished(each) && figure(each) <= most; }),
                          {}, [&](std::size_t each) {
                            return std::tuple(fabrics_[each].cost_usd, !is_confirmed(each), figure(each));
                          });
}

// The quickest of those that cost less. If none of them has finished, the dearest.
std::optional<std::size_t> Search::next_cheaper() const {
  const std::optional<std::size_t> chosen = choice();
  if (!chosen) return std::nullopt;
  const std::vector<std::size_t> cheaper = where([&](std::size_t each) {
    return fabrics_[each].cost_usd < fabrics_[*chosen].cost_usd &&
           (!scores_[each] || scores_[each]->was_built);
  });
  if (cheaper.empty()) return std::nullopt;
  return std::ranges::min(cheaper, {}, [&](std::size_t each) {
    return std::tuple(!has_finished(each), has_finished(each) ? figure(each) : 0, -fabrics_[each].cost_usd,
                      !scores_[each]);
  });
}

// A gain that is too small to call earns a place only for the choice and the fastest.
std::vector<std::size_t> Search::frontier() const {
  const std::optional<std::size_t> chosen = choice();
  const std::optional<std::size_t> best = fastest();
  std::vector<std::size_t> finished = where([&](std::size_t each) { return has_finished(each); });
  std::ranges::stable_sort(finished, {}, [&](std::size_t each) {
    return std::tuple(fabrics_[each].cost_usd, each != chosen, each != best, figure(each));
  });
  std::vector<std::size_t> points;
  for (const std::size_t each : finished) {
    if (points.empty() || each == chosen || each == best ||
        (fabrics_[each].cost_usd > fabrics_[points.back()].cost_usd &&
         figure(each) < figure(points.back()) * (1 - kTooCloseToCall)))
      points.push_back(each);
    if (each == best) break;
  }
  return points;
}

std::vector<std::size_t> Search::contenders() const {
  const std::optional<std::size_t> chosen = choice();
  if (!chosen) return {};
  const double most = limit();
  return where([&](std::size_t each) {
    return has_finished(each) && !is_confirmed(each) && least_figure(each) <= most &&
           fabrics_[each].cost_usd < fabrics_[*chosen].cost_usd;
  });
}

bool Search::has_more_uplinks(std::size_t a, std::size_t b) const {
  return fabrics_[a].family == fabrics_[b].family &&
         fabrics_[a].oversubscription != fabrics_[b].oversubscription &&
         std::ranges::equal(fabrics_[a].oversubscription, fabrics_[b].oversubscription, std::less_equal());
}

// A fabric is ruled out once one with more uplinks has missed the limit by more than its error.
std::vector<std::size_t> Search::middles_of_families() const {
  const std::optional<std::size_t> chosen = choice();
  if (!chosen) return {};
  const double most = limit();
  const std::vector<std::size_t> too_slow =
      where([&](std::size_t each) { return has_finished(each) && least_figure(each) > most; });
  std::map<std::size_t, std::vector<std::size_t>> open;
  for (const std::size_t each : by_cost_) {
    if (!scores_[each] && fabrics_[each].cost_usd <= fabrics_[*chosen].cost_usd &&
        std::ranges::none_of(too_slow, [&](std::size_t slow) { return has_more_uplinks(slow, each); }))
      open[fabrics_[each].family].push_back(each);
  }
  std::vector<std::size_t> middles = where([&](std::size_t each) {
    const auto family = open.find(fabrics_[each].family);
    return family != open.end() && family->second[(family->second.size() - 1) / 2] == each;
  });
  middles.resize(std::min(middles.size(), kMostInRound));
  return middles;
}

std::vector<std::size_t> Search::to_compose() const {
  std::vector<std::size_t> first = where([&](std::size_t each) {
    return !scores_[each] && (is_tried_whole_ || std::ranges::none_of(by_cost_, [&](std::size_t other) {
                                return has_more_uplinks(other, each);
                              }));
  });
  if (!first.empty()) return first;
  if (std::vector<std::size_t> middles = middles_of_families(); !middles.empty()) return middles;
  const std::optional<std::size_t> cheaper = next_cheaper();
  return cheaper && !scores_[*cheaper] ? std::vector{*cheaper} : std::vector<std::size_t>();
}

// The choice and the fastest are always confirmed. Any other whose error could change the answer is, for as
// long as the samples have cost less than the compositions.
std::vector<std::size_t> Search::to_confirm() const {
  const std::optional<std::size_t> chosen = choice();
  if (!chosen) return {};
  const std::size_t best = *fastest();
  std::vector<std::size_t> round =
      where([&](std::size_t each) { return (each == chosen || each == best) && !is_confirmed(each); });
  if (!round.empty()) return round;
  // The first to be confirmed may have been the fastest only by an error of its composition.
  constexpr std::size_t kMostForFastest = 5;
  const std::vector<std::size_t> quicker = where([&](std::size_t each) {
    return has_finished(each) && !is_confirmed(each) && figure(each) < figure(best) * (1 - kTooCloseToCall);
  });
  if (!quicker.empty() && sampled_ < kMostForFastest)
    return {std::ranges::min(quicker, {}, [&](std::size_t each) { return sure_figure(each); })};
  std::vector<std::size_t> doubtful = contenders();
  const auto may_beat = [&](std::size_t each, double time) {
    return has_finished(each) && !is_confirmed(each) && least_figure(each) < time;
  };
  const std::vector<std::size_t> others = where([&](std::size_t each) {
    return may_beat(each, figure(*chosen) / (1 + within_)) ||
           (fabrics_[each].cost_usd == fabrics_[*chosen].cost_usd && may_beat(each, figure(*chosen)));
  });
  doubtful.insert(doubtful.end(), others.begin(), others.end());
  double left = std::max(composing_seconds_, 2 * kSecondsToSpare) - sampling_seconds_;
  for (const std::size_t each : doubtful) {
    if (round.size() == kMostInRound || std::ranges::count(round, each) > 0) continue;
    left -= std::max(fabrics_[each].sampled_seconds, sampling_seconds_ / static_cast<double>(sampled_));
    if (left >= 0) round.push_back(each);
  }
  return round;
}

std::optional<Search::Round> Search::next_round() const {
  if (std::vector<std::size_t> fabrics = to_compose(); !fabrics.empty())
    return Round{sim::Fidelity::kFlow, std::move(fabrics)};
  if (std::vector<std::size_t> fabrics = to_confirm(); !fabrics.empty())
    return Round{sim::Fidelity::kSampled, std::move(fabrics)};
  return std::nullopt;
}

}  // namespace weft::study
