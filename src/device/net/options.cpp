#include "device/net/options.h"

#include <fmt/core.h>
#include <netinet/ether.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <set>

#include "core/error.h"
#include "core/ev.h"
#include "core/text/number_text.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"

namespace weft::net {
namespace {

constexpr std::uint32_t kUsualEvsPerPlane = 16;

template <class Amount>
Amount within(Amount value, Amount least, Amount most) {
  if (value >= least && value <= most) return value;
  throw InputError(fmt::format("expected from {} to {}", to_text(least), to_text(most)));
}

BackendKind parse_backend(std::string_view text) {
  if (text == "udp") return BackendKind::kUdp;
  if (text == "packet") return BackendKind::kPacket;
  throw InputError(fmt::format("expected udp or packet, not {}", in_quotes(text)));
}

wire::MacAddress parse_mac(std::string_view text) {
  ether_addr parsed{};
  if (ether_aton_r(std::string(trim(text)).c_str(), &parsed) == nullptr) {
    throw InputError(
        fmt::format("expected a MAC address such as 02:00:00:00:00:01, not {}", in_quotes(text)));
  }
  return std::bit_cast<wire::MacAddress>(parsed);
}

std::uint32_t parse_mtu(std::string_view text) {
  const std::uint64_t mtu = parse_number(text, kSmallestMtu, kLargestMtu);
  if (!std::has_single_bit(mtu)) throw InputError("expected 256, 512, 1024, 2048 or 4096");
  return static_cast<std::uint32_t>(mtu);
}

void require(bool holds, const char* variable, const char* cause) {
  if (!holds) throw InputError({variable}, cause);
}

}  // namespace

std::uint32_t Options::planes() const {
  const std::size_t count = backend == BackendKind::kUdp ? addresses.size() : interfaces.size();
  return std::max(1U, static_cast<std::uint32_t>(count));
}

std::uint32_t Options::evs_per_plane() const {
  return evs ? std::max(1U, *evs / planes()) : kUsualEvsPerPlane;
}

Options read_options(const Environment& environment) {
  const auto read = [&](const char* variable, const std::function<void(std::string_view)>& store) {
    const char* const text = environment(variable);
    if (text == nullptr || *text == '\0') return;
    try {
      store(text);
    } catch (const InputError& error) {
      throw InputError({variable}, error.what());
    }
  };
  using Text = std::string_view;
  Options options;
  read("WEFT_BACKEND", [&](Text text) { options.backend = parse_backend(text); });
  read("WEFT_ADDRESSES", [&](Text text) { options.addresses = parse_addresses(text); });
  read("WEFT_INTERFACES", [&](Text text) {
    for (const Text name : split(text, ',')) options.interfaces.emplace_back(trim(name));
  });
  read("WEFT_NEXT_HOPS", [&](Text text) {
    for (const Text mac : split(text, ',')) options.next_hops.push_back(parse_mac(mac));
  });
  read("WEFT_PATHS", [&](Text text) { options.path_file = text; });
  read("WEFT_UDP_PORT",
       [&](Text text) { options.udp_port = static_cast<std::uint16_t>(parse_number(text, 1, 0xFF00)); });
  read("WEFT_RATE",
       [&](Text text) { options.rate = within(parse_rate(text), Rate::bps(100'000), kFastestPlane); });
  const auto delay = [](Text text) { return within(parse_time(text), Time::ns(1), Time::seconds(10)); };
  read("WEFT_BASE_RTT", [&](Text text) { options.base_rtt = delay(text); });
  read("WEFT_TARGET_DELAY", [&](Text text) { options.target_delay = delay(text); });
  read("WEFT_MAX_WINDOW",
       [&](Text text) { options.max_window = within(parse_bytes(text), Bytes(1), kLargestWindow); });
  read("WEFT_PEER_TIMEOUT", [&](Text text) {
    options.peer_timeout = within(parse_time(text), Time::ms(100), Time::seconds(3600));
  });
  read("WEFT_EVS", [&](Text text) { options.evs = parse_number(text, 1, kMostEvs); });
  read("WEFT_MTU", [&](Text text) { options.mtu = parse_mtu(text); });
  read("WEFT_TRIMMING", [&](Text text) { options.trimming = parse_number(text, 0, 1) == 1; });
  read("WEFT_TIMESTAMPS", [&](Text text) { options.timestamps = parse_number(text, 0, 1) == 1; });
  read("WEFT_DSCP", [&](Text text) { options.dscps = wire::parse_dscps(text); });
  check_options(options);
  return options;
}

Options read_options() {
  return read_options([](const char* variable) { return std::getenv(variable); });
}

void check_addresses(const Options& options, const char* origin) {
  const std::vector<Address>& addresses = options.addresses;
  for (const Address& address : addresses) {
    require(!address.is_wildcard(), origin, "the iCRC covers the address, so it cannot be a wildcard");
    require(address.version == addresses.front().version, origin, "the planes must be all IPv4 or all IPv6");
  }
  if (options.backend == BackendKind::kPacket) {
    return require(addresses.size() == 1, origin, "the packet back end needs one address, for all planes");
  }
  require(addresses.size() <= kMaxPlanes, origin, "there can be at most 8 planes");
  require(std::set(addresses.begin(), addresses.end()).size() == addresses.size(), origin,
          "each plane needs an address of its own");
}

void check_options(const Options& options) {
  check_addresses(options, "WEFT_ADDRESSES");
  if (options.backend == BackendKind::kUdp) {
    require(!options.path_file, "WEFT_PATHS", "SRv6 needs WEFT_BACKEND=packet");
    require(options.interfaces.empty(), "WEFT_INTERFACES", "this needs WEFT_BACKEND=packet");
    require(options.next_hops.empty(), "WEFT_NEXT_HOPS", "this needs WEFT_BACKEND=packet");
    require(!options.trims(), "WEFT_TRIMMING",
            "the kernel discards trimmed datagrams, so this needs WEFT_BACKEND=packet");
    return;
  }

  require(!options.interfaces.empty() && options.interfaces.size() <= kMaxPlanes, "WEFT_INTERFACES",
          "the packet back end needs an interface for each of 1 to 8 planes");
  require(options.next_hops.empty() || options.next_hops.size() == options.interfaces.size(),
          "WEFT_NEXT_HOPS", "expected one MAC address for each interface");
}

}  // namespace weft::net
