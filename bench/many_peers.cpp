// Usage: many-peers PEERS in|out SECONDS
//
// Prints the Gb/s between one device and so many others on loopback, all of them streaming to it or from it.
// The peers share a thread, so that the figure shows how the device scales and not how Linux schedules.
#include <fmt/core.h>
#include <poll.h>

#include <deque>
#include <future>

#include "core/text/quantity_text.h"
#include "device/net/nic.h"

namespace weft::net {
namespace {

constexpr std::uint32_t kMessageSize = 256 << 10;
constexpr std::uint32_t kMessagesInFlight = 16;

// The devices of one thread, which share a buffer.
class Side {
 public:
  struct End {
    Nic* nic;
    Key key;
    QueuePair* qp;
  };

  explicit Side(std::size_t devices) {
    for (std::size_t index = 0; index < devices; ++index) {
      Nic& nic = nics_.emplace_back(read_options(), open_backend(read_options()));
      keys_.push_back(nic.memory().add({.bytes = buffer_, .remote_write = true}));
      watched_.push_back({nic.attachment().ports[0].fd, POLLIN});
    }
  }

  End open(std::size_t device) {
    const auto completed = [this](const Completion& completion) {
      if (completion.status != Status::kSuccess) throw std::runtime_error("a write has failed");
      bytes_ += completion.length;
      due_.push_back(completion.id);
    };
    QueuePair& qp = nics_[device].create_qp({}, {completed});
    qp.features().dynamic_mpr = true;
    return {&nics_[device], keys_[device], &qp};
  }

  void stream(const End& from, const End& to) {
    due_.insert(due_.end(), kMessagesInFlight, streams_.size());
    streams_.emplace_back(from, to.key);
  }

  // Returns the bytes that were acknowledged.
  double run(Time duration) {
    for (const Stopwatch watch; watch.elapsed() < duration;) {
      for (const std::uint64_t stream : std::exchange(due_, {})) post(stream);
      poll(watched_.data(), watched_.size(), 0);
      for (std::size_t index = 0; index < nics_.size(); ++index) {
        Nic& nic = nics_[index];
        const bool readable = watched_[index].revents != 0;
        if (readable || nic.has_work()) nic.step(readable ? plane_bit(0) : 0, false);
      }
    }
    return bytes_;
  }

 private:
  void post(std::uint64_t stream) {
    const auto& [from, target] = streams_[stream];
    from.nic->post_write(*from.qp, {.id = stream,
                                    .segments = {{0, kMessageSize, from.key}},
                                    .remote_address = posted_++ % kMessagesInFlight * kMessageSize,
                                    .remote_key = target});
  }

  std::vector<std::uint8_t> buffer_ =
      std::vector<std::uint8_t>(std::size_t{kMessageSize} * kMessagesInFlight);
  std::deque<Nic> nics_;
  std::vector<Key> keys_;
  std::vector<pollfd> watched_;
  std::vector<std::pair<End, Key>> streams_;
  std::vector<std::uint64_t> due_;
  std::uint64_t posted_ = 0;
  double bytes_ = 0;
};

void connect(const Side::End& own, const Side::End& other) {
  own.nic->connect(*own.qp, {own.nic->locate(other.nic->attachment().ports[0].address, other.qp->number()),
                             other.qp->number()});
  own.qp->start_sending({.mpr = 1}, own.nic->now());
}

double measure(std::size_t count, bool inwards, Time duration) {
  Side hub(1);
  Side peers(count);
  for (std::size_t index = 0; index < count; ++index) {
    const Side::End near = hub.open(0);
    const Side::End far = peers.open(index);
    connect(near, far);
    connect(far, near);
    inwards ? peers.stream(far, near) : hub.stream(near, far);
  }
  std::future<double> from_peers = std::async(std::launch::async, [&] { return peers.run(duration); });
  const double from_hub = hub.run(duration);
  return (from_hub + from_peers.get()) * 8e-9 / duration.in_seconds();
}

}  // namespace
}  // namespace weft::net

int main(int count, char** arguments) try {
  if (count != 4) throw std::runtime_error("usage: many-peers PEERS in|out SECONDS");
  const auto seconds = static_cast<std::int64_t>(weft::parse_number(arguments[3], 1, 3600));
  fmt::print("{:.3f}\n",
             weft::net::measure(weft::parse_number(arguments[1], 1, 255),
                                std::string_view(arguments[2]) == "in", weft::Time::seconds(seconds)));
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
