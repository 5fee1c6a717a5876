#include "device/net/device.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <csignal>
#include <cstdio>

namespace weft::net {

Device::Access::~Access() {
  const bool ring = device_->nic_.step_due() && std::exchange(device_->asleep_, false);
  lock_.unlock();
  if (ring) device_->wake();
}

Device::Device(const Options& options, std::unique_ptr<Backend> backend)
    : nic_(options, std::move(backend)),
      doorbell_(or_throw(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd")),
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

// A destructor calls this, so pthread_cancel() must not unwind from here.
void Device::wake() {
  int state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  eventfd_write(doorbell_.get(), 1);
  pthread_setcancelstate(state, &state);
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
    std::fprintf(stderr, "weft: the MRC device has stopped: %s\n", error.what());
    lock()->halt();
  }
}

void Device::serve() {
  std::vector<pollfd> watched;
  for (const Attachment::Port& port : attachment().ports) watched.push_back({port.fd, POLLIN});
  const std::size_t planes = watched.size();
  watched.push_back({nic_.ports().link_fd(), POLLIN});
  watched.push_back({doorbell_.get(), POLLIN});

  for (;;) {
    PlaneMask readable = 0;
    for (std::uint32_t plane = 0; plane < planes; ++plane) {
      if (watched[plane].revents != 0) readable |= plane_bit(plane);
    }
    eventfd_t rings = 0;
    if (watched.back().revents != 0) eventfd_read(doorbell_.get(), &rings);

    auto turn = take_turn();
    if (stopping_) return;
    nic_.step(readable, watched[planes].revents != 0);
    const Time deadline = nic_.next_deadline();
    const Time wait = std::max(deadline - nic_.now(), Time());
    asleep_ = wait > Time();
    turn.unlock();

    const timespec timeout = to_timespec(wait);
    if (ppoll(watched.data(), watched.size(), deadline == Time::never() ? nullptr : &timeout, nullptr) < 0) {
      or_throw(errno == EINTR ? 0 : -1, "wait for packets");
    }
  }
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
