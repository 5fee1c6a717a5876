// The entry point by which libfabric loads the provider, and the fabric object.
#include "device/libfabric/provider.h"

#include <rdma/fi_eq.h>
#include <rdma/providers/fi_prov.h>

#include "device/libfabric/domain.h"
#include "device/libfabric/info.h"

namespace weft::fabric_provider {
namespace {

// Unconnected endpoints have no events, but programs open a queue for them all the same.
struct EventQueue : Object<EventQueue, fid_eq> {
  explicit EventQueue(void* context) : Object(FI_CLASS_EQ, context) {
    static fi_ops_eq operations{
        .size = sizeof(fi_ops_eq),
        .read = [](fid_eq*, std::uint32_t*, void*, std::size_t, std::uint64_t) -> ssize_t {
          return -FI_EAGAIN;
        },
        .readerr = [](fid_eq*, fi_eq_err_entry*, std::uint64_t) -> ssize_t { return -FI_EAGAIN; },
        .write = kUnsupported,
        .sread = kUnsupported,
        .strerror = [](fid_eq*, int error, const void*, char*, std::size_t) { return fi_strerror(error); }};
    ops = &operations;
  }
};

struct Fabric : Object<Fabric, fid_fabric> {
  explicit Fabric(void* context) : Object(FI_CLASS_FABRIC, context) {
    static fi_ops_fabric operations{
        .size = offsetof(fi_ops_fabric, trywait) + sizeof(fi_ops_fabric::trywait),
        .domain = [](fid_fabric* fabric, fi_info*, fid_domain** domain,
                     void* own) { return open_as<Domain>(domain, of(fabric).users, own); },
        .passive_ep = kUnsupported,
        .eq_open = [](fid_fabric*, fi_eq_attr*, fid_eq** queue,
                      void* own) { return open_as<EventQueue>(queue, own); },
        .wait_open = kUnsupported,
        .trywait = kUnsupported};
    ops = &operations;
  }
};

fi_provider provider{.version = FI_VERSION(WEFT_MAJOR, WEFT_MINOR),
                     .name = kProviderName,
                     .getinfo = get_info,
                     .fabric = [](fi_fabric_attr*, fid_fabric** fabric, void* context) {
                       return open_as<Fabric>(fabric, context);
                     }};

std::optional<std::string> setting(const char* name) {
  char* value = nullptr;
  if (fi_param_get(&provider, name, static_cast<void*>(&value)) != 0 || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace

std::optional<std::string> interfaces_setting() { return setting("iface"); }
std::optional<std::string> report_setting() { return setting("report"); }

}  // namespace weft::fabric_provider

extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini() {
  using weft::fabric_provider::provider;
  // libfabric hides a provider from programs that ask for a later version. What this one does has not
  // changed.
  provider.fi_version = fi_version();
  fi_param_define(&provider, "iface", FI_PARAM_STRING,
                  "An interface for each plane, with commas, in place of WEFT_ADDRESSES (default: loopback)");
  fi_param_define(&provider, "report", FI_PARAM_STRING,
                  "A file to which each endpoint adds a line of JSON with its counters as it closes");
  return &provider;
}
