#include "device/libfabric/domain.h"

#include <cstring>

#include "device/libfabric/endpoint.h"
#include "device/libfabric/names.h"

namespace weft::fabric_provider {
namespace {

// The provider needs no registered memory, but programs register theirs all the same.
struct MemoryRegion : Object<MemoryRegion, fid_mr> {
  MemoryRegion(std::uint64_t requested_key, void* context) : Object(FI_CLASS_MR, context) {
    key = requested_key;
  }
};

fi_ops_mr region_operations{
    .size = sizeof(fi_ops_mr),
    .reg = [](fid*, const void*, std::size_t, std::uint64_t, std::uint64_t, std::uint64_t key, std::uint64_t,
              fid_mr** region, void* context) { return open_as<MemoryRegion>(region, key, context); },
    .regv = [](fid*, const iovec*, std::size_t, std::uint64_t, std::uint64_t, std::uint64_t key,
               std::uint64_t, fid_mr** region,
               void* context) { return open_as<MemoryRegion>(region, key, context); },
    .regattr =
        [](fid*, const fi_mr_attr* attr, std::uint64_t, fid_mr** region) {
          return open_as<MemoryRegion>(region, attr->requested_key, attr->context);
        }};

std::shared_ptr<net::Device> shared_device() {
  static std::mutex mutex;
  static std::weak_ptr<net::Device> shared;
  const std::lock_guard lock(mutex);
  std::shared_ptr<net::Device> device = shared.lock();
  if (!device) shared = device = std::make_shared<net::Device>(device_options());
  return device;
}

bool can_wait_with(fi_wait_obj wanted) {
  return wanted == FI_WAIT_NONE || wanted == FI_WAIT_UNSPEC || wanted == FI_WAIT_YIELD;
}

const char* name_as_text(fid_av* /*vector*/, const void* name, char* into, std::size_t* size) {
  const std::optional<messaging::Name> parsed =
      messaging::parse_name({static_cast<const std::uint8_t*>(name), messaging::kNameSize});
  const std::string text =
      parsed ? "mrc://" + parsed->address.text() + '/' + std::to_string(parsed->slot) : "mrc://";
  *size = static_cast<std::size_t>(std::snprintf(into, *size, "%s", text.c_str())) + 1;
  return into;
}

}  // namespace

Domain::Domain(std::atomic<int>& users_of_fabric, void* context)
    : Object(FI_CLASS_DOMAIN, context), fabric(users_of_fabric), device(shared_device()) {
  static fi_ops_domain operations{
      .size = offsetof(fi_ops_domain, query_collective),
      .av_open =
          [](fid_domain* domain, fi_av_attr* attr, fid_av** vector, void* own) {
            if (attr->name != nullptr || attr->flags != 0 || attr->rx_ctx_bits != 0) return -FI_ENOSYS;
            if (attr->type == FI_AV_UNSPEC) attr->type = FI_AV_TABLE;
            return open_as<AddressVector>(vector, of(domain), own);
          },
      .cq_open =
          [](fid_domain* domain, fi_cq_attr* attr, fid_cq** queue, void* own) {
            return can_wait_with(attr->wait_obj)
                       ? open_as<CompletionQueue>(queue, of(domain), attr->format, own)
                       : -FI_ENOSYS;
          },
      .endpoint = [](fid_domain* domain, fi_info* info, fid_ep** endpoint,
                     void* own) { return open_as<Endpoint>(endpoint, of(domain), *info, own); },
      .scalable_ep = kUnsupported,
      .cntr_open =
          [](fid_domain* domain, fi_cntr_attr* attr, fid_cntr** counter, void* own) {
            return can_wait_with(attr->wait_obj) ? open_as<Counter>(counter, of(domain), own) : -FI_ENOSYS;
          },
      .poll_open = kUnsupported,
      .stx_ctx = kUnsupported,
      .srx_ctx = kUnsupported,
      .query_atomic = kUnsupported};
  ops = &operations;
  mr = &region_operations;
}

AddressVector::AddressVector(Domain& domain, void* context)
    : Object(FI_CLASS_AV, context), domain_(domain.users) {
  static fi_ops_av operations{.size = offsetof(fi_ops_av, av_set),
                              .insert =
                                  [](fid_av* vector, const void* names, std::size_t count,
                                     fi_addr_t* addresses, std::uint64_t flags, void* errors) {
                                    return guarded([&] {
                                      return of(vector).insert(
                                          names, count, addresses,
                                          (flags & FI_SYNC_ERR) != 0 ? static_cast<int*>(errors) : nullptr);
                                    });
                                  },
                              .insertsvc = kUnsupported,
                              .insertsym = kUnsupported,
                              .remove = [](fid_av* vector, fi_addr_t* addresses, std::size_t count,
                                           std::uint64_t) { return of(vector).remove({addresses, count}); },
                              .lookup =
                                  [](fid_av* vector, fi_addr_t address, void* into, std::size_t* size) {
                                    const std::optional<messaging::Name> name = of(vector).name_of(address);
                                    if (name) copy_name(*name, into, *size);
                                    return name ? 0 : -FI_EINVAL;
                                  },
                              .straddr = name_as_text};
  ops = &operations;
}

int AddressVector::insert(const void* names, std::size_t count, fi_addr_t* addresses, int* errors) {
  const std::lock_guard lock(mutex_);
  int inserted = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const std::optional<messaging::Name> name = messaging::parse_name(
        {static_cast<const std::uint8_t*>(names) + index * messaging::kNameSize, messaging::kNameSize});
    const fi_addr_t lowest_free = free_.empty() ? names_.size() : *free_.begin();
    if (addresses != nullptr) addresses[index] = name ? lowest_free : FI_ADDR_NOTAVAIL;
    if (errors != nullptr) errors[index] = name ? 0 : FI_EINVAL;
    if (!name) continue;
    if (free_.erase(lowest_free) == 0) names_.emplace_back();
    addresses_[*name] = lowest_free;
    names_[lowest_free] = name;
    ++inserted;
  }
  return inserted;
}

int AddressVector::remove(std::span<const fi_addr_t> addresses) {
  const std::lock_guard lock(mutex_);
  for (const fi_addr_t address : addresses) {
    const std::optional<messaging::Name> name =
        address < names_.size() ? std::exchange(names_[address], {}) : std::nullopt;
    if (!name) return -FI_EINVAL;
    addresses_.erase(*name);
    free_.insert(address);
  }
  return 0;
}

std::optional<messaging::Name> AddressVector::name_of(fi_addr_t address) const {
  const std::lock_guard lock(mutex_);
  return address < names_.size() ? names_[address] : std::nullopt;
}

fi_addr_t AddressVector::address_of(const messaging::Name& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = addresses_.find(name);
  return found == addresses_.end() ? FI_ADDR_NOTAVAIL : found->second;
}

bool copy_name(const messaging::Name& name, void* into, std::size_t& size) {
  const std::size_t room = std::exchange(size, messaging::kNameSize);
  if (room != 0) std::memcpy(into, messaging::encode(name).data(), std::min(room, messaging::kNameSize));
  return room >= messaging::kNameSize;
}

}  // namespace weft::fabric_provider
