// The names that fi_getinfo() gives before a device or an endpoint exists.
//
// A service is a number, and stands for a token. Such a name is that of the first device on its address,
// since the others have UDP ports that a peer cannot know.
#pragma once

#include <rdma/fabric.h>

#include "device/messaging/protocol.h"
#include "device/net/options.h"

namespace weft::fabric_provider {

// From WEFT_ADDRESSES and the like, and FI_MRC_IFACE. Throws an InputError.
net::Options device_options();

// Sets the source address, and with a `node` that is not the source the destination. False if that is
// unknown.
bool add_addresses(const char* node, const char* service, std::uint64_t flags, const fi_info& hints,
                   fi_info& info);

// The token of an endpoint: that of its source address, unless another endpoint has it.
class Token {
 public:
  explicit Token(const fi_info& info);
  Token(const Token&) = delete;
  Token& operator=(const Token&) = delete;
  ~Token();

  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_;
};

}  // namespace weft::fabric_provider
