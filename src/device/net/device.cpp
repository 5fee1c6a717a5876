#include "device/net/device.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <csignal>
#include <cstdio>

namespace weft::net {
namespace {

// For what destructors call, since pthread_cancel() must not unwind from there.
class NoCancellation {
 public:
  NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { pthread_setcancelstate(state_, &state_); }

 private:
  int state_ = 0;
};

PlaneMask readable_of(std::span<const pollfd> planes) {
  PlaneMask readable = 0;
  for (std::uint32_t plane = 0; plane < planes.size(); ++plane) {
    if (planes[plane].revents != 0) readable |= plane_bit(plane);
  }
  return readable;
}

void await(std::span<pollfd> watched, Time wait) {
  const timespec timeout = to_timespec(wait);
  if (ppoll(watched.data(), watched.size(), wait == Time::never() ? nullptr : &timeout, nullptr) < 0)
    or_throw(errno == EINTR ? 0 : -1, "wait for packets");
}

}  // namespace

Device::Access::~Access() {
  const bool ring = device_->nic_.step_due() && device_->asleep_until_ != Time() && device_->send_posted();
  lock_.unlock();
  if (ring) device_->wake();
}

// Waking the device's thread would take longer than sending does. True if it must be woken all the same.
bool Device::send_posted() {
  const NoCancellation no_cancellation;
  Time deadline;
  try {
    nic_.send_posted();
    deadline = nic_.next_deadline();
  } catch (const std::exception& error) {
    stop(error);
  }
  if (deadline >= asleep_until_ || nic_.now() < driven_until_.load()) return false;
  asleep_until_ = Time();
  return true;
}

void Device::stop(const std::exception& cause) {
  std::fprintf(stderr, "weft: the MRC device has stopped: %s\n", cause.what());
  asleep_until_ = Time();
  stopped_ = true;
  nic_.halt();
}

Device::Device(const Options& options, std::unique_ptr<Backend> backend)
    : nic_(options, std::move(backend)),
      doorbell_(or_throw(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd")),
      driver_watches_(watch_planes()),
      thread_([this] { run(); }) {}

Device::~Device() {
  {
    const auto turn = take_turn();
    stopping_ = true;
  }
  wake();
  thread_.join();
}

std::unique_lock<std::mutex> Device::take_turn() {
  const std::lock_guard waiting(turnstile_);
  return std::unique_lock(mutex_);
}

void Device::wake() {
  const NoCancellation no_cancellation;
  eventfd_write(doorbell_.get(), 1);
}

void Device::run() {
  // Signals are for the application's threads.
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  pthread_setname_np(pthread_self(), "weft-mrc");
  try {
    serve();
  } catch (const std::exception& error) {
    const auto turn = take_turn();
    stop(error);
  }
}

std::vector<pollfd> Device::watch_planes() const {
  std::vector<pollfd> watched;
  for (const Attachment::Port& port : attachment().ports) watched.push_back({port.fd, POLLIN});
  return watched;
}

void Device::serve() {
  std::vector<pollfd> watched = watch_planes();
  const std::size_t planes = watched.size();
  watched.push_back({nic_.ports().link_fd(), POLLIN});
  watched.push_back({doorbell_.get(), POLLIN});

  for (;;) {
    const PlaneMask readable = readable_of(std::span(watched).first(planes));
    eventfd_t rings = 0;
    if (watched.back().revents != 0) eventfd_read(doorbell_.get(), &rings);

    auto turn = take_turn();
    if (stopping_ || stopped_) return;
    nic_.step(readable, watched[planes].revents != 0);
    const Time now = nic_.now();
    const bool stands_by = now < driven_until_.load();
    // After traffic the sleep is shorter than any timer, so that a new write need not end it to start one.
    const Time deadline =
        stands_by ? now + kHostDelay
                  : std::min(nic_.next_deadline(), readable != 0 ? now + kHostDelay : Time::never());
    asleep_until_ = deadline > now ? deadline : Time();
    turn.unlock();

    if (stands_by) stand_by(std::span(watched).subspan(planes));
    await(watched, stands_by                   ? Time()
                   : deadline == Time::never() ? deadline
                                               : std::max(deadline - now, Time()));
  }
}

// Until nobody drives, or one of `others` is readable.
void Device::stand_by(std::span<pollfd> others) {
  for (Time left; (left = driven_until_.load() - nic_.now()) > Time();) {
    await(others, left);
    if (readable_of(others) != 0) return;
  }
}

bool Device::drive(Time patience) {
  const std::unique_lock driving(driver_, std::try_to_lock);
  if (!driving) return false;
  const NoCancellation no_cancellation;
  await(driver_watches_, std::min(patience, kHostDelay / 4));
  auto turn = take_turn();
  if (stopped_) return false;
  try {
    nic_.step(readable_of(driver_watches_), false);
    // What does not fit one step, or follows from it, must not wait for packets.
    while (patience != Time() && nic_.has_work() && nic_.send_posted() != 0) {
    }
    if (nic_.step_due()) nic_.send_posted();
  } catch (const std::exception& error) {
    stop(error);
  }
  const Time now = nic_.now();
  const bool ring = now >= driven_until_.exchange(now + kHostDelay);
  turn.unlock();
  // The thread may be asleep for good, and has to take over if no further call comes.
  if (ring) wake();
  return true;
}

void Device::stop_driving() {
  if (driven_until_.exchange(Time()) > nic_.now()) wake();
}

std::vector<ProbeAnswer> Device::probe(std::span<const ProbeTarget> targets, std::uint8_t dscp,
                                       Time timeout) {
  std::vector<ProbeAnswer> answers;
  std::vector<std::uint16_t> ids;
  answers.reserve(targets.size());
  ids.reserve(targets.size());
  std::condition_variable answered;
  auto turn = take_turn();
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const auto id = nic_.send_probe(targets[index].peer, targets[index].ev, dscp,
                                    [&, index](std::uint32_t plane, Time round_trip) {
                                      answers.push_back({index, plane, round_trip});
                                      if (answers.size() == targets.size()) answered.notify_one();
                                    });
    if (id) ids.push_back(*id);
  }
  wake();
  const auto forget = [&] {
    for (const std::uint16_t id : ids) nic_.forget_probe(id);
  };
  try {
    answered.wait_for(turn, to_chrono(timeout), [&] { return answers.size() == targets.size(); });
  } catch (...) {
    forget();  // the thread is cancelled, and late answers must not reach its stack
    throw;
  }
  forget();
  return answers;
}

}  // namespace weft::net
