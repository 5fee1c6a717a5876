// One member's part in a collective under way.
//
// A thread block looks ahead as many steps as it has slots, and gives clear-to-send for what those will
// receive. It takes its next step when the step's pieces have arrived and its receivers have cleared it to
// send.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/containers/ring.h"
#include "workload/library/schedule.h"
#include "workload/ranks/proxy.h"

namespace weft::workload {

class CollectiveRun {
 public:
  CollectiveRun(const Layout& layout, Rank rank, const Call& call, Proxy& proxy);

  // Takes every step that it can.
  void advance();
  void on_acknowledged() { --unacknowledged_; }
  bool ended() const { return busy_thread_blocks_ == 0 && unacknowledged_ == 0; }

 private:
  struct Pending {
    std::int64_t number = 0;
    Bytes size;
    Step::After after;
    // Entries beyond the step's peers are null.
    std::array<ReceivingEnd*, Peers::kMost> from{};
    std::array<SendingEnd*, Peers::kMost> to{};
  };

  struct Running {
    ThreadBlock thread_block;
    Ring<Pending> window;
    std::int64_t produced = 0;

    std::int64_t taken() const { return window.empty() ? produced : window.front().number; }
  };

  void look_ahead(Running& running);
  bool can_take(const Pending& step) const;
  void take(const Pending& step);

  const Layout& layout_;
  Proxy& proxy_;
  Rank rank_;
  GroupId group_;
  std::unique_ptr<Schedule> schedule_;
  std::vector<Running> thread_blocks_;
  std::size_t busy_thread_blocks_ = 0;
  std::uint64_t unacknowledged_ = 0;
};

}  // namespace weft::workload
