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
    : flow_control_(spec.flow_control),
      free_(spec.shared.count()),
      alpha_(spec.alpha),
      largest_packet_(spec.largest_packet.count()) {
  accounts_.reserve(spec.ports.size());
  for (const BufferSpec::Port& port : spec.ports) {
    accounts_.push_back({.reserved = port.reserved.count(),
                         .longest_pause = port.rate.time_for(kPauseQuantum * kMostQuanta),
                         .granted = initial_credit(port.reserved, spec.largest_packet).count()});
  }
}

bool SharedBuffer::may_resume(const Account& account) const {
  return account.reserved_used == 0 &&
         (account.shared == 0 || account.shared + 2 * largest_packet_ <= threshold());
}

void SharedBuffer::renew(Ingress from, Time now, UnitContext& context) {
  // The threshold may have risen without any packet of this port leaving.
  if (may_resume(accounts_[from.port])) {
    resume(from, now, context);
  } else {
    pause(from, now, context);
  }
}

void SharedBuffer::pause(Ingress from, Time now, UnitContext& context) {
  Account& account = accounts_[from.port];
  send_link_frame(from.link, {LinkFrame::Kind::kPause, account.longest_pause.in_ps()}, now, context);
  account.renew_at = now + account.longest_pause / 2;
}

void SharedBuffer::resume(Ingress from, Time now, UnitContext& context) {
  send_link_frame(from.link, {LinkFrame::Kind::kPause, 0}, now, context);
  accounts_[from.port].renew_at = Time::never();
}

void SharedBuffer::handle_sync(Ingress from, std::int64_t sent, Time now, UnitContext& context) {
  accounts_[from.port].received = sent;
  grant(from, now, context);
}

void SharedBuffer::grant(Ingress from, Time now, UnitContext& context) {
  Account& account = accounts_[from.port];
  account.granted = credit_limit(account);
  send_link_frame(from.link, {LinkFrame::Kind::kCreditLimit, account.granted}, now, context);
}

}  // namespace weft::fabric
