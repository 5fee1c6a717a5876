// A switch's packet memory, and the receiving side of link-level flow control.
//
// Each port has an account for each class. In a lossy class an egress queue may hold alpha times what is
// free. With PFC the same threshold applies to the account; beyond it the class is paused at the port's
// neighbour, and what is still on its way goes into the account's headroom. With credits an account has a
// fixed share, which it grants as it empties.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <array>
#include "core/prefetch.h"
#include "network/fabric/ports/link_gate.h"
#include "network/fabric/settings.h"

namespace weft::fabric {

struct BufferSpec {
  struct Class {
    FlowControl flow_control = FlowControl::kNone;
    Bytes reserved;  // PFC's headroom, or the credits' share
  };
  struct Port {
    Rate rate;
    std::array<Class, kMaxClasses> classes{};  // by ClassId
  };

  Bytes shared;  // what the ports have not reserved
  double alpha = 0;
  Bytes largest_packet;
  std::vector<Port> ports;
  std::uint32_t classes = 1;
};

// What a port reserves for the packets that still come after it has asked for a pause (SONiC's formula).
Bytes pfc_headroom(Rate rate, Time round_trip, Bytes largest_packet);

// The credit that a port with this much memory grants at the start.
constexpr Bytes initial_credit(Bytes reserved, Bytes largest_packet) { return reserved - largest_packet; }

class SharedBuffer {
 public:
  // The port by which a packet came in and its class, with the link that leads back to its sender.
  struct Ingress {
    PortIndex port;
    Link& link;
    ClassId class_id;
  };

  explicit SharedBuffer(const BufferSpec& spec);

  // False if the packet must be dropped.
  bool admit(Ingress from, std::uint32_t bytes, std::int64_t egress_queue, Time now, UnitContext& context);
  void release(Ingress from, std::uint32_t bytes, Time now, UnitContext& context);
  // For a packet that leaves as it arrives.
  void pass(Ingress from, std::uint32_t bytes, Time now, UnitContext& context) {
    if (!has_credits_ || account_of(from).flow_control != FlowControl::kCredit) return;
    admit(from, bytes, 0, now, context);
    release(from, bytes, now, context);
  }
  void handle_sync(Ingress from, std::int64_t sent, Time now, UnitContext& context);

  // A pause must be renewed before it expires. Time::never() unless a class is paused at the port's
  // neighbour.
  Time renew_at(PortIndex port) const { return accounts_[port].first_renewal; }
  void renew(PortIndex port, Link& link, Time now, UnitContext& context);

  void prefetch_state() const { prefetch_all(accounts_); }

 private:
  // Credit is returned in steps of this share of a port's memory.
  static constexpr std::int64_t kGrantsPerBuffer = 16;

  struct Account {
    std::int64_t shared = 0;
    std::int64_t reserved_used = 0;
    std::int64_t reserved = 0;
    Time renew_at = Time::never();
    Time first_renewal = Time::never();  // of the port's classes, in the account of the default one
    std::int64_t received = 0;
    std::int64_t granted = 0;  // the last credit limit sent
    FlowControl flow_control{};
  };

  Account& account_of(Ingress from) { return accounts_[index_of(from.class_id) * ports_ + from.port]; }
  void set_renewal(Ingress from, Time at);
  std::int64_t threshold() const { return static_cast<std::int64_t>(alpha_ * static_cast<double>(free_)); }
  bool may_resume(const Account& account) const;
  std::int64_t credit_limit(const Account& account) const {
    return account.received + account.reserved - account.reserved_used - largest_packet_;
  }
  [[gnu::noinline]] void grant(Ingress from, Time now, UnitContext& context);
  [[gnu::noinline]] void pause(Ingress from, Time now, UnitContext& context);
  [[gnu::noinline]] void resume(Ingress from, Time now, UnitContext& context);

  bool has_credits_ = false;
  std::uint32_t ports_;
  std::int64_t free_;
  double alpha_;
  std::int64_t largest_packet_;
  std::vector<Account> accounts_;     // class after class
  std::vector<Time> longest_pauses_;  // by port
};

// These two are called for every packet that waits.

inline bool SharedBuffer::admit(Ingress from, std::uint32_t bytes, std::int64_t egress_queue, Time now,
                                UnitContext& context) {
  Account& account = account_of(from);
  const std::int64_t held = account.flow_control == FlowControl::kNone ? egress_queue : account.shared;
  if (account.flow_control != FlowControl::kCredit && held + bytes <= threshold() && bytes <= free_) {
    account.shared += bytes;
    free_ -= bytes;
    return true;
  }
  account.received += bytes;
  if (account.flow_control == FlowControl::kPfc && account.renew_at == Time::never()) {
    ++context.counters.pfc_pauses;
    pause(from, now, context);
  }
  if (account.reserved_used + bytes > account.reserved) return false;
  account.reserved_used += bytes;
  return true;
}

inline void SharedBuffer::release(Ingress from, std::uint32_t bytes, Time now, UnitContext& context) {
  Account& account = account_of(from);
  const std::int64_t from_reserved = std::min<std::int64_t>(bytes, account.reserved_used);
  account.reserved_used -= from_reserved;
  account.shared -= bytes - from_reserved;
  free_ += bytes - from_reserved;
  if (account.flow_control == FlowControl::kCredit) {
    if (credit_limit(account) - account.granted >= account.reserved / kGrantsPerBuffer)
      grant(from, now, context);
  } else if (account.renew_at != Time::never() && may_resume(account)) {
    resume(from, now, context);
  }
}

}  // namespace weft::fabric
