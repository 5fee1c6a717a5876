// Completion queues, of work or of EV events. They have a lock of their own, so that polling never holds up
// the device.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

#include "device/api/adapter.h"

struct mrc_comp_channel {
  mrc_context* context;
  weft::api::EventQueue events;
  std::uint32_t users = 0;
};

struct mrc_cq {
  enum class Armed : std::uint8_t { kNo, kForSolicited, kForAny };

  void add(const ibv_wc& completion, bool solicited);
  void add(mrc_ctl_ev_event event);
  void notify(bool solicited);

  mrc_context* context;
  void* user_context;
  mrc_comp_channel* channel;
  std::size_t capacity;
  bool for_ev_events;
  std::uint32_t users = 0;  // QPs
  weft::api::EventQueue::Unacknowledged unacknowledged_channel_events = 0;
  weft::api::EventQueue::Unacknowledged unacknowledged_async_events = 0;

  std::atomic<bool> needs_poll = false;  // there is a completion, or an overflow to report
  std::mutex mutex;
  std::deque<ibv_wc> completions;
  std::deque<mrc_ctl_ev_event> ev_events;
  std::uint32_t dropped = 0;
  bool overflowed = false;
  Armed armed = Armed::kNo;
};
