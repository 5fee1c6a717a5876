// How a device's packets get onto the network and off it. One thread uses a back end at a time.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ev.h"
#include "device/net/options.h"
#include "device/net/path_table.h"
#include "device/net/sockets/interfaces.h"
#include "network/wire/decode.h"

namespace weft::net {

// Where another device is.
struct Remote {
  std::array<Address, kMaxPlanes> addresses{};  // by plane
  std::uint8_t slot = 0;                        // see Attachment::slot

  auto operator<=>(const Remote&) const = default;
};

// How this device is joined to the network.
struct Attachment {
  struct Port {
    Address address;
    Interface interface;
    int fd = -1;  // readable when the port has packets
  };

  std::vector<Port> ports;  // by plane
  std::uint32_t mtu = 0;    // the largest payload
  std::uint32_t most_evs_per_plane = 0;
  bool mirrored = false;  // an EV names the same links in both directions
  // Devices that share an address take successive UDP ports, and this counts from the first. It is the top
  // byte of the device's QP numbers, which is all that peers learn besides a GID.
  std::optional<std::uint8_t> slot;
  Bytes receive_buffer;
  // Packets in a row that should take one EV, because they then pass through the kernel as one.
  std::uint32_t packets_per_ev = 1;
};

// What a controller wants in the packets of an EV, in place of what the device would choose.
struct EvValue {
  std::uint32_t entropy = 0;  // the flow label and the source port, if there is no route
  std::optional<PathTable::Path> route;
};

// Packets that the kernel would not take at the first attempt.
struct SendErrors {
  void note(int error) {
    ++count;
    latest = error;
  }

  std::uint64_t count = 0;
  int latest = 0;  // an errno
};

struct Outgoing {
  const Remote& to;
  Ev ev;
  std::uint8_t dscp = 0;
  const wire::Transport& transport;
  wire::ByteView payload;
  bool payload_stays = false;  // until the next flush(), so that it need not be copied
  const EvValue* value = nullptr;
};

class Backend {
 public:
  using Receiver = std::function<void(const wire::Decoded&)>;

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual const Attachment& attachment() const = 0;
  // How many paths each plane has to a device with this address: none if it cannot be reached.
  virtual std::uint32_t paths_to(const Address& peer) const = 0;
  virtual std::string describe_path(const Address& peer, Ev ev) const = 0;
  // The EV of this device that an echoed entropy stands for.
  virtual std::optional<Ev> echoed_ev(std::uint32_t entropy) const = 0;

  // Gets what it takes to send with this value, for as long as the result is held. Throws a
  // std::system_error.
  virtual std::shared_ptr<const void> reserve(std::uint32_t /*plane*/, const EvValue& /*value*/) {
    return {};
  }

  // The packet leaves by the next flush() at the latest. Returns the size of its frame.
  virtual std::size_t queue(const Outgoing& packet) = 0;
  virtual void flush() = 0;
  virtual SendErrors send_errors() const { return {}; }

  // Hands over one batch of what a plane has for this device. True if more may be waiting.
  virtual bool receive(std::uint32_t plane, const Receiver& receiver) = 0;
};

// These throw an InputError for what the user can put right, and otherwise a std::system_error.
std::unique_ptr<Backend> open_backend(const Options& options);
std::unique_ptr<Backend> open_udp_backend(const Options& options);
std::unique_ptr<Backend> open_packet_backend(const Options& options);

// The payload that fits the interfaces when `wrapping` bytes precede the BTH, Ethernet's apart.
std::uint32_t fitting_mtu(const Options& options, const Attachment& attachment, std::size_t wrapping);
// The inner IP header. Answers are not ECN-capable.
wire::Ip ip_header(const Address& from, const Outgoing& packet, const wire::Dscps& dscps);

}  // namespace weft::net
