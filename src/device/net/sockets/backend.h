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
};

struct Outgoing {
  const Remote& to;
  Ev ev;
  std::uint8_t dscp = 0;
  const wire::Transport& transport;
  wire::ByteView payload;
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

  // Copies the packet, which leaves by the next flush() at the latest. Returns the size of its frame.
  virtual std::size_t queue(const Outgoing& packet) = 0;
  virtual void flush() = 0;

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
