// The limits on input. They are far above real use, and keep every sum of times and bytes within 64 bits.
#pragma once

#include <cstddef>

#include "core/units.h"

namespace weft::formats {

inline constexpr Bytes kMaxFileSize = Bytes::gib(1);   // after decompression
inline constexpr Bytes kMaxTreeSize = Bytes::mib(64);  // of TOML or JSON
inline constexpr std::ptrdiff_t kMaxLines = 50'000'000;
inline constexpr std::size_t kMaxRowLength = 65'536;        // in a CDF or an nccl-tests log
inline constexpr std::size_t kMaxChakraNodes = 10'000'000;  // of one rank
inline constexpr std::size_t kMaxAbsentRanks = 4096;  // that a GOAL schedule declares and gives no block
inline constexpr std::size_t kMaxNesting = 16;
inline constexpr std::size_t kMaxRecords = 10'000;  // jobs, and again faults and designs

inline constexpr Time kMaxTime = Time::seconds(86'400);
inline constexpr Time kMaxDelay = Time::ms(100);
inline constexpr Bytes kMaxTransfer = Bytes::gib(1024);
inline constexpr Bytes kMaxListedPayload = kMaxTransfer * 256;  // of one job's listed flows
inline constexpr Bytes kMaxQueue = Bytes::gib(1);
inline constexpr Rate kMinRate = Rate::mbps(1);
inline constexpr Rate kMaxRate = Rate::gbps(100'000);

}  // namespace weft::formats
