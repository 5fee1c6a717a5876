#include "network/fabric/ports/shared_buffer.h"

#include <algorithm>

namespace weft::fabric {
namespace {

constexpr Bytes kPauseQuantum = Bytes(64);
constexpr std::int64_t kMostQuanta = 0xFFFF;

// How long IEEE 802.3 lets a port take to obey a pause.
std::int64_t response_quanta(Rate rate) {
  if (rate <= Rate::gbps(25)) return 80;
  if (rate <= Rate::gbps(50)) return 147;
  if (rate <= Rate::gbps(100)) return 394;
  return rate <= Rate::gbps(200) ? 453 : 905;
}

}  // namespace

Bytes pfc_headroom(Rate rate, Time round_trip, Bytes largest_packet) {
  constexpr Bytes kInMacAndPhy = Bytes(819);
  return largest_packet * 2 + rate.bytes_in(round_trip) + kInMacAndPhy +
         kPauseQuantum * response_quanta(rate);
}

SharedBuffer::SharedBuffer(const BufferSpec& spec)
    : ports_(static_cast<std::uint32_t>(spec.ports.size())),
      free_(spec.shared.count()),
      alpha_(spec.alpha),
      largest_packet_(spec.largest_packet.count()),
      accounts_(spec.ports.size() * spec.classes) {
  for (std::size_t index = 0; index < accounts_.size(); ++index) {
    const auto [flow_control, reserved] = spec.ports[index % ports_].classes[index / ports_];
    accounts_[index] = {.reserved = reserved.count(),
                        .granted = initial_credit(reserved, spec.largest_packet).count(),
                        .flow_control = flow_control};
    has_credits_ |= flow_control == FlowControl::kCredit;
  }
  longest_pauses_.reserve(ports_);
  for (const BufferSpec::Port& port : spec.ports)
    longest_pauses_.push_back(port.rate.time_for(kPauseQuantum * kMostQuanta));
}

bool SharedBuffer::may_resume(const Account& account) const {
  return account.reserved_used == 0 &&
         (account.shared == 0 || account.shared + 2 * largest_packet_ <= threshold());
}

void SharedBuffer::renew(PortIndex port, Link& link, Time now, UnitContext& context) {
  for (std::size_t index = port; index < accounts_.size(); index += ports_) {
    if (accounts_[index].renew_at > now) continue;
    const Ingress from{port, link, static_cast<ClassId>(index / ports_)};
    // The threshold may have risen without any packet of this account leaving.
    may_resume(accounts_[index]) ? resume(from, now, context) : pause(from, now, context);
  }
}

void SharedBuffer::set_renewal(Ingress from, Time at) {
  account_of(from).renew_at = at;
  for (std::size_t index = from.port; index < accounts_.size(); index += ports_)
    at = std::min(at, accounts_[index].renew_at);
  accounts_[from.port].first_renewal = at;
}

void SharedBuffer::pause(Ingress from, Time now, UnitContext& context) {
  const Time longest = longest_pauses_[from.port];
  send_link_frame(from.link, {LinkFrame::Kind::kPause, longest.in_ps(), from.class_id}, now, context);
  set_renewal(from, now + longest / 2);
}

void SharedBuffer::resume(Ingress from, Time now, UnitContext& context) {
  send_link_frame(from.link, {LinkFrame::Kind::kPause, 0, from.class_id}, now, context);
  set_renewal(from, Time::never());
}

void SharedBuffer::handle_sync(Ingress from, std::int64_t sent, Time now, UnitContext& context) {
  account_of(from).received = sent;
  grant(from, now, context);
}

void SharedBuffer::grant(Ingress from, Time now, UnitContext& context) {
  Account& account = account_of(from);
  account.granted = credit_limit(account);
  send_link_frame(from.link, {LinkFrame::Kind::kCreditLimit, account.granted, from.class_id}, now, context);
}

}  // namespace weft::fabric
