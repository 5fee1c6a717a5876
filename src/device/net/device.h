// A Nic and the thread that keeps it going. Writes are placed without any call by the application.
#pragma once

#include <poll.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "device/net/nic.h"

namespace weft::net {

struct ProbeTarget {
  Remote peer;  // one that the device reaches
  Ev ev;
};

struct ProbeAnswer {
  std::size_t target = 0;
  std::uint32_t plane = 0;  // in which it came back
  Time round_trip;
};

class Device {
 public:
  // Locked access to the Nic. What was posted starts to leave as the access ends.
  class Access {
   public:
    explicit Access(Device& device) : device_(&device), lock_(device.take_turn()) {}
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access();

    Nic* operator->() const { return &device_->nic_; }
    Nic& operator*() const { return device_->nic_; }

   private:
    Device* device_;
    std::unique_lock<std::mutex> lock_;
  };

  explicit Device(const Options& options) : Device(options, open_backend(options)) {}
  Device(const Options& options, std::unique_ptr<Backend> backend);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  Access lock() { return Access(*this); }
  // These never change, and need no lock.
  const Options& options() const { return nic_.options(); }
  const Attachment& attachment() const { return nic_.attachment(); }

  // Does a step of the device's work in the caller's thread, after waiting up to `patience` for packets. That
  // saves a thread which is waiting for a completion two switches of context. The device's own thread stands
  // by until there has been no such call for kHostDelay. False if another thread is in this call.
  bool drive(Time patience);
  // Ends the standing by at once.
  void stop_driving();

  // Sends an EV probe to each target, and waits until all have answered or `timeout` has passed. The answers
  // are in the order of their arrival.
  std::vector<ProbeAnswer> probe(std::span<const ProbeTarget> targets, std::uint8_t dscp, Time timeout);

 private:
  std::unique_lock<std::mutex> take_turn();
  bool send_posted();
  void stop(const std::exception& cause);
  void wake();
  std::vector<pollfd> watch_planes() const;
  void run();
  void serve();
  void stand_by(std::span<pollfd> others);

  Nic nic_;
  std::mutex mutex_;
  // Held while waiting for the mutex, so that a busy thread cannot take it back ahead of a waiting one.
  std::mutex turnstile_;
  Descriptor doorbell_;
  Time asleep_until_;  // zero while the thread is awake, or has been woken
  bool stopping_ = false;
  bool stopped_ = false;  // by an error
  std::mutex driver_;
  std::vector<pollfd> driver_watches_;
  std::atomic<Time> driven_until_;
  std::thread thread_;
};

}  // namespace weft::net
