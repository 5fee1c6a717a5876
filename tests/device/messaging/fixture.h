// Endpoints on loopback, each with a device of its own.
#pragma once

#include <deque>

#include "device/messaging/endpoint.h"
#include "device/net/fixture.h"

namespace weft::messaging::test {

using net::test::eventually;
using Buffer = std::vector<std::uint8_t>;

inline Buffer random_bytes(std::size_t size) {
  Buffer bytes(size);
  net::test::randomise(bytes, size);
  return bytes;
}

inline net::Options impatient(net::Options options) {
  options.peer_timeout = Time::ms(300);
  return options;
}

class Party {
 public:
  explicit Party(const net::Options& options, Bytes backlog = kUsualBacklog)
      : network(new net::test::LossyBackend(options)),
        device(options, std::unique_ptr<net::Backend>(network)),
        endpoint(
            device, random_token(), [this](const Completion& done) { done_.push_back(done); }, backlog) {}

  bool send(const Party& to, std::uint64_t tag, wire::ByteView bytes) {
    return endpoint.send(to.endpoint.name(), {{.tagged = true}, {.tagged = true, .tag = tag}, bytes});
  }
  static Receive wanting(std::uint64_t tag, wire::ByteBuffer into, std::optional<Name> source = {}) {
    return {{.context = into.data(), .is_receive = true, .tagged = true}, into, source, tag};
  }
  void receive(std::uint64_t tag, wire::ByteBuffer into, std::optional<Name> source = {}) {
    EXPECT_TRUE(endpoint.receive(wanting(tag, into, source)));
  }

  std::size_t completed() {
    const net::Device::Access nic = device.lock();
    return done_.size();
  }
  Completion next() {
    ensure(eventually([&] { return completed() != 0; }), "an operation completes");
    const net::Device::Access nic = device.lock();
    Completion first = done_.front();
    done_.pop_front();
    return first;
  }
  // Until a message with this tag has arrived.
  bool sees(std::uint64_t tag) {
    return eventually([&] {
      endpoint.peek(wanting(tag, {}), false);
      return next().outcome == Outcome::kDone;
    });
  }
  void die() const {
    network->lose([](const net::Outgoing&) { return true; });
  }

 private:
  std::deque<Completion> done_;

 public:
  net::test::LossyBackend* network;
  net::Device device;
  Endpoint endpoint;
};

}  // namespace weft::messaging::test
