// htsim's fat-tree description (.topo): one plane of two or three tiers.
#pragma once

#include "formats/text_file.h"
#include "topology/clos_shape.h"

namespace weft::formats {

bool looks_like_htsim_topology(const TextFile& file);

topology::ClosShape read_htsim_topology(const TextFile& file, Warnings& warnings);

}  // namespace weft::formats
