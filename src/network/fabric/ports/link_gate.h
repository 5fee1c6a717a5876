// The sending side of link-level flow control: PFC's pause, or InfiniBand's credits. A gate holds back the
// data of one class.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "network/fabric/ports/link.h"

namespace weft::fabric {

// What neighbours tell each other. Any of it can be lost, so a pause expires and credits are running totals.
struct LinkFrame {
  enum class Kind : std::uint8_t {
    kPause,        // for `amount` picoseconds; zero resumes
    kCreditLimit,  // a packet may start while no more than `amount` bytes have been sent
    kCreditSync,   // `amount` bytes have been sent, whether or not they arrived
  };
  Kind kind{};
  std::int64_t amount = 0;
  ClassId class_id = kDefaultClass;
};

// The frame goes out right after the packet that is on the link.
void send_link_frame(Link& link, const LinkFrame& frame, Time now, UnitContext& context);

// Counts a packet of kind kLinkFrame as delivered and returns its frame, or counts it as corrupt.
std::optional<LinkFrame> receive_link_frame(const Packet& packet, UnitContext& context);

class LinkGate {
 public:
  LinkGate() = default;
  // With credits, `initial` is what the far end grants at the start.
  explicit LinkGate(Bytes initial) : limit_(initial.count()), initial_(limit_) {}

  bool is_open(Time now) const { return now >= paused_until_ && sent_ <= limit_; }
  void count_sent(std::uint32_t wire_bytes) { sent_ += wire_bytes; }

  // For a closed gate with data behind it: when to look again, if no frame comes first.
  Time wait(Time now, Link& link, UnitContext& context, ClassId own_class = kDefaultClass);
  // A pause or a credit limit.
  void handle(Time now, const LinkFrame& frame);

  // For how long it has been paused or out of credit.
  Time closed_time(Time now) const;

 private:
  static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

  void end_starvation(Time now);

  Time paused_until_;
  std::int64_t sent_ = 0;
  std::int64_t limit_ = kUnlimited;
  std::int64_t initial_ = kUnlimited;
  Time next_sync_;
  Time starved_since_ = Time::never();
  Time closed_time_;  // with all of the pause in force
};

}  // namespace weft::fabric
