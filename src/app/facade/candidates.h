// The candidates of a comparison: every design at every point of --vary.
#pragma once

#include <vector>

#include "app/facade/trials.h"
#include "app/formats/scenario/unused_settings.h"

namespace weft::facade {

class Candidates {
 public:
  // Reads and builds every candidate, so that bad input is found before anything is simulated. `trials` must
  // outlive this object.
  Candidates(const CompareOptions& options, Trials& trials, formats::Warnings& warnings);

  std::size_t fewest_jobs() const { return fewest_jobs_; }
  std::vector<report::Candidate> run() &&;

 private:
  void add(const formats::Overrides& overrides, std::size_t point, formats::Warnings& warnings);

  Trials& trials_;
  std::size_t seeds_;
  std::vector<report::Candidate> candidates_;
  std::vector<Trials::Trial> built_;  // for the candidates that have no runs yet, in their order
  formats::UnusedSettings unused_;
  std::size_t fewest_jobs_ = 0;
};

}  // namespace weft::facade
