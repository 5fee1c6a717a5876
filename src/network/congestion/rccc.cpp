#include "network/congestion/rccc.h"

#include <algorithm>

#include "network/congestion/nscc.h"

namespace weft::congestion {
namespace {

constexpr std::int64_t kCreditUnit = 256;
constexpr Sequence kLargestGrant = 16384 / kCreditUnit;

}  // namespace

Config rccc_defaults(Rate line_rate) { return {.needs_credits = true, .line_rate = line_rate}; }

Config nscc_with_rccc_defaults(Rate line_rate) {
  Config config = nscc_defaults(line_rate);
  config.needs_credits = true;
  return config;
}

void CreditAccount::on_send(Time now, std::int64_t size, bool is_resend) {
  held_ -= size;
  if (!is_resend) backlog_ -= size;
  waiting_since_ = now;
}

void CreditAccount::handle_credit(Time now, Credit credit) {
  const Sequence total = unwrap(credit.total, received_);
  if (total <= received_) return;
  if (std::exchange(speculates_, false)) held_ = std::min<std::int64_t>(held_, 0);
  held_ = std::min(held_ + (total - received_) * kCreditUnit, config_->credits.window);
  received_ = total;
  last_turn_ = now - std::exchange(granted_at_, now);
  waiting_since_ = now;
  unanswered_requests_ = 0;
}

Psn CreditAccount::announce(const Demand& demand) {
  const CreditConfig& credits = config_->credits;
  const double most =
      std::min(demand.window + static_cast<double>(credits.packet), static_cast<double>(credits.window));
  std::int64_t wanted = std::min(backlog_ + demand.to_resend, static_cast<std::int64_t>(most)) - held_;
  if (speculates_ && backlog_ > 0) wanted = std::max(wanted, credits.packet);
  // However many share the NIC, each asks for enough to send a packet. One that holds more than it needs
  // shows how much, so that its credit is topped up as it is spent.
  const std::int64_t least = credits.packet - std::min<std::int64_t>(held_, 0);
  if (wanted > least) wanted = std::max(wanted / demand.senders, least);
  const Sequence target = received_ + (wanted > 0 ? divide_up(wanted, kCreditUnit) : wanted / kCreditUnit);
  announced_ = std::max(announced_, target);
  return psn_of(announced_);
}

// In a large incast a sender's turn is long in coming, and requests would take up the link. So it waits twice
// as long as last time, within a limit since it may have been idle, and then asks ever less often.
Time CreditAccount::patience() const {
  const Time first = std::clamp(last_turn_ * 2, config_->base_rtt * 4, config_->base_rtt * 64);
  return first * (std::int64_t{1} << unanswered_requests_);
}

CreditRequest CreditAccount::request(Time now, const Demand& demand) {
  constexpr std::uint8_t kMostDoublings = 6;
  if (announced_ > received_ && unanswered_requests_ < kMostDoublings) ++unanswered_requests_;
  waiting_since_ = now;
  return {announce(demand), psn_of(received_)};
}

CreditPacer::CreditPacer(const Config& config, std::span<const ClassShare> classes, std::uint32_t senders,
                         std::uint64_t random_key)
    : config_(&config), senders_(senders), random_(random_key) {
  for (const ClassShare share : classes) turns_.push_back({share});
}

void CreditPacer::handle_data(Time now, std::uint32_t sender, ClassId id, Psn target, Arrival arrival) {
  if (config_->credits.follows_fabric) follow_fabric(now, arrival);
  raise_target(sender, id, target);
}

std::optional<Credit> CreditPacer::handle_request(std::uint32_t sender, ClassId id,
                                                  const CreditRequest& request) {
  raise_target(sender, id, request.target);
  const Psn granted = psn_of(senders_[sender].granted);
  return granted == request.received ? std::nullopt : std::optional(Credit{granted});
}

void CreditPacer::raise_target(std::uint32_t number, ClassId id, Psn target) {
  Sender& sender = senders_[number];
  sender.class_id = id;
  sender.target = std::max(sender.target, unwrap(target, sender.granted));
  list(number);
}

// One that has all it asked for gets up to a window more while nobody wants any, so that its next message
// need not wait.
void CreditPacer::list(std::uint32_t number) {
  Sender& sender = senders_[number];
  if (sender.target > sender.granted) {
    if (!std::exchange(sender.is_wanting, true)) wanting_[sender.class_id].push_back(number);
  } else if ((sender.granted - sender.target + kLargestGrant) * kCreditUnit <= config_->credits.window) {
    if (!std::exchange(sender.is_satisfied, true)) satisfied_.push_back(number);
  }
}

std::optional<CreditPacer::Grant> CreditPacer::poll_grant(Time now, double share_of_ports) {
  if (now < next_grant()) return std::nullopt;
  const ClassMask classes = wanting_.backlogged();
  Ring<std::uint32_t>& queue = classes != 0 ? wanting_[next_in_turn(turns_, classes)] : satisfied_;
  const std::uint32_t number = queue.front();
  queue.pop_front();
  Sender& sender = senders_[number];
  (classes != 0 ? sender.is_wanting : sender.is_satisfied) = false;
  const Sequence units =
      classes != 0 ? std::min(sender.target - sender.granted, kLargestGrant) : kLargestGrant;
  sender.granted += units;
  if (classes != 0) turns_[index_of(sender.class_id)].charge(static_cast<std::int32_t>(units * kCreditUnit));
  next_grant_ =
      now + config_->credits.rate.scaled(share_ * share_of_ports).time_for(Bytes(units * kCreditUnit));
  list(number);
  return Grant{number, {psn_of(sender.granted)}};
}

// Credits protect only the last hop. Without a window beside them, the pacer must also slow down for the
// links before it.
void CreditPacer::follow_fabric(Time now, Arrival arrival) {
  constexpr double kTolerated = 0.3;
  constexpr double kStep = 0.01;
  constexpr int kMostDoublings = 6;
  ++arrivals_[index_of(arrival)];
  if (now < period_end_) return;
  period_end_ = now + config_->base_rtt.scaled(1.5 * (0.75 + random_.unit() / 2));
  const auto [whole, marked, trimmed, at_last_hop] = std::exchange(arrivals_, {});
  marked_share_ = (marked_share_ + static_cast<double>(marked) / std::max(whole + marked, 1U)) / 2;
  share_ -= static_cast<double>(trimmed) / (whole + marked + trimmed + at_last_hop);
  if (marked_share_ > kTolerated) share_ *= 1 - (marked_share_ - kTolerated) / 2;
  const bool rises = trimmed == 0 && marked_share_ <= kTolerated;
  if (rises) share_ += kStep * (marked == 0 ? 1 << rises_ : 1);
  rises_ = rises && marked == 0 ? std::min(rises_ + 1, kMostDoublings) : 0;
  share_ = std::clamp(share_, kStep, 1.0);
}

}  // namespace weft::congestion
