// RCCC, Ultra Ethernet's receiver credits, as the consortium's htsim has them.
//
// A sender spends credit on each packet, and tells in it up to what total it wants more. One pacer in the
// receiving NIC grants a little less than the NIC can take. Sizes are nominal bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/classes/by_class.h"
#include "core/containers/ring.h"
#include "core/psn.h"
#include "core/random.h"
#include "network/congestion/controller.h"

namespace weft::congestion {

// Running totals, so that a message makes up for those lost before it. They are in units of 256 bytes, and
// wrap as PSNs do.
struct Credit {
  Psn total;
};
struct CreditRequest {
  Psn target;
  Psn received;
};

// The sender's side, for one QP.
class CreditAccount {
 public:
  // What the QP knows when it asks.
  struct Demand {
    std::int64_t to_resend = 0;
    double window = 0;          // of a controller beside the credits
    std::uint32_t senders = 1;  // the QPs that share its NIC
  };

  explicit CreditAccount(const Config& config) : config_(&config), held_(config.credits.window) {}

  bool has_credit() const { return held_ > 0; }
  void on_post(std::int64_t size) { backlog_ += size; }
  void on_send(Time now, std::int64_t size, bool is_resend);
  void handle_credit(Time now, Credit credit);
  // For the header of a packet.
  Psn announce(const Demand& demand);

  // For a QP that has a packet and no credit. The time may be in the past.
  Time request_due() const { return announced_ > received_ ? waiting_since_ + patience() : Time(); }
  CreditRequest request(Time now, const Demand& demand);

 private:
  Time patience() const;

  const Config* config_;
  std::int64_t held_;
  std::int64_t backlog_ = 0;
  Sequence received_ = 0;
  Sequence announced_ = 0;
  Time waiting_since_;
  Time granted_at_;
  Time last_turn_;  // between the last two grants
  std::uint8_t unanswered_requests_ = 0;
  bool speculates_ = true;  // it still has the credit that it began with
};

// The receivers' side, for one NIC. Its senders are numbered from 0.
class CreditPacer {
 public:
  struct Grant {
    std::uint32_t sender = 0;
    Credit credit;
  };
  enum class Arrival : std::uint8_t { kWhole, kMarked, kTrimmedInFabric, kTrimmedAtLastHop };

  // `classes` are by ClassId. The Config must outlive the pacer.
  CreditPacer(const Config& config, std::span<const ClassShare> classes, std::uint32_t senders,
              std::uint64_t random_key);

  void handle_data(Time now, std::uint32_t sender, ClassId id, Psn target, Arrival arrival);
  // Returns the total again if the sender has missed it.
  std::optional<Credit> handle_request(std::uint32_t sender, ClassId id, const CreditRequest& request);

  // It may be in the past.
  Time next_grant() const { return wanting_.empty() && satisfied_.empty() ? Time::never() : next_grant_; }
  // For a NIC that has so large a share of its ports up.
  std::optional<Grant> poll_grant(Time now, double share_of_ports);

 private:
  struct Sender {
    Sequence target = 0;
    Sequence granted = 0;
    ClassId class_id{};
    bool is_wanting = false;  // listed as such
    bool is_satisfied = false;
  };

  void raise_target(std::uint32_t number, ClassId id, Psn target);
  void list(std::uint32_t number);
  void follow_fabric(Time now, Arrival arrival);

  const Config* config_;
  std::vector<Sender> senders_;
  ByClass<Ring<std::uint32_t>> wanting_;
  Ring<std::uint32_t> satisfied_;
  std::vector<ClassTurn> turns_;
  Time next_grant_;
  // Of an oversubscribed fabric.
  double share_ = 1;  // of the rate
  double marked_share_ = 0;
  std::array<std::uint32_t, 4> arrivals_{};  // in this period, by Arrival
  int rises_ = 0;
  Time period_end_;
  Random random_;
};

ControllerDefaults rccc_defaults;
ControllerDefaults nscc_with_rccc_defaults;

}  // namespace weft::congestion
