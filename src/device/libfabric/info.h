// What the provider offers, and whether that meets an application's hints.
#pragma once

#include <rdma/fabric.h>

#include <cstddef>
#include <cstdint>

namespace weft::fabric_provider {

inline constexpr const char* kProviderName = "mrc";
inline constexpr std::size_t kMostSendParts = 8;

int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** info);

}  // namespace weft::fabric_provider
