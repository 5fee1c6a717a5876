#include "network/fabric/ports/egress_port.h"

#include <bit>

#include "core/error.h"

namespace weft::fabric {

EgressPort::EgressPort(PortSpec spec)
    : link_(std::move(spec.link)),
      class_count_(static_cast<std::uint8_t>(std::max<std::size_t>(1, spec.classes.size()))) {
  ensure(spec.classes.size() <= kMaxClasses, "a port has at most eight classes");
  if (spec.classes.empty()) return;
  make_classes();
  for (std::size_t index = 0; index < spec.classes.size(); ++index) {
    const ClassSpec& given = spec.classes[index];
    ensure(given.share.weight > 0, "a class has a weight");
    classes_[index] = {{given.share}, given.credit ? LinkGate(*given.credit) : LinkGate()};
  }
}

void EgressPort::make_classes() {
  classes_ = std::make_unique<ClassState[]>(class_count_);  // NOLINT(modernize-avoid-c-arrays)
}

ClassMask EgressPort::held_among(ClassMask classes, Time now) const {
  ClassMask held = 0;
  for_each_class(classes, [&](ClassId id) {
    if (!is_open(id, now)) held |= class_bit(id);
  });
  return held;
}

std::optional<ClassId> EgressPort::next_class(ClassMask backlogged, Time now) {
  const ClassMask ready = backlogged ^ held_among(backlogged, now);
  if (ready == 0) return std::nullopt;
  return classes_ ? next_in_turn(classes_, ready) : kDefaultClass;
}

Time EgressPort::wait(ClassMask held, Time now, UnitContext& context) {
  Time retry_at = Time::never();
  for_each_class(held, [&](ClassId id) {
    retry_at = std::min(retry_at, classes_[index_of(id)].gate.wait(now, link_, context, id));
  });
  return retry_at;
}

void EgressPort::handle_frame(Time now, const LinkFrame& frame) {
  ensure(index_of(frame.class_id) < class_count_, "both ends of a link have the same classes");
  if (!classes_) make_classes();
  classes_[index_of(frame.class_id)].gate.handle(now, frame);
}

Time EgressPort::paused_time(Time now) const {
  Time longest;
  for (std::size_t index = 0; classes_ && index < class_count_; ++index)
    longest = std::max(longest, classes_[index].gate.closed_time(now));
  return longest;
}

}  // namespace weft::fabric
