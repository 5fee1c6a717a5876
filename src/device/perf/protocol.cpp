#include "device/perf/protocol.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"

namespace weft::perf {
namespace {

constexpr std::string_view kGreeting = "weft-perf/2";
constexpr std::string_view kRefusal = "weft-perf/2 refused: ";

// What must be the same at both ends.
std::string kind_of(const net::Device& device) {
  const net::Attachment& attachment = device.attachment();
  const char* const frames = attachment.mirrored ? "srv6" : "packet";
  return fmt::format("{},ipv{},planes={},port={}", attachment.slot ? "udp" : frames,
                     index_of(attachment.ports[0].address.version), attachment.ports.size(),
                     device.options().udp_port);
}

}  // namespace

void Stream::fill(std::span<std::uint8_t> source) const {
  std::uint64_t word = seed_;
  for (std::size_t index = 0; index < source.size() / kWord; ++index, word += kGoldenGamma)
    std::memcpy(&source[index * kWord], &word, kWord);
}

bool Stream::matches(std::uint64_t message, std::span<const std::uint8_t> bytes) const {
  std::uint64_t word = seed_ + message % kStarts * kGoldenGamma;
  std::uint64_t differences = 0;
  const std::size_t words = bytes.size() / kWord;
  for (std::size_t index = 0; index < words; ++index, word += kGoldenGamma) {
    std::uint64_t found = 0;
    std::memcpy(&found, bytes.data() + index * kWord, kWord);
    differences |= found ^ word;
  }
  return differences == 0 && std::memcmp(bytes.data() + words * kWord, &word, bytes.size() % kWord) == 0;
}

std::string introduction(const net::Device& device, const net::Channel::QpInfo& qp_info) {
  std::string addresses;
  for (const net::Attachment::Port& port : device.attachment().ports) {
    if (!addresses.empty()) addresses += ',';
    addresses += port.address.text();
  }
  return fmt::format("{} {} {} {} {} {} {} {}", kGreeting, kind_of(device), addresses, qp_info.device.slot,
                     qp_info.qp, qp_info.first_psn.value(), qp_info.mtu, index_of(qp_info.key));
}

std::string refusal(const std::string& cause) { return std::string(kRefusal) + cause; }

net::Channel::QpInfo read_introduction(const std::string& line, net::Device& own) {
  if (line.starts_with(kRefusal))
    throw InputError("the server says: " + printable(line.substr(kRefusal.size())));
  const std::vector<std::string_view> words = split(line, ' ');
  if (words.size() != 8 || words[0] != kGreeting)
    throw InputError("the other end is not this version of weft perf");
  if (words[1] != kind_of(own)) {
    throw InputError(fmt::format("the two ends must have devices of one kind, not {} and {}",
                                 in_quotes(kind_of(own)), in_quotes(words[1])));
  }
  const auto number = [&](std::size_t word, std::uint32_t least, std::uint32_t most) {
    return static_cast<std::uint32_t>(parse_number(words[word], least, most));
  };
  net::Channel::QpInfo qp_info{.device = {.slot = static_cast<std::uint8_t>(number(3, 0, 0xFF))},
                               .qp = number(4, 0, Psn::kMask),
                               .first_psn = Psn(number(5, 0, Psn::kMask)),
                               .mtu = std::bit_floor(number(6, net::kSmallestMtu, net::kLargestMtu)),
                               .key = net::Key{number(7, 0, ~0U)}};
  const std::vector<net::Address> addresses = net::parse_addresses(words[2]);
  if (addresses.size() != own.attachment().ports.size())
    throw InputError("expected an address for each plane");
  std::ranges::copy(addresses, qp_info.device.addresses.begin());
  if (!own.lock()->reaches(qp_info.device))
    throw InputError("the device has no path to " + addresses[0].text());
  return qp_info;
}

net::Options with_default_address(net::Options options, const net::Address& address) {
  if (options.addresses.empty()) options.addresses = {address};
  return options;
}

}  // namespace weft::perf
