#include "device/api/event_queue.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "device/api/errors.h"

namespace weft::api {

EventQueue::EventQueue() : signal_(or_throw(eventfd(0, EFD_CLOEXEC), "make an eventfd")) {}

void EventQueue::update_signal() {
  if (signalled_ != entries_.empty()) return;
  signalled_ = !signalled_;
  eventfd_t count = 1;
  or_throw(signalled_ ? eventfd_write(fd(), count) : eventfd_read(fd(), &count), "signal an event");
}

void EventQueue::push(const mrc_async_event& event, Unacknowledged* unacknowledged) {
  const std::lock_guard lock(mutex_);
  entries_.push_back({event, unacknowledged});
  update_signal();
}

mrc_async_event EventQueue::pop() {
  std::unique_lock lock(mutex_);
  while (entries_.empty()) {
    lock.unlock();
    need((fcntl(fd(), F_GETFL) & O_NONBLOCK) == 0, EAGAIN);
    pollfd watched{fd(), POLLIN};
    or_throw(poll(&watched, 1, -1), "wait for an event");
    lock.lock();
  }
  const Entry entry = entries_.front();
  entries_.pop_front();
  if (entry.unacknowledged != nullptr) ++*entry.unacknowledged;
  update_signal();
  return entry.event;
}

void EventQueue::acknowledge(Unacknowledged& unacknowledged, std::uint64_t events) {
  const std::lock_guard lock(mutex_);
  unacknowledged -= std::min(unacknowledged, events);
  acknowledged_.notify_all();
}

void EventQueue::drain_for_destroy(Unacknowledged& unacknowledged) {
  std::unique_lock lock(mutex_);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.unacknowledged == &unacknowledged; });
  update_signal();
  acknowledged_.wait(lock, [&] { return unacknowledged == 0; });
}

}  // namespace weft::api
