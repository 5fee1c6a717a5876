// The part of libibverbs that an MRC program needs, for LD_PRELOAD. It lists one device, weft0, and hides any
// others. Calls that need no device, such as ibv_wc_status_str(), still go to the real library.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "device/verbs/context.h"

// The header hides these behind inline functions, which come here.
#undef ibv_get_device_list
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

using namespace weft::api;
using weft::verbs::Context;

namespace {

constexpr std::uint64_t kGuid = 0x0274666577'000001;  // locally administered

ibv_device& listed_device() {
  // Vendors' libraries tell their own devices by a table of operations that follows the public struct.
  struct Padded : ibv_device {
    std::array<void*, 16> nothing{};
  };
  static Padded device = [] {
    Padded made{{.node_type = IBV_NODE_CA, .transport_type = IBV_TRANSPORT_IB}};
    std::ranges::copy(std::string_view(kDeviceName), made.name);
    return made;
  }();
  return device;
}

Context& own(ibv_context* context) { return Context::own(context); }

VerbsContext& with_port(ibv_context* context, std::uint32_t port) {
  need(port >= 1 && port <= own(context).ports());
  return own(context);
}

// A NIC's driver pins the pages. This too faults them in, and refuses what the device could not touch.
void check_mapped(void* start, std::size_t length, bool written) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t into_page = std::bit_cast<std::uintptr_t>(start) % page;
  need(length <= SIZE_MAX - into_page, EFAULT);
  void* const first = static_cast<std::uint8_t*>(start) - into_page;
  // Before Linux 5.14 the advice is unknown, and it can only be seen whether the pages are mapped.
  const bool can_populate = madvise(nullptr, 0, MADV_POPULATE_READ) == 0;
  const int advice = written ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
  need(length == 0 || madvise(first, into_page + length, can_populate ? advice : MADV_WILLNEED) == 0, EFAULT);
}

std::nullptr_t unsupported() {
  errno = ENOTSUP;
  return nullptr;
}

}  // namespace

ibv_device** ibv_get_device_list(int* num_devices) {
  if (num_devices != nullptr) *num_devices = 1;
  return as_pointer([] { return new ibv_device*[2]{&listed_device(), nullptr}; });
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }
const char* ibv_get_device_name(ibv_device* device) { return device->name; }
__be64 ibv_get_device_guid(ibv_device* /*device*/) { return htobe64(kGuid); }
int ibv_get_device_index(ibv_device* /*device*/) { return -1; }

ibv_context* ibv_open_device(ibv_device* device) {
  return as_pointer([&]() -> ibv_context* {
    need(device == &listed_device(), ENODEV);
    return new Context(*device);
  });
}

int ibv_close_device(ibv_context* context) {
  return as_minus_one([&] { delete &own(context); });
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr) {
  return as_number([&] {
    *device_attr = {.node_guid = htobe64(kGuid),
                    .sys_image_guid = htobe64(kGuid),
                    .max_mr_size = SIZE_MAX,
                    .page_size_cap = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)),
                    .max_qp = VerbsContext::most_qps(),
                    .max_qp_wr = kMostRequests,
                    .max_sge = kMostSegments,
                    .max_cq = INT32_MAX,
                    .max_cqe = kMostCompletions,
                    .max_mr = INT32_MAX,
                    .max_pd = INT32_MAX,
                    .max_pkeys = 1,
                    .phys_port_cnt = own(context).ports()};
  });
}

int ibv_query_port(ibv_context* context, uint8_t port_num, _compat_ibv_port_attr* port_attr) {
  return as_number([&] {
    const VerbsContext& verbs = with_port(context, port_num);
    const bool up = verbs.is_up(port_num);
    const ibv_port_attr whole{.state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
                              .max_mtu = IBV_MTU_4096,
                              .active_mtu = verbs.mtu(),
                              .gid_tbl_len = kGidsPerPort,
                              .max_msg_sz = 1U << 31,
                              .pkey_tbl_len = 1,
                              .active_width = 1,
                              .active_speed = 1,
                              .phys_state = static_cast<std::uint8_t>(up ? 5 : 3),  // LinkUp or Disabled
                              .link_layer = IBV_LINK_LAYER_ETHERNET,
                              .flags = IBV_QPF_GRH_REQUIRED};
    // Callers of this older entry point pass a shorter struct, which ends before port_cap_flags2.
    std::memcpy(port_attr, &whole, offsetof(ibv_port_attr, port_cap_flags2));
  });
}

int ibv_query_gid(ibv_context* context, uint8_t port_num, int index, ibv_gid* gid) {
  return as_minus_one([&] {
    need(index >= 0 && index < kGidsPerPort);
    *gid = with_port(context, port_num).gid();
  });
}

