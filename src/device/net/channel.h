// A QP with one buffer and a queue of completions to wait on: all that a program of our own needs.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "device/net/device.h"

namespace weft::net {

class Channel {
 public:
  // What the other end must know to connect, which the two exchange out of band.
  struct QpInfo {
    Remote device;
    std::uint32_t qp = 0;
    Psn first_psn;
    std::uint32_t mtu = 0;
    Key key{};  // the buffer's addresses count from zero
  };

  Channel(Device& device, std::size_t buffer_size);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  const QpInfo& qp_info() const { return qp_info_; }
  std::span<std::uint8_t> buffer() { return buffer_; }
  // Use the QP only with the device locked.
  QueuePair& qp() { return *qp_; }

  // The device must reach the peer.
  void connect(const QpInfo& peer, SendSetup setup = {});
  // Writes a part of the buffer to the same place in the peer's.
  void write(std::uint64_t id, std::uint64_t offset, std::uint32_t length,
             std::optional<std::uint32_t> immediate = {}) {
    write_to(offset, id, offset, length, immediate);
  }
  void write_to(std::uint64_t place, std::uint64_t id, std::uint64_t offset, std::uint32_t length,
                std::optional<std::uint32_t> immediate);
  void post_receives(std::uint32_t count);
  // Writes that have not completed.
  std::size_t outstanding();

  // Empty if nothing completes for that long.
  std::optional<Completion> wait(Time timeout);

 private:
  Device* device_;
  std::vector<std::uint8_t> buffer_;
  QpInfo qp_info_;
  Key peer_key_{};
  QueuePair* qp_;
  std::mutex mutex_;
  std::condition_variable completed_;
  std::deque<Completion> completions_;
};

}  // namespace weft::net
