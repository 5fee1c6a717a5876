// Finds the cheapest fabric whose figure, a time, is within a share of the best. It says which runs it needs
// next, and makes none itself.
//
// A small space is tried whole. In a large one, fabrics that differ only in oversubscription are a family, in
// which fewer uplinks are taken never to be much quicker. The best time is then that of a fabric with the
// most uplinks of its family, and the rest are bisected while they are cheaper than the choice so far.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "sim/scenario/study_settings.h"

namespace weft::study {

class Search {
 public:
  struct Fabric {
    double cost_usd = 0;
    std::size_t family = 0;
    std::vector<double> oversubscription;  // by tier; of one length within a family
    double flow_seconds = 0;               // of CPU, by the estimate
    double sampled_seconds = 0;
  };
  struct Score {
    sim::Fidelity fidelity = sim::Fidelity::kFlow;
    std::optional<double> figure;  // empty if the work did not finish
    double error = 0;              // as a share
    double packets = 0;            // that its samples simulated
    bool was_built = true;         // a fault may name a part that this fabric lacks
  };
  struct Round {
    sim::Fidelity fidelity{};
    std::vector<std::size_t> fabrics;
  };

  Search(std::vector<Fabric> fabrics, double within);

  // Empty when the search is over. Each fabric of a round must be recorded before the next call.
  std::optional<Round> next_round() const;
  void record(std::size_t fabric, const Score& score);

  const std::optional<Score>& score(std::size_t fabric) const { return scores_[fabric]; }
  // These are empty if no fabric has finished.
  std::optional<std::size_t> fastest() const;
  std::optional<std::size_t> choice() const;
  std::optional<std::size_t> next_cheaper() const;
  // By rising cost, each quicker than all before it.
  std::vector<std::size_t> frontier() const;
  // Those without samples whose error estimates leave it open that they are cheaper and quick enough.
  std::vector<std::size_t> contenders() const;

 private:
  bool is_confirmed(std::size_t fabric) const;
  bool has_finished(std::size_t fabric) const { return scores_[fabric] && scores_[fabric]->figure; }
  double figure(std::size_t fabric) const { return *scores_[fabric]->figure; }
  double least_figure(std::size_t fabric) const { return figure(fabric) * (1 - scores_[fabric]->error); }
  double sure_figure(std::size_t fabric) const;
  double limit() const { return sure_figure(*fastest()) * (1 + within_); }
  bool has_more_uplinks(std::size_t a, std::size_t b) const;
  std::vector<std::size_t> where(const auto& is_wanted) const;
  std::vector<std::size_t> to_compose() const;
  std::vector<std::size_t> middles_of_families() const;
  std::vector<std::size_t> to_confirm() const;

  std::vector<Fabric> fabrics_;
  double within_;
  std::vector<std::size_t> by_cost_;
  std::vector<std::optional<Score>> scores_;
  bool is_tried_whole_ = false;
  double composing_seconds_ = 0;  // spent so far, by the estimates
  double sampling_seconds_ = 0;
  std::size_t sampled_ = 0;  // fabrics
};

}  // namespace weft::study
