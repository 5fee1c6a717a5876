// Lists of hosts, as Slurm and MPI write them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace weft::formats {

struct ListedHost {
  std::string name;
  Location where;
};

// The names in a list such as "gpu[01-03,7],login", in its order.
std::vector<ListedHost> expand_host_list(std::string_view list, const Location& where);

// A host, or a list, on each line. A count of slots after it is passed over.
std::vector<ListedHost> read_host_file(const std::string& path, const Location& named_at);

// The hosts' positions among `servers`. A host that is listed again, as for each of its ranks, counts once.
// Throws an InputError that names one that is not there.
std::vector<std::uint32_t> find_servers(std::span<const ListedHost> hosts,
                                        std::span<const std::string> servers);

}  // namespace weft::formats
