#include "device/net/ports.h"

#include <algorithm>

#include "core/packet.h"

namespace weft::net {
namespace {

// A port runs this far ahead of its link, which then stays busy while the thread sleeps or waits for a core.
constexpr Time kPacingLead = Time::ms(2);
constexpr Bytes kLongestLead = Bytes::kib(256);

}  // namespace

Ports::Ports(const Options& options, std::unique_ptr<Backend> backend)
    : backend_(std::move(backend)), enabled_(first_planes(count())) {
  if (!attachment().ports.front().interface.name.empty()) monitor_.emplace();
  if (options.rate) {
    pace_.emplace(*options.rate);
    lead_ = std::min(kPacingLead, options.rate->time_for(kLongestLead));
  }
  refresh_links();
}

void Ports::refresh_links() {
  if (monitor_) monitor_->drain();
  linked_ = 0;
  for (std::uint32_t plane = 0; plane < count(); ++plane) {
    if (!monitor_ || monitor_->is_up(attachment().ports[plane].interface)) linked_ |= plane_bit(plane);
  }
}

PlaneMask Ports::with_room(Time now) const {
  PlaneMask planes = first_planes(kMaxPlanes);
  for (std::uint32_t plane = 0; pace_ && plane < kMaxPlanes; ++plane) {
    if (idle_at_[plane] > now + lead_) planes &= ~plane_bit(plane);
  }
  return planes;
}

Time Ports::next_room(PlaneMask planes) const {
  Time earliest = Time::never();
  for (std::uint32_t plane = 0; plane < kMaxPlanes; ++plane) {
    if ((planes & plane_bit(plane)) != 0) earliest = std::min(earliest, idle_at_[plane] - lead_ * 3 / 4);
  }
  return earliest;
}

void Ports::send(Time now, const Outgoing& packet) {
  const std::uint32_t plane = packet.ev.plane();
  if ((enabled_ & plane_bit(plane)) == 0) return;
  const std::size_t frame = backend_->queue(packet);
  if (!pace_) return;
  // Responses are sent without pacing. The clamp keeps a flood of requests from delaying data for long.
  const Time start = std::clamp(idle_at_[plane], now, now + lead_ * 2);
  idle_at_[plane] =
      std::max(idle_at_[plane], start + pace_->time_for(static_cast<std::uint32_t>(frame + kFramingBytes)));
}

}  // namespace weft::net
