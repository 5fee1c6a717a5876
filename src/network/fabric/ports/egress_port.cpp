#include "network/fabric/ports/egress_port.h"

#include <bit>

#include "core/error.h"

namespace weft::fabric {
namespace {

// The bytes that one round gives a class for each unit of its weight.
constexpr std::int32_t kQuantum = 1024;

std::size_t lowest_class(unsigned mask) { return static_cast<std::size_t>(std::countr_zero(mask)); }

}  // namespace

EgressPort::EgressPort(PortSpec spec)
    : link_(std::move(spec.link)),
      class_count_(static_cast<std::uint8_t>(std::max<std::size_t>(1, spec.classes.size()))) {
  ensure(spec.classes.size() <= kMaxClasses, "a port has at most eight classes");
  if (spec.classes.empty()) return;
  make_classes();
  for (std::size_t index = 0; index < spec.classes.size(); ++index) {
    const ClassSpec& given = spec.classes[index];
    ensure(given.weight > 0, "a class has a weight");
    classes_[index] = {.gate = given.credit ? LinkGate(*given.credit) : LinkGate(),
                       .weight = given.weight,
                       .priority = given.priority};
  }
}

void EgressPort::make_classes() {
  classes_ = std::make_unique<ClassState[]>(class_count_);  // NOLINT(modernize-avoid-c-arrays)
}

std::optional<ClassId> EgressPort::next_class(ClassMask backlogged, Time now) {
  if (!classes_) return kDefaultClass;
  unsigned contenders = 0;
  int top_priority = -1;
  for (unsigned left = backlogged; left != 0; left &= left - 1) {
    const ClassState& state = classes_[lowest_class(left)];
    if (!state.gate.is_open(now) || state.priority < top_priority) continue;
    if (state.priority > top_priority) contenders = 0;
    top_priority = state.priority;
    contenders |= 1U << lowest_class(left);
  }
  if (contenders == 0) return std::nullopt;
  for (;;) {
    for (unsigned left = contenders; left != 0; left &= left - 1) {
      if (classes_[lowest_class(left)].deficit > 0) return static_cast<ClassId>(lowest_class(left));
    }
    // Only contenders get a share of a round, so a class saves nothing up while it is idle or held.
    for (unsigned left = contenders; left != 0; left &= left - 1) {
      ClassState& state = classes_[lowest_class(left)];
      state.deficit += kQuantum * state.weight;
    }
  }
}

Time EgressPort::wait(ClassMask held, Time now, UnitContext& context) {
  Time retry_at = Time::never();
  for (unsigned left = held; left != 0; left &= left - 1) {
    const std::size_t index = lowest_class(left);
    retry_at =
        std::min(retry_at, classes_[index].gate.wait(now, link_, context, static_cast<ClassId>(index)));
  }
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
