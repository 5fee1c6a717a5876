// Events behind a descriptor that is readable while there are any, as a completion channel and a context
// have.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>

#include "core/descriptor.h"
#include "device/api/exported.h"

namespace weft::api {

class EventQueue {
 public:
  // Counts the events of one QP or CQ that the application has fetched and not acknowledged.
  using Unacknowledged = std::uint64_t;

  EventQueue();

  int fd() const { return signal_.get(); }

  // `unacknowledged` is null for an event that needs no acknowledgement.
  void push(const mrc_async_event& event, Unacknowledged* unacknowledged);
  // Blocks if the descriptor does. Throws a std::system_error.
  mrc_async_event pop();
  void acknowledge(Unacknowledged& unacknowledged, std::uint64_t events);
  // Drops the QP's or CQ's events that were not fetched, and waits until the others are acknowledged. Verbs
  // requires this before either is destroyed.
  void drain_for_destroy(Unacknowledged& unacknowledged);

 private:
  struct Entry {
    mrc_async_event event;
    Unacknowledged* unacknowledged;
  };

  void update_signal();

  Descriptor signal_;
  bool signalled_ = false;
  std::mutex mutex_;
  std::condition_variable acknowledged_;
  std::deque<Entry> entries_;
};

}  // namespace weft::api
