// A domain, which is the process's MRC device, and its address vectors.
#pragma once

#include <rdma/fi_domain.h>

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "device/libfabric/object.h"
#include "device/messaging/protocol.h"
#include "device/net/device.h"

namespace weft::fabric_provider {

struct Domain : Object<Domain, fid_domain> {
  Domain(std::atomic<int>& users_of_fabric, void* context);

  Use fabric;
  std::shared_ptr<net::Device> device;
};

// An address is a position, in a map as in a table.
class AddressVector : public Object<AddressVector, fid_av> {
 public:
  AddressVector(Domain& domain, void* context);

  std::optional<messaging::Name> name_of(fi_addr_t address) const;
  fi_addr_t address_of(const messaging::Name& name) const;

 private:
  int insert(const void* names, std::size_t count, fi_addr_t* addresses, int* errors);
  int remove(std::span<const fi_addr_t> addresses);

  Use domain_;
  mutable std::mutex mutex_;
  std::vector<std::optional<messaging::Name>> names_;
  std::map<messaging::Name, fi_addr_t> addresses_;
  std::set<fi_addr_t> free_;
};

// Copies as much of the name as fits, and sets `size` to the whole. False if it did not fit.
bool copy_name(const messaging::Name& name, void* into, std::size_t& size);

}  // namespace weft::fabric_provider
