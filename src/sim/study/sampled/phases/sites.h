// Every place where a job's operations follow one another: each of its groups, and each way between two
// ranks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "workload/jobs/workload.h"
#include "workload/ranks/layout.h"

namespace weft::study {

enum class SiteId : std::uint32_t {};

struct Site {
  JobId job{};
  workload::Venue venue;

  auto operator<=>(const Site&) const = default;
};

class Sites {
 public:
  explicit Sites(const workload::Workload& work) {
    for (std::uint32_t job = 0; job < work.job_count(); ++job) {
      const workload::Layout* layout = work.job(JobId{job}).layout();
      if (layout == nullptr) continue;
      for (const workload::Pipe& pipe : layout->pipes()) sites_.push_back({JobId{job}, venue_of(pipe.name)});
    }
    std::ranges::sort(sites_);
    sites_.erase(std::ranges::unique(sites_).begin(), sites_.end());
    sites_.shrink_to_fit();
  }

  std::size_t size() const { return sites_.size(); }
  const Site& operator[](SiteId id) const { return sites_[index_of(id)]; }

  // Nothing if no traffic passes there.
  std::optional<SiteId> find(const Site& site) const {
    const auto found = std::ranges::lower_bound(sites_, site);
    if (found == sites_.end() || *found != site) return std::nullopt;
    return SiteId{static_cast<std::uint32_t>(found - sites_.begin())};
  }

 private:
  std::vector<Site> sites_;  // in order
};

}  // namespace weft::study
