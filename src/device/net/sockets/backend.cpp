#include "device/net/sockets/backend.h"

#include <fmt/core.h>

#include "core/error.h"
#include "network/mrc/messages.h"

namespace weft::net {

std::unique_ptr<Backend> open_backend(const Options& options) {
  check_options(options);
  return options.backend == BackendKind::kUdp ? open_udp_backend(options) : open_packet_backend(options);
}

std::uint32_t fitting_mtu(const Options& options, const Attachment& attachment, std::size_t wrapping) {
  const std::size_t headers =
      wrapping + mrc::kWriteHeaderBytes + mrc::kImmediateBytes + (options.timestamps ? wire::kTsethSize : 0);
  std::uint32_t mtu = options.mtu.value_or(kLargestMtu);
  for (const Attachment::Port& port : attachment.ports) {
    while (!options.mtu && mtu > kSmallestMtu && headers + mtu > port.interface.mtu) mtu /= 2;
    if (headers + mtu <= port.interface.mtu) continue;
    throw InputError(fmt::format("a payload of {} bytes needs an MTU of {}, and {} has {}", mtu,
                                 headers + mtu, port.interface.name, port.interface.mtu));
  }
  return mtu;
}

wire::Ip ip_header(const Address& from, const Outgoing& packet, const wire::Dscps& dscps) {
  return {.version = from.version,
          .source = from.bytes,
          .destination = packet.to.addresses[packet.ev.plane()].bytes,
          .dscp = packet.dscp,
          .ecn = packet.dscp == dscps.control ? wire::Ecn::kNotCapable : wire::Ecn::kEct0};
}

}  // namespace weft::net
