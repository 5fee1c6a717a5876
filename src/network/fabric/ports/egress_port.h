// The sending side of a port, in a switch, a simulated NIC or the lab. It decides whose turn it is on the
// link.
//
// Control packets go first and are never held. Data belongs to one of up to eight classes. The far end can
// hold each class back by pauses or credits. Among the others a higher priority goes first, and classes of
// equal priority share the link by weight.
//
// It stores no packets: a NIC takes each from a QP when its turn has come. QueuedPort adds the queues.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/classes/turns.h"
#include "network/fabric/ports/link.h"
#include "network/fabric/ports/link_gate.h"

namespace weft::fabric {

struct ClassSpec {
  ClassShare share;
  std::optional<Bytes> credit;  // that the far end grants at the start, if it uses credits
};

struct PortSpec {
  LinkSpec link;
  std::vector<ClassSpec> classes;  // by ClassId. Empty for one class that needs no credit
};

class EgressPort {
 public:
  explicit EgressPort(PortSpec spec);

  Link& link() { return link_; }
  Time free_at() const { return link_.free_at(); }
  std::uint8_t class_count() const { return class_count_; }

  // Data takes the link only when the link is free, so this is strict priority.
  void send_control(const Packet& packet, Time now, UnitContext& context) {
    link_.transmit(packet, std::max(now, free_at()), context);
  }

  // `start` is free_at() or later, and the packet's class is open.
  [[gnu::always_inline]] void send_data(const Packet& packet, Time start, UnitContext& context) {
    if (classes_) classes_[index_of(packet.class_id)].count_sent(packet.wire_bytes);
    link_.transmit(packet, start, context);
  }

  // As the two above, for a packet that fill(Packet&) writes.
  [[gnu::always_inline]] void send_new_control(std::uint16_t wire_bytes, Time now, UnitContext& context,
                                               const auto& fill) {
    link_.transmit_new(wire_bytes, std::max(now, free_at()), context, fill);
  }
  [[gnu::always_inline]] void send_new_data(ClassId id, std::uint16_t wire_bytes, Time start,
                                            UnitContext& context, const auto& fill) {
    if (classes_) classes_[index_of(id)].count_sent(wire_bytes);
    link_.transmit_new(wire_bytes, start, context, fill);
  }

  // False while the class is paused or out of credit.
  bool is_open(ClassId id, Time now) const { return !classes_ || classes_[index_of(id)].gate.is_open(now); }
  // Those of `classes` for which that is false.
  ClassMask held_among(ClassMask classes, Time now) const;
  // False as long as is_open() cannot be.
  bool may_be_held() const { return classes_ != nullptr; }

  // Of the classes that have data, the one that is to send next. Empty if all of them are held.
  std::optional<ClassId> next_class(ClassMask backlogged, Time now);
  // For classes that have data and are held: when to try again, unless a link frame comes first.
  Time wait(ClassMask held, Time now, UnitContext& context);

  // A pause or a credit limit from the far end.
  void handle_frame(Time now, const LinkFrame& frame);
  // The longest that any class has been paused or out of credit.
  Time paused_time(Time now) const;

 private:
  struct alignas(64) ClassState : ClassTurn {
    void count_sent(std::uint16_t wire_bytes) {
      gate.count_sent(wire_bytes);
      charge(wire_bytes);
    }

    LinkGate gate;
  };
  // A vector would not fit in the port's first cache line.
  using ClassStates = std::unique_ptr<ClassState[]>;  // NOLINT(modernize-avoid-c-arrays)

  void make_classes();

  Link link_;
  // Null for one class without credits, until its first pause. Such a port pays one test for each packet.
  ClassStates classes_;
  std::uint8_t class_count_;
};

}  // namespace weft::fabric
