// A step on a network that treats all sites alike. It shows what each site does, and which of them keep in
// step.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/scenario/setup.h"
#include "sim/study/sampled/phases/sites.h"

namespace weft::study {

// What a site does in a step.
struct Repertoire {
  struct Item {
    workload::Collective collective;
    workload::Purpose purpose{};
    std::int64_t times = 0;
    Time gap;  // that typically comes before it, with the site idle
  };

  Time first_start;
  std::vector<Item> items;  // in order of first appearance
};

// At the NIC's rate. It stands in until there is a sample.
Time nominal_time(const sim::Setup& setup, JobId job, const workload::Collective& collective);

// By site.
std::vector<Repertoire> rehearse(const sim::Setup& setup, const Sites& sites);

}  // namespace weft::study
