// Contexts: what to ask before making one, and their asynchronous events.
#include "device/api/adapter.h"
#include "device/api/cq.h"
#include "device/api/errors.h"
#include "device/api/qp.h"

using namespace weft;
using namespace weft::api;

namespace {

void store_if_asked(std::uint32_t* place, std::uint32_t value) {
  if (place != nullptr) *place = value;
}

}  // namespace

void mrc_query_version(uint32_t* current, uint32_t* oldest, uint32_t* vendor_current,
                       uint32_t* vendor_oldest) {
  store_if_asked(current, MRC_API_CURRENT_VERSION);
  store_if_asked(oldest, MRC_API_LAST_SUPPORTED_VERSION);
  store_if_asked(vendor_current, MRC_VENDOR_API_CURRENT_VERSION);
  store_if_asked(vendor_oldest, MRC_VENDOR_API_LAST_SUPPORTED_VERSION);
}

void mrc_ctl_query_version(uint32_t* current, uint32_t* oldest, uint32_t* vendor_current,
                           uint32_t* vendor_oldest) {
  // The two APIs have the same versions.
  mrc_query_version(current, oldest, vendor_current, vendor_oldest);
}

int mrc_query_device(ibv_context* verbs, mrc_device_attr* attr, int* supported) {
  return as_minus_one([&] {
    need(verbs != nullptr && attr != nullptr && supported != nullptr);
    const VerbsContext* const ours = VerbsContext::from(verbs);
    *supported = ours != nullptr ? 1 : 0;
    *attr = {};
    if (ours == nullptr) return;
    const bool sees_trims = ours->adapter()->device.options().backend == net::BackendKind::kPacket;
    *attr = {.mrc_protocol_version = MRC_PROTOCOL_VERSION_1,
             .wimm_attr = {net::kMostImmediates, net::kMostImmediates},
             .mpr_attr = {.max_mpr = 255, .mpr_resolution = 1},
             .qp_attr = {net::kMostQps},
             .cap = MRC_DEVICE_CAP_DYNAMIC_MPR | MRC_DEVICE_CAP_SVC_TIME |
                    (sees_trims ? std::uint32_t{MRC_DEVICE_CAP_TRIM_NACK} : 0)};
  });
}

int mrc_query_device_ex(ibv_context* verbs, mrc_context* context, mrc_device_attr* attr, int* supported) {
  return mrc_query_device(verbs == nullptr && context != nullptr ? context->verbs : verbs, attr, supported);
}

mrc_context* mrc_create_context(ibv_context* verbs, mrc_context_attr* attr) {
  return as_pointer([&] {
    need(verbs != nullptr);
    const VerbsContext* const ours = VerbsContext::from(verbs);
    need(ours != nullptr, ENOTSUP);
    const mrc_context_attr versions = attr != nullptr ? *attr : mrc_context_attr{};
    const auto known = [](std::uint32_t version, std::uint32_t current) {
      return version <= current || version == ~0U;
    };
    need(known(versions.mrc_api_version_used, MRC_API_CURRENT_VERSION) &&
         known(versions.mrc_vendor_api_version_used, MRC_VENDOR_API_CURRENT_VERSION));
    return new mrc_context{verbs, ours->adapter(), ours->events(), versions.mrc_api_version_used};
  });
}

int mrc_destroy_context(mrc_context* context) {
  return as_minus_one([&] {
    need(context != nullptr);
    {
      const net::Device::Access nic = context->lock();
      need(context->children == 0, EBUSY);
    }
    delete context;
  });
}

int mrc_get_async_event(mrc_context* context, mrc_async_event* event) {
  return as_minus_one([&] {
    need(context != nullptr && event != nullptr);
    *event = context->events->pop();
  });
}

void mrc_ack_async_event(mrc_async_event* event) {
  if (event == nullptr || event->event_type == IBV_EVENT_PORT_ACTIVE ||
      event->event_type == IBV_EVENT_PORT_ERR)
    return;
  if (event->event_type == IBV_EVENT_CQ_ERR) {
    event->element.cq->context->events->acknowledge(event->element.cq->unacknowledged_async_events, 1);
  } else {
    event->element.qp->context->events->acknowledge(event->element.qp->unacknowledged_async_events, 1);
  }
}
