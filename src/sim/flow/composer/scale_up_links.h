// What operations inside a scale-up domain wait for each other. There are millions of them, and few meet, so
// one that has begun keeps its time.
#pragma once

#include <algorithm>
#include <vector>

#include "sim/flow/composer/sites.h"

namespace weft::flow {

class ScaleUpLinks {
 public:
  explicit ScaleUpLinks(std::uint32_t gpus) : links_(std::size_t{gpus} * 2) {}

  // Returns the time that its busiest link takes for it. It gets an equal share there, until the others' data
  // has gone.
  Time begin(const Site& site, Time now) {
    Time longest;
    for (const auto& [number, time] : site.on_scale_up) {
      Link& link = links_[number];
      const Time backlog = std::max(link.free_at - now, Time());
      longest = std::max(longest, time + std::min(backlog, time * link.users++));
      link.free_at = now + backlog + time;
    }
    return longest;
  }

  void end(const Site& site) {
    for (const Site::ScaleUpLoad& load : site.on_scale_up) {
      if (Link& link = links_[load.link]; --link.users == 0) link.free_at = Time();
    }
  }

 private:
  struct Link {
    Time free_at;
    std::int64_t users = 0;
  };

  std::vector<Link> links_;
};

}  // namespace weft::flow
