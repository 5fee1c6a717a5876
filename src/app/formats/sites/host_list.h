// Lists of hosts, as Slurm and MPI write them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/formats/text/warnings.h"
#include "core/error.h"

namespace weft::formats {

struct ListedHost {
  std::string name;
  Location where;
  std::optional<std::uint32_t> slots;
};

// The names in a list such as "gpu[01-03,7],login", in its order.
std::vector<ListedHost> expand_host_list(std::string_view list, const Location& where);

// A host, or a list, on each line. A count of slots may follow it.
std::vector<ListedHost> read_host_file(const std::string& path, const Location& named_at);

// Leaves out, with a warning, the hosts that are not among `servers`.
void keep_known(std::vector<ListedHost>& hosts, std::span<const std::string> servers, Warnings& warnings);

// The hosts' positions among `servers`. A host that is listed again, as for each of its ranks, counts once.
// Throws an InputError that names one that is not there.
std::vector<std::uint32_t> find_servers(std::span<const ListedHost> hosts,
                                        std::span<const std::string> servers);

}  // namespace weft::formats