int _ibv_query_gid_ex(ibv_context* context, uint32_t port_num, uint32_t gid_index, ibv_gid_entry* entry,
                      uint32_t flags, size_t entry_size) {
  return as_number([&] {
    need(gid_index < kGidsPerPort && flags == 0 && entry_size >= sizeof *entry);
    *entry = {with_port(context, port_num).gid(), gid_index, port_num, IBV_GID_TYPE_ROCE_V2};
  });
}

int ibv_query_pkey(ibv_context* context, uint8_t port_num, int index, __be16* pkey) {
  return as_minus_one([&] {
    with_port(context, port_num);
    need(index == 0);
    *pkey = 0xFFFF;
  });
}

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  static std::atomic<std::uint32_t> handles;
  return as_pointer([&]() -> ibv_pd* { return new ProtectionDomain{{&own(context), ++handles}}; });
}

int ibv_dealloc_pd(ibv_pd* pd) {
  return as_number([&] {
    need(pd != nullptr);
    auto* const domain = static_cast<ProtectionDomain*>(pd);
    need(domain->users == 0, EBUSY);
    delete domain;
  });
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, size_t length, uint64_t iova, unsigned int access) {
  return as_pointer([&] {
    const bool written = (access & IBV_ACCESS_LOCAL_WRITE) != 0;
    const bool remote_write = (access & IBV_ACCESS_REMOTE_WRITE) != 0;
    if ((access & IBV_ACCESS_ZERO_BASED) != 0) iova = 0;
    need(pd != nullptr && (written || !remote_write) && length <= UINT64_MAX - iova);
    check_mapped(addr, length, written);
    auto region = std::make_unique<ibv_mr>(ibv_mr{pd->context, pd, addr, length});
    region->lkey = region->rkey =
        own(pd->context).add_region(*pd, {static_cast<std::uint8_t*>(addr), length}, iova, remote_write);
    ++static_cast<ProtectionDomain*>(pd)->users;
    return region.release();
  });
}

ibv_mr* ibv_reg_mr_iova(ibv_pd* pd, void* addr, size_t length, uint64_t iova, int access) {
  return ibv_reg_mr_iova2(pd, addr, length, iova, static_cast<unsigned>(access));
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, size_t length, int access) {
  return ibv_reg_mr_iova(pd, addr, length, std::bit_cast<std::uintptr_t>(addr), access);
}

int ibv_dereg_mr(ibv_mr* mr) {
  return as_number([&] {
    need(mr != nullptr);
    own(mr->context).remove_region(mr->lkey);
    --static_cast<ProtectionDomain*>(mr->pd)->users;
    delete mr;
  });
}

// The real library would take weft0's context for one of its own, and crash.
ibv_srq* ibv_create_srq(ibv_pd*, ibv_srq_init_attr*) { return unsupported(); }
ibv_ah* ibv_create_ah(ibv_pd*, ibv_ah_attr*) { return unsupported(); }
ibv_mr* ibv_reg_dmabuf_mr(ibv_pd*, uint64_t, size_t, uint64_t, int, int) { return unsupported(); }

ibv_pd* ibv_import_pd(ibv_context*, uint32_t) { return unsupported(); }
ibv_mr* ibv_import_mr(ibv_pd*, uint32_t) { return unsupported(); }
ibv_dm* ibv_import_dm(ibv_context*, uint32_t) { return unsupported(); }

// No public header declares it, but `ibv_devinfo -v` calls it.
extern "C" [[gnu::visibility("default")]] int ibv_query_gid_type(ibv_context* context, uint8_t port_num,
                                                                 unsigned index, int* type) {
  constexpr int kRoceV2 = 1;
  return as_minus_one([&] {
    with_port(context, port_num);
    need(index < kGidsPerPort);
    *type = kRoceV2;
  });
}

// libfabric asks this of every device, and Amazon's library would take the context for one of its own.
extern "C" [[gnu::visibility("default")]] int efadv_query_device(ibv_context*, void*, std::uint32_t) {
  return ENOTSUP;
}

int ibv_resize_cq(ibv_cq*, int) { return errno = ENOTSUP; }

int ibv_rereg_mr(ibv_mr*, int, ibv_pd*, void*, size_t, int) {
  unsupported();
  return IBV_REREG_MR_ERR_INPUT;
}

int ibv_get_async_event(ibv_context*, ibv_async_event*) {
  unsupported();
  return -1;
}

ssize_t _ibv_query_gid_table(ibv_context*, ibv_gid_entry*, size_t, uint32_t, size_t) { return -ENOTSUP; }
