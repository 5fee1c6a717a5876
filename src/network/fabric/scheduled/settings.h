// The settings of the scheduled fabrics. app/formats/settings/scheduling_settings.cpp gives each one's
// meaning.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace weft::fabric {

// What DDC and GSE share. An empty value is derived, differently for each.
struct SchedulerSettings {
  std::optional<Bytes> grant;
  double grant_speed_up = 1.02;
  std::optional<Time> window;
  std::optional<Bytes> push;
  std::optional<Time> request_interval;
  std::optional<Time> repeat;
  Time starvation_timeout = Time::ms(500);
  std::optional<Bytes> message;
  std::optional<Time> congestion_threshold;
  std::optional<Time> reorder_timeout;
  std::optional<Bytes> reorder_buffer;
  std::optional<Time> keep_alive;
  std::optional<Time> silence;
  // Not a setting. Tests simulate every keep-alive, to show that leaving some out changes no result.
  bool every_keep_alive = false;

  bool operator==(const SchedulerSettings&) const = default;
};

struct CellSettings {
  bool exact = false;
  Bytes size = Bytes(256);
  Bytes header = Bytes(16);
  Bytes packet_header = Bytes(16);
  Bytes hbm = Bytes(8'000'000'000);
};

enum class ContainerPath : std::uint8_t { kRounds, kLoad, kRoundRobin, kHash };
enum class QueueCreation : std::uint8_t { kOnTraffic, kOnCongestion };
enum class PoolExhaustion : std::uint8_t { kPush, kWait };

struct ContainerSettings {
  std::optional<Bytes> size;
  Bytes header = Bytes(16);
  ContainerPath path = ContainerPath::kRounds;
  std::uint32_t levels = 8;
  QueueCreation create = QueueCreation::kOnTraffic;
  std::uint32_t queues = 4096;
  PoolExhaustion exhausted = PoolExhaustion::kWait;
  Time idle = Time::us(100);
  double latency_saving = 0;
  std::vector<GpuId> plain_gpus;
  bool in_nic = false;
  std::optional<Bytes> nic_buffer;

  bool operator==(const ContainerSettings&) const = default;
};

}  // namespace weft::fabric
