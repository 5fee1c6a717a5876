// An Edge or a Core as a unit of the engine.
#pragma once

#include "network/fabric/scheduled/chip.h"

namespace weft::fabric::scheduled {

template <class Logic>
class ChipDevice final : public Device {
 public:
  template <class FormatConfig>
  ChipDevice(const Config& config, ChipSpec& spec, const FormatConfig& format)
      : logic_(config, spec, format) {}

  [[gnu::flatten]] Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override {
    for (auto next = inbox.begin();; ++next) {
      const Time until = next == inbox.end() ? end - Time::ps(1) : next->packet->arrival;
      for (Time due = logic_.deadline(); due <= until; due = logic_.deadline()) logic_.step(due, context);
      if (next == inbox.end()) return logic_.deadline();
      if (inbox.end() - next > kAhead) logic_.prefetch_for(*next[kAhead].packet);
      logic_.receive(*next->packet, context);
    }
  }

  void prefetch_state(std::size_t arrivals) const override { logic_.chip().ports().prefetch_for(arrivals); }

  Link& link(std::uint32_t port) override { return logic_.chip().ports().link(port); }
  PortStats stats(std::uint32_t port, Time now) const override {
    return logic_.chip().ports().stats(port, now);
  }
  std::uint64_t packets_queued() const override { return logic_.packets_queued(); }
  SchedulingStats scheduling() const override { return logic_.chip().stats(); }

 private:
  static constexpr std::ptrdiff_t kAhead = 4;

  Logic logic_;
};

}  // namespace weft::fabric::scheduled
