// Devices on loopback, with a network between them that can lose what a test tells it to.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "core/error.h"
#include "core/ids.h"
#include "core/random.h"
#include "device/net/channel.h"

namespace weft::net::test {

// No test measures time. This only keeps a broken one from hanging.
inline constexpr Time kPatience = Time::seconds(60);

inline bool eventually(const std::function<bool()>& holds) {
  for (const Stopwatch watch; watch.elapsed() < kPatience;) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

// Each process has loopback addresses of its own, so that tests can run side by side.
inline Options host(std::uint8_t number, std::uint8_t planes = 1) {
  const auto process = static_cast<std::uint16_t>(getpid() | 0x8000);
  Options options;
  for (std::uint8_t plane = 0; plane < planes; ++plane) {
    options.addresses.push_back(
        {wire::IpVersion::kV4,
         {127, static_cast<std::uint8_t>(process >> 8), static_cast<std::uint8_t>(process),
          static_cast<std::uint8_t>(plane * 16 + number)}});
  }
  return options;
}

class LossyBackend final : public Backend {
 public:
  using Rule = std::function<bool(const Outgoing&)>;

  explicit LossyBackend(const Options& options) : inner_(open_backend(options)) {}

  void lose(Rule rule) {
    const std::lock_guard lock(mutex_);
    rule_ = std::move(rule);
  }

  const Attachment& attachment() const override { return inner_->attachment(); }
  std::uint32_t paths_to(const Address& peer) const override { return inner_->paths_to(peer); }
  std::string describe_path(const Address& peer, Ev ev) const override {
    return inner_->describe_path(peer, ev);
  }
  std::optional<Ev> echoed_ev(std::uint32_t entropy) const override { return inner_->echoed_ev(entropy); }
  bool receive(std::uint32_t plane, const Receiver& receiver) override {
    return inner_->receive(plane, receiver);
  }
  SendErrors send_errors() const override { return inner_->send_errors(); }
  void flush() override {
    ++steps;
    inner_->flush();
  }
  std::size_t queue(const Outgoing& packet) override {
    const std::lock_guard lock(mutex_);
    if (!rule_ || !rule_(packet)) return inner_->queue(packet);
    ++lost;
    return 0;
  }

  std::atomic<std::uint64_t> lost = 0;
  std::atomic<std::uint64_t> steps = 0;

 private:
  std::unique_ptr<Backend> inner_;
  std::mutex mutex_;
  Rule rule_;
};

inline void randomise(std::span<std::uint8_t> bytes, std::uint64_t seed) {
  Random random(seed);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
}

struct End {
  End(const Options& options, std::size_t size)
      : network(new LossyBackend(options)),
        device(options, std::unique_ptr<Backend>(network)),
        channel(device, size) {}

  // A copy, taken under the lock that the device's thread holds while it writes.
  std::vector<std::uint8_t> memory() {
    const Device::Access nic = device.lock();
    return {channel.buffer().begin(), channel.buffer().end()};
  }
  QpStatistics statistics() {
    const Device::Access nic = device.lock();
    return channel.qp().statistics();
  }
  std::vector<Ev> bad_evs() {
    const Device::Access nic = device.lock();
    return channel.qp().sender()->evs().assumed_bad();
  }
  Drops drops() { return device.lock()->drops(); }
  void post(WriteRequest request) { device.lock()->post_write(channel.qp(), std::move(request)); }
  Completion next() { return channel.wait(kPatience).value(); }

  LossyBackend* network;
  Device device;
  Channel channel;
};

// `a` starts with random bytes and `b` with zeros.
struct Pair {
  static constexpr std::uint32_t kSize = 1 << 20;

  explicit Pair(const Options& first = host(1), const Options& second = host(2), const SendSetup& setup = {})
      : a(first, kSize), b(second, kSize) {
    randomise(a.channel.buffer(), 1);
    a.channel.connect(b.channel.qp_info(), setup);
    b.channel.connect(a.channel.qp_info());
  }

  Status write_all() {
    a.channel.write(0, 0, kSize);
    return a.next().status;
  }
  bool arrived() { return a.memory() == b.memory(); }
  bool untouched() { return b.memory() == std::vector<std::uint8_t>(kSize); }

  End a;
  End b;
};

}  // namespace weft::net::test
