// One member's part in a collective under way.
//
// A thread block looks ahead as many steps as it has slots, and gives clear-to-send for what those will
// receive. It takes its next step when the step's pieces have arrived and its receivers have cleared it to
// send. It stores to other GPUs as the step goes on, and hands a piece to the proxy when the step ends.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/containers/ring.h"
#include "workload/library/schedule.h"
#include "workload/ranks/proxy.h"

namespace weft::workload {

class CollectiveRun {
 public:
  // `run` marks its timers.
  CollectiveRun(const Layout& layout, Rank rank, const Call& call, Proxy& proxy, RunId run);

  // Gives the first clear-to-sends, and takes no step before start().
  void open();
  void start();
  // Takes every step that this thread block can. One that has nothing to do, or is none, is passed over.
  void advance(std::uint32_t thread_block);
  void on_step_end(std::uint32_t thread_block);
  void on_acknowledged() { --unacknowledged_; }
  // The thread block, its next step, and the ends of that.
  void prefetch(std::uint32_t thread_block, int stage) const;
  bool ended() const { return has_started_ && busy_thread_blocks_ == 0 && unacknowledged_ == 0; }

 private:
  // Entries beyond a step's peers are null.
  struct Ends {
    std::array<ReceivingEnd*, Peers::kMost> from{};
    std::array<SendingEnd*, Peers::kMost> to{};
  };
  struct Pending : Ends {
    std::int64_t number = 0;
    Bytes size;
    Bytes with_flags;
    Step::After after;
    std::uint32_t buffers = 0;
    bool for_network = false;
    bool is_relayed = false;  // by PXN, in which the GPU has no part
  };
  // A thread block's next step mostly has the same peers as its last.
  struct KnownEnds : Ends {
    Peers senders;
    Peers receivers;
    bool leave_domain = false;
  };

  struct Running {
    ThreadBlock thread_block;
    Ring<Pending> window;
    std::int64_t produced = 0;
    Bytes sent;
    KnownEnds latest;
    std::optional<std::uint32_t> follower;  // the thread block that waits for this one
    bool is_in_step = false;

    std::int64_t taken() const { return window.empty() ? produced : window.front().number; }
  };

  void look_ahead(std::uint32_t thread_block);
  KnownEnds find_ends(const Step& step, const ThreadBlock& block);
  void set_ends(Pending& pending, const Step& step, std::uint32_t thread_block);
  bool can_take(const Pending& step) const;
  // Returns how long the step takes.
  Time begin_step(const Running& running);
  void end_step(std::uint32_t thread_block);
  bool is_stored(const SendingEnd& end) const;

  const Layout& layout_;
  Proxy& proxy_;
  Rank rank_;
  GroupId group_;
  RunId run_;
  std::unique_ptr<Schedule> schedule_;
  double share_of_links_;
  std::vector<Running> thread_blocks_;
  std::size_t busy_thread_blocks_ = 0;
  std::uint64_t unacknowledged_ = 0;
  bool has_started_ = false;
};

}  // namespace weft::workload
