#include "device/libfabric/info.h"

#include <rdma/fi_errno.h>

#include <cstring>

#include "device/libfabric/names.h"
#include "device/libfabric/object.h"
#include "device/messaging/endpoint.h"

namespace weft::fabric_provider {
namespace {

constexpr const char* kDomainName = "weft0";
constexpr std::uint64_t kReach = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr std::uint64_t kKinds = FI_MSG | FI_TAGGED;
constexpr std::uint64_t kSendCaps = kKinds | FI_SEND;
constexpr std::uint64_t kReceiveCaps = kKinds | FI_RECV | FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SOURCE;
constexpr std::uint64_t kCaps = kSendCaps | kReceiveCaps | kReach | FI_REMOTE_CQ_DATA;
constexpr std::size_t kUsualQueueSize = 1024;
constexpr std::size_t kMostObjects = 1024;

bool is_among(std::uint64_t wanted, std::uint64_t offered) { return (wanted & ~offered) == 0; }
bool allows(const char* wanted, const char* name) {
  return wanted == nullptr || std::strcmp(wanted, name) == 0;
}

bool meets(const fi_tx_attr& wanted) {
  return is_among(wanted.caps, kCaps) && is_among(wanted.msg_order, FI_ORDER_SAS) && wanted.comp_order == 0 &&
         wanted.inject_size <= messaging::kLargestEager && wanted.iov_limit <= kMostSendParts;
}

bool meets(const fi_rx_attr& wanted) {
  return is_among(wanted.caps, kCaps) && is_among(wanted.msg_order, FI_ORDER_SAS) && wanted.comp_order == 0 &&
         wanted.size <= messaging::kMostPostedReceives && wanted.iov_limit <= 1;
}

bool meets(const fi_ep_attr& wanted) {
  return (wanted.type == FI_EP_UNSPEC || wanted.type == FI_EP_RDM) && wanted.protocol == FI_PROTO_UNSPEC &&
         wanted.max_msg_size <= messaging::kLargestMessage && wanted.tx_ctx_cnt <= 1 &&
         wanted.rx_ctx_cnt <= 1 && wanted.auth_key_size == 0;
}

bool meets(const fi_domain_attr& wanted) {
  return allows(wanted.name, kDomainName) && wanted.cq_data_size <= sizeof(std::uint64_t) &&
         is_among(wanted.caps, kReach) && wanted.max_ep_tx_ctx <= 1 && wanted.max_ep_rx_ctx <= 1 &&
         wanted.max_ep_stx_ctx == 0 && wanted.max_ep_srx_ctx == 0;
}

bool meets(const fi_fabric_attr& wanted) { return allows(wanted.name, kProviderName); }

// Hints may leave out any of their parts.
template <class Attributes>
Attributes or_none(const Attributes* given) {
  return given != nullptr ? *given : Attributes{};
}

bool meets(const fi_info& wanted) {
  return is_among(wanted.caps, kCaps) && wanted.addr_format == FI_FORMAT_UNSPEC &&
         meets(or_none(wanted.tx_attr)) && meets(or_none(wanted.rx_attr)) && meets(or_none(wanted.ep_attr)) &&
         meets(or_none(wanted.domain_attr)) && meets(or_none(wanted.fabric_attr));
}

// A provider gives the primary capabilities only if they are asked for, or if none is.
std::uint64_t caps_for(std::uint64_t wanted) {
  if (wanted == 0) return kCaps & ~FI_REMOTE_CQ_DATA;
  std::uint64_t caps = wanted | kReach | FI_MULTI_RECV;
  if ((wanted & kKinds) == 0) caps |= kKinds;
  if ((wanted & (FI_SEND | FI_RECV)) == 0) caps |= FI_SEND | FI_RECV;
  return caps;
}

template <class Value>
Value or_else(Value wanted, Value usual) {
  return wanted != Value{} ? wanted : usual;
}

void describe(const fi_info& wanted, fi_info& info) {
  info.caps = caps_for(wanted.caps);
  *info.tx_attr = {.caps = info.caps & kSendCaps,
                   .op_flags = or_none(wanted.tx_attr).op_flags,
                   .msg_order = FI_ORDER_SAS,
                   .inject_size = messaging::kLargestEager,
                   .size = std::max(or_none(wanted.tx_attr).size, kUsualQueueSize),
                   .iov_limit = kMostSendParts};
  *info.rx_attr = {.caps = info.caps & kReceiveCaps,
                   .op_flags = or_none(wanted.rx_attr).op_flags,
                   .msg_order = FI_ORDER_SAS,
                   .size = std::max(or_none(wanted.rx_attr).size, kUsualQueueSize),
                   .iov_limit = 1};
  *info.ep_attr = {.type = FI_EP_RDM,
                   .max_msg_size = messaging::kLargestMessage,
                   .mem_tag_format = or_else(or_none(wanted.ep_attr).mem_tag_format, 0xAAAA'AAAA'AAAA'AAAAUL),
                   .tx_ctx_cnt = 1,
                   .rx_ctx_cnt = 1};
  const fi_domain_attr domain = or_none(wanted.domain_attr);
  fi_domain_attr& own = *info.domain_attr;
  own.name = strdup(kDomainName);
  own.threading = or_else(domain.threading, FI_THREAD_SAFE);
  own.control_progress = or_else(domain.control_progress, FI_PROGRESS_AUTO);
  own.data_progress = or_else(domain.data_progress, FI_PROGRESS_AUTO);
  own.resource_mgmt = FI_RM_ENABLED;
  own.av_type = or_else(domain.av_type, FI_AV_TABLE);
  own.mr_key_size = own.cq_data_size = sizeof(std::uint64_t);
  own.cq_cnt = own.ep_cnt = own.tx_ctx_cnt = own.rx_ctx_cnt = own.cntr_cnt = own.mr_cnt = kMostObjects;
  own.max_ep_tx_ctx = own.max_ep_rx_ctx = own.mr_iov_limit = 1;
  own.caps = kReach;
  info.fabric_attr->name = strdup(kProviderName);
}

}  // namespace

int get_info(std::uint32_t /*version*/, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** info) {
  return guarded([&] {
    if (!meets(or_none(hints))) return -FI_ENODATA;
    std::unique_ptr<fi_info, void (*)(fi_info*)> made(fi_allocinfo(), fi_freeinfo);
    if (!made) return -FI_ENOMEM;
    describe(or_none(hints), *made);
    if (!add_addresses(node, service, flags, or_none(hints), *made)) return -FI_ENODATA;
    *info = made.release();
    return 0;
  });
}

}  // namespace weft::fabric_provider
