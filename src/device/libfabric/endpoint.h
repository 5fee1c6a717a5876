// A reliable unconnected endpoint: libfabric's calls, flags and completions around a messaging::Endpoint.
#pragma once

#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>

#include <list>
#include <set>

#include "device/libfabric/completions.h"
#include "device/libfabric/names.h"
#include "device/messaging/endpoint.h"

namespace weft::fabric_provider {

class Endpoint : public Object<Endpoint, fid_ep> {
 public:
  // No completion for a success, whatever the queue was bound with.
  static constexpr std::uint64_t kSilent = std::uint64_t{1} << 60;

  Endpoint(Domain& domain, const fi_info& info, void* context);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint();

  int bind(::fid* other, std::uint64_t flags);
  int control(int command, void* argument);

  // `flags` has FI_TAGGED for a tagged message.
  int send(const fi_msg_tagged& message, std::uint64_t flags);
  int receive(const fi_msg_tagged& message, std::uint64_t flags);
  // Of the calls that take none.
  std::uint64_t send_flags() const { return sending_.flags; }
  std::uint64_t receive_flags() const { return receiving_.flags; }

 private:
  struct Side {
    bool reports(std::uint64_t given) const {
      return (given & kSilent) == 0 && (!selective || (given & FI_COMPLETION) != 0);
    }

    std::uint64_t flags = 0;
    CompletionQueue* queue = nullptr;
    Counter* counter = nullptr;
    bool selective = false;
  };

  void complete(const messaging::Completion& completion);
  void explain_loss(const messaging::Completion& completion);

  std::list<Use> used_;
  AddressVector* addresses_ = nullptr;
  Side sending_;
  Side receiving_;
  std::uint64_t caps_;
  std::size_t least_room_ = 64;  // FI_OPT_MIN_MULTI_RECV
  std::set<messaging::Name> lost_peers_;
  Token token_;
  messaging::Endpoint messages_;
};

// In transfers.cpp.
fi_ops_msg& untagged_operations();
fi_ops_tagged& tagged_operations();

}  // namespace weft::fabric_provider
