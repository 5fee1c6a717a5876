// Datagrams for a real NIC with one connected QP, through a back end in memory.
//
// Each is a byte of flags, the size of its headers, the words of its payload, and the headers. What no fuzzer
// could guess is put right unless a flag says otherwise: the iCRC, the QP's number and the memory's key.
#include <algorithm>
#include <vector>

#include "core/error.h"
#include "device/net/nic.h"
#include "fuzz/targets.h"
#include "network/wire/encode.h"

namespace weft::fuzz {
namespace {

enum Flag : std::uint8_t {
  kTrimmed = 1,
  kMarked = 2,
  kSecondPlane = 4,
  kEndsBatch = 8,
  kRawIcrc = 16,
  kRawQp = 32,
  kRawKey = 64,
  kReadOnlyKey = 128,
};

constexpr std::uint32_t kMtu = net::kSmallestMtu;
constexpr std::uint32_t kRegionSize = 16 * kMtu;
constexpr std::uint8_t kPayloadByte = 0xAB;
constexpr std::uint64_t kReceives = 3;
constexpr std::uint64_t kWrites = 2;

constexpr net::Address address_of(std::uint8_t host) { return {wire::IpVersion::kV4, {10, 0, 0, host}}; }

class ScriptedBackend final : public net::Backend {
 public:
  explicit ScriptedBackend(std::string_view script) : script_(script) {}

  const net::Attachment& attachment() const override { return attachment_; }
  std::uint32_t paths_to(const net::Address& /*peer*/) const override {
    return attachment_.most_evs_per_plane;
  }
  std::string describe_path(const net::Address& /*peer*/, Ev /*ev*/) const override { return {}; }
  std::optional<Ev> echoed_ev(std::uint32_t entropy) const override {
    if (entropy >= 2 * attachment_.most_evs_per_plane) return std::nullopt;
    return Ev(entropy % 2, entropy / 2);
  }
  void flush() override {}

  std::size_t queue(const net::Outgoing& packet) override {
    std::vector<std::uint8_t> bytes(wire::frame_size({}, packet.transport, packet.payload.size()));
    wire::encode_frame({}, packet.transport, packet.payload, bytes);
    ensure(wire::decode_frame(bytes).intact(), "what the NIC sends is well formed");
    return bytes.size();
  }

  bool receive(std::uint32_t plane, const Receiver& receiver) override {
    while (has_more() && ((byte(0) & kSecondPlane) != 0) == (plane == 1)) {
      const std::uint8_t flags = byte(0);
      const std::string_view headers = script_.substr(3, byte(1));
      std::vector<std::uint8_t> datagram(headers.size() + std::size_t{4} * byte(2) + wire::kIcrcSize,
                                         kPayloadByte);
      std::ranges::copy(headers, datagram.begin());
      script_.remove_prefix(3 + headers.size());
      receiver(decode(datagram, flags, plane));
      if ((flags & kEndsBatch) != 0) break;
    }
    return false;
  }

  bool has_more() const { return script_.size() >= 3; }

  std::uint32_t qp = 0;
  net::Key writable{};
  net::Key read_only{};

 private:
  std::uint8_t byte(std::size_t at) const { return static_cast<std::uint8_t>(script_[at]); }

  wire::Decoded decode(wire::ByteView datagram, std::uint8_t flags, std::uint32_t plane) const {
    const wire::Dscps dscps;
    const wire::Ip ip{.version = wire::IpVersion::kV4,
                      .source = address_of(plane == 0 ? 2 : 12).bytes,
                      .dscp = (flags & kTrimmed) != 0 ? dscps.trimmed : dscps.trimmable,
                      .ecn = (flags & kMarked) != 0 ? wire::Ecn::kCongestion : wire::Ecn::kEct0};
    wire::Decoded decoded = wire::decode_datagram({.ip = ip}, datagram, dscps);
    if (decoded.icrc_ok && (flags & kRawIcrc) == 0) decoded.icrc_ok = true;
    if ((flags & kRawQp) == 0) decoded.transport.bth.dqp = qp;
    auto* const write = std::get_if<wire::Write>(&decoded.transport.body);
    if (write != nullptr && (flags & kRawKey) == 0)
      write->r_key = index_of((flags & kReadOnlyKey) != 0 ? read_only : writable);
    return decoded;
  }

  std::string_view script_;
  net::Attachment attachment_{.ports = {{address_of(1)}, {address_of(11)}},
                              .mtu = kMtu,
                              .most_evs_per_plane = 4,
                              .receive_buffer = Bytes::mib(1)};
};

}  // namespace

bool try_mrc_receiver(std::string_view bytes) {
  // The writable region lies between two that must not change.
  std::vector<std::uint8_t> memory(std::size_t{3} * kRegionSize);
  const auto region = [&](std::size_t index) {
    return std::span(memory).subspan(index * kRegionSize, kRegionSize);
  };
  std::uint64_t receives = 0;
  std::uint64_t writes = 0;
  const auto completed = [&](const net::Completion& completion) {
    std::uint64_t& next = completion.kind == net::Completion::Kind::kReceive ? receives : writes;
    ensure(completion.id == next++, "requests complete once each, in order");
  };

  auto owned = std::make_unique<ScriptedBackend>(bytes);
  ScriptedBackend& backend = *owned;
  net::Nic nic({.addresses = {address_of(1), address_of(11)}, .trimming = true}, std::move(owned));
  net::QueuePair& qp = nic.create_qp({}, {completed});
  backend.qp = qp.number();
  backend.read_only = nic.memory().add({region(0)});
  backend.writable = nic.memory().add({.bytes = region(1), .remote_write = true});
  // The sequence numbers soon wrap round.
  const Psn first(Psn::kMask - 1);
  nic.connect(
      qp,
      {.peer = nic.locate(address_of(2), 0), .first_psn = first, .mtu = kMtu, .mpr = 1, .max_immediates = 2});
  qp.start_sending({.first_psn = first}, nic.now());
  for (std::uint64_t id = 0; id < kReceives; ++id) nic.post_receive(qp, id);
  for (std::uint64_t id = 0; id < kWrites; ++id)
    nic.post_write(qp, {.id = id, .segments = {{0, 2 * kMtu, backend.read_only}}});

  nic.step(0, false);
  while (backend.has_more()) nic.step(first_planes(2), false);
  nic.halt();

  ensure(receives == kReceives && writes == kWrites, "every request completes or is flushed");
  const auto is_blank = [](std::span<const std::uint8_t> part) {
    return std::ranges::all_of(part, [](std::uint8_t value) { return value == 0; });
  };
  ensure(is_blank(region(0)) && is_blank(region(2)), "only the writable region is written");
  return !is_blank(region(1));
}

}  // namespace weft::fuzz
