// Chakra's PyTorch converter keeps only the order in which the CPU launches kernels. It drops what makes a
// GPU wait: the order within a stream, and the events between the streams of compute and of collectives.
// Without those nothing waits for the network, so they are restored here.
#pragma once

#include <span>

#include "app/formats/traces/chakra_file.h"
#include "workload/traces/recording.h"

namespace weft::formats {

bool is_from_pytorch(std::span<const ChakraNode> nodes);

// How the kernel that waits for a collective was found.
enum class Consumers : std::uint8_t { kByTensors, kByTimes, kAssumed };

// `nodes` are those of `operations`, and both are in an order of their dependencies.
Consumers restore_stream_order(std::span<const ChakraNode> nodes,
                               std::span<workload::RecordedOperation> operations);

}  // namespace weft::formats
