// What stands behind libibverbs' handles. lib_mrc.so defines it, and libweft_verbs.so hands it out.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "device/api/exported.h"

namespace weft::api {

inline constexpr const char* kDeviceName = "weft0";
// Every entry of every port's table is the device's one address.
inline constexpr int kGidsPerPort = 8;

inline constexpr int kMostRequests = 1 << 16;
inline constexpr int kMostSegments = 32;
inline constexpr int kMostCompletions = 1 << 22;

class Adapter;
class EventQueue;

struct ProtectionDomain : ibv_pd {
  std::atomic<std::uint32_t> users = 0;  // regions and QPs
};

class [[gnu::visibility("default")]] VerbsContext : public ibv_context {
 public:
  // Starts the process's device, as the environment says, unless another context has.
  explicit VerbsContext(ibv_device& listed);
  VerbsContext(const VerbsContext&) = delete;
  VerbsContext& operator=(const VerbsContext&) = delete;
  ~VerbsContext();

  // Null for another device's context.
  static VerbsContext* from(ibv_context* context);

  const std::shared_ptr<Adapter>& adapter() const { return adapter_; }
  const std::shared_ptr<EventQueue>& events() const { return events_; }

  ibv_gid gid() const;
  std::uint8_t ports() const;
  bool is_up(std::uint8_t port) const;
  ibv_mtu mtu() const;
  static int most_qps();

  // Returns the region's key.
  std::uint32_t add_region(const ibv_pd& domain, std::span<std::uint8_t> bytes, std::uint64_t address,
                           bool remote_write);
  void remove_region(std::uint32_t key);

 private:
  std::shared_ptr<Adapter> adapter_;
  std::shared_ptr<EventQueue> events_;
};

}  // namespace weft::api
