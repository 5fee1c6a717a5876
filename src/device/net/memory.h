// The memory that a device may read and write, by key.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>

#include "device/net/sockets/system.h"

namespace weft::net {

// A protection domain: a QP reaches only the regions of its own.
enum class Domain : std::uint32_t {};
enum class Key : std::uint32_t {};

struct Region {
  std::span<std::uint8_t> bytes;
  std::uint64_t address = 0;  // by which requests name the first byte
  Domain domain{};
  bool remote_write = false;
};

// A run of bytes in a region.
struct Segment {
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  Key key{};
};

class Memory {
 public:
  enum class Use : std::uint8_t { kLocalRead, kRemoteWrite };

  Key add(const Region& region) {
    for (;;) {
      const Key key{secret_bits()};
      if (key != Key{} && regions_.emplace(key, region).second) return key;
    }
  }
  void remove(Key key) { regions_.erase(key); }

  // The first byte, or null unless the key allows this use of the whole segment.
  std::uint8_t* find(const Segment& segment, Domain domain, Use use) const {
    const auto found = regions_.find(segment.key);
    if (found == regions_.end()) return nullptr;
    const Region& region = found->second;
    if (region.domain != domain || (use == Use::kRemoteWrite && !region.remote_write)) return nullptr;
    const std::uint64_t offset = segment.address - region.address;
    if (offset > region.bytes.size() || segment.length > region.bytes.size() - offset) return nullptr;
    return region.bytes.data() + offset;
  }

 private:
  std::unordered_map<Key, Region> regions_;
};

}  // namespace weft::net
