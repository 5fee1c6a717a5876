// DDC's devices. A packet is cut into cells, which are sprayed in turn over every link that leads to its NCP.
// In the fast mode a packet's cells stay together as a train, which takes as long on a link as they would.
#pragma once

#include <memory>

#include "network/fabric/device.h"
#include "network/fabric/scheduled/config.h"

namespace weft::fabric::ddc {

// The bytes of all the cells of one frame, with their headers.
Bytes cell_bytes(const CellSettings& cells, Bytes frame);

// An NCP if the spec has hosts, and else an NCF. `config` must outlive the device.
std::unique_ptr<Device> make_device(const scheduled::Config& config, scheduled::ChipSpec spec,
                                    const CellSettings& cells);

}  // namespace weft::fabric::ddc
