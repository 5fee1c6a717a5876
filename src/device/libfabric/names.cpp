#include "device/libfabric/names.h"

#include <netdb.h>

#include <cstring>
#include <mutex>
#include <set>

#include "core/error.h"
#include "core/text/number_text.h"
#include "core/text/text.h"
#include "device/libfabric/provider.h"

namespace weft::fabric_provider {
namespace {

constexpr std::uint64_t kLargestService = 0xFFFF;

std::mutex tokens_mutex;
// Never destroyed, since a program may close its endpoints as it exits.
std::set<std::uint64_t>& tokens_in_use = *new std::set<std::uint64_t>;

std::optional<net::Address> resolve(const char* node, int family) {
  const addrinfo wanted{.ai_family = family};
  addrinfo* found = nullptr;
  if (getaddrinfo(node, nullptr, &wanted, &found) != 0) return std::nullopt;
  const net::Address address = net::SocketAddress(*found->ai_addr).address();
  freeaddrinfo(found);
  return address;
}

std::optional<messaging::Name> name_in(const void* address, std::size_t size) {
  return address == nullptr ? std::nullopt
                            : messaging::parse_name({static_cast<const std::uint8_t*>(address), size});
}

// fi_freeinfo() frees it.
void store(const messaging::Name& name, void*& address, std::size_t& size) {
  address = std::malloc(messaging::kNameSize);
  if (address == nullptr) throw std::bad_alloc();
  std::memcpy(address, messaging::encode(name).data(), size = messaging::kNameSize);
}

}  // namespace

net::Options device_options() {
  net::Options options = net::read_options();
  const std::optional<std::string> interfaces = interfaces_setting();
  if (!interfaces) return options;
  try {
    options.addresses.clear();
    for (const std::string_view name : split(*interfaces, ','))
      options.addresses.push_back(net::address_on(std::string(trim(name))));
  } catch (const InputError& error) {
    throw InputError({"FI_MRC_IFACE"}, error.what());
  }
  net::check_addresses(options, "FI_MRC_IFACE");
  return options;
}

bool add_addresses(const char* node, const char* service, std::uint64_t flags, const fi_info& hints,
                   fi_info& info) {
  const net::Options options = device_options();
  messaging::Name own{options.addresses.empty() ? net::kLoopback : options.addresses.front(),
                      static_cast<std::uint8_t>(options.planes()), 0, messaging::random_token()};
  const std::optional<std::uint16_t> number = service == nullptr ? 0 : to_number<std::uint16_t>(service);
  if (!number) return false;
  std::optional<messaging::Name> peer = name_in(hints.dest_addr, hints.dest_addrlen);
  if (node != nullptr && (flags & FI_SOURCE) == 0) {
    const std::optional<net::Address> address = resolve(node, own.address.family());
    if (!address) return false;
    peer = {*address, own.planes, 0, *number};
  } else if (*number != 0) {
    own.token = *number;
  }
  const bool has_service = own.token <= kLargestService;
  store(has_service ? own : name_in(hints.src_addr, hints.src_addrlen).value_or(own), info.src_addr,
        info.src_addrlen);
  if (peer) store(*peer, info.dest_addr, info.dest_addrlen);
  return true;
}

Token::Token(const fi_info& info) : value_(messaging::random_token()) {
  const std::optional<messaging::Name> source = name_in(info.src_addr, info.src_addrlen);
  const std::lock_guard lock(tokens_mutex);
  if (source && !tokens_in_use.contains(source->token)) value_ = source->token;
  tokens_in_use.insert(value_);
}

Token::~Token() {
  const std::lock_guard lock(tokens_mutex);
  tokens_in_use.erase(value_);
}

}  // namespace weft::fabric_provider
