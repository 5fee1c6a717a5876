// One step of one job, operation by operation. It follows every rank's script, and hands out a collective or
// a message once all who take part have reached it. How long that takes is up to the owner.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "sim/study/sampled/phases/due_list.h"
#include "sim/study/sampled/phases/sites.h"
#include "workload/ranks/script_run.h"

namespace weft::study {

class StepRun {
 public:
  struct Ready {
    SiteId site{};
    workload::Collective collective;  // of a message, only the size counts
    workload::Purpose purpose{};
  };

  StepRun(const workload::Layout& layout, JobId job, const Sites& sites, Time now);

  // When the next computation ends.
  Time deadline() const { return computations_.next(); }
  void handle_deadline(Time now);
  // A site has one operation at a time.
  std::optional<Ready> poll_ready();
  void handle_end(SiteId site, Time now);

  bool has_ended() const { return ranks_ended_ == ranks_.size(); }
  std::uint64_t operations() const { return operations_; }
  // The mean over the ranks of a step that has ended.
  workload::GpuTime gpu_time(Time length) const;

 private:
  struct Part {
    workload::Rank rank{};
    workload::OperationId operation{};
  };
  struct Meeting {
    std::vector<Part> present;  // in the operation that is next or under way
    // Of a pair.
    std::vector<Part> sends;
    std::vector<Part> receives;
    std::vector<std::pair<Part, Part>> matched;
  };

  const workload::Operation& operation(Part part) const;
  void finish(Part part, Time now);
  void settle(Time now);
  void begin(Part part, Time now);
  void join_call(Part part, const workload::Call& call, Time now);
  void post(Part part, const workload::Venue& venue, Time now);
  void start_next_message(SiteId site, Meeting& meeting);

  const workload::Layout& layout_;
  JobId job_;
  const Sites& sites_;
  std::vector<workload::ScriptRun> ranks_;
  std::vector<workload::Rank> stirred_;  // may have something to start
  std::vector<bool> is_over_;            // by rank
  std::size_t ranks_ended_ = 0;
  std::vector<Meeting> meetings_;  // by site
  DueList<Part> computations_;
  std::deque<Ready> ready_;
  std::uint64_t operations_ = 0;
};

}  // namespace weft::study
