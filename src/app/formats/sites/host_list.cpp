#include "app/formats/sites/host_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "app/formats/sites/site.h"
#include "app/formats/text/line_reader.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

constexpr std::size_t kLongestHostName = 255;

void check_host_count(std::uint64_t count, const Location& where) {
  if (count > kMaxSiteNodes)
    throw InputError(where, fmt::format("a list may have at most {} names", grouped(kMaxSiteNodes)));
}

// "01-03,7". A range's numbers are as wide as its first.
std::vector<std::string> numbers_in(std::string_view ranges, const Location& where) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<std::string_view> ends = split(trim(range), '-');
    const auto first = to_number<std::uint32_t>(ends.front());
    const auto last = to_number<std::uint32_t>(ends.back(), first.value_or(0));
    if (ends.size() > 2 || !first || !last || range.size() > kLongestHostName)
      throw InputError(where, fmt::format("expected a number or a rising range such as 01-16, found {}",
                                          in_quotes(range)));
    check_host_count(numbers.size() + std::uint64_t{*last - *first} + 1, where);
    for (std::uint64_t number = *first; number <= *last; ++number)
      numbers.push_back(fmt::format("{:0{}}", number, ends.front().size()));
  }
  return numbers;
}

// Takes one pattern, such as "rack[1-2]n[1-8]", off the front.
std::vector<std::string> take_names(std::string_view& list, const Location& where) {
  std::vector<std::string> names(1);
  for (;;) {
    const std::string_view plain = list.substr(0, list.find_first_of("[], \t\n"));
    list.remove_prefix(plain.size());
    if (names.back().size() + plain.size() > kLongestHostName)
      throw InputError(where, fmt::format("a name may have at most {} characters", kLongestHostName));
    for (std::string& name : names) name += plain;
    if (!list.starts_with('[') && !list.starts_with(']')) return names;
    const std::size_t end = list.find(']');
    if (end == 0 || end == std::string_view::npos)
      throw InputError(where, "the brackets of this list of hosts do not match");
    const std::vector<std::string> numbers = numbers_in(list.substr(1, end - 1), where);
    list.remove_prefix(end + 1);
    check_host_count(names.size() * numbers.size(), where);
    for (const std::string& stem : std::exchange(names, {})) {
      for (const std::string& number : numbers) names.push_back(stem + number);
    }
  }
}

// Letter case and a domain after the name do not matter.
class ServerIndex {
 public:
  explicit ServerIndex(std::span<const std::string> servers) {
    for (std::uint32_t server = 0; server < servers.size(); ++server)
      positions_.emplace(lower_case(servers[server]), server);
  }

  std::optional<std::uint32_t> find(const std::string& name) const {
    auto entry = positions_.find(lower_case(name));
    if (entry == positions_.end()) entry = positions_.find(lower_case(name.substr(0, name.find('.'))));
    return entry == positions_.end() ? std::nullopt : std::optional(entry->second);
  }

 private:
  std::map<std::string, std::uint32_t> positions_;
};

}  // namespace

std::vector<ListedHost> expand_host_list(std::string_view list, const Location& where) {
  std::vector<ListedHost> hosts;
  while (!list.empty()) {
    for (const std::string& name : take_names(list, where)) {
      if (!name.empty()) hosts.push_back({printable(name), where});
    }
    check_host_count(hosts.size(), where);
    list.remove_prefix(std::min<std::size_t>(list.size(), 1));
  }
  return hosts;
}

std::vector<ListedHost> read_host_file(const std::string& path, const Location& named_at) {
  const TextFile file = as_text_file(path, read_bytes(path, named_at, kMaxTreeSize));
  std::vector<ListedHost> hosts;
  for (LineReader lines(file); lines.next_line();) {
    // "node1 slots=8" is Open MPI's, "node1:8" MPICH's and "node1*8" Slurm's.
    for (std::string_view field = lines.take(); !field.empty(); field = lines.take()) {
      if (field.starts_with("slots=") && !hosts.empty())
        hosts.back().slots = to_number<std::uint32_t>(field.substr(6));
      if (field.find('=') != std::string_view::npos) break;
      const std::size_t end = std::min(field.find_first_of(":*"), field.size());
      for (ListedHost& host : expand_host_list(field.substr(0, end), lines.where())) {
        if (end < field.size()) host.slots = to_number<std::uint32_t>(field.substr(end + 1));
        if (hosts.empty() || hosts.back().name != host.name) hosts.push_back(std::move(host));
      }
      check_host_count(hosts.size(), lines.where());
    }
  }
  if (hosts.empty()) throw InputError({path}, "the file names no host");
  return hosts;
}

void keep_known(std::vector<ListedHost>& hosts, std::span<const std::string> servers, Warnings& warnings) {
  const ServerIndex index(servers);
  const auto is_unknown = [&](const ListedHost& host) { return !index.find(host.name); };
  const auto first = std::ranges::find_if(hosts, is_unknown);
  if (first == hosts.end()) return;
  const auto count = static_cast<std::size_t>(std::ranges::count_if(hosts, is_unknown));
  warn(warnings, first->where,
       fmt::format("left out, as the topology has no such server: {}, such as {}", counted(count, "host"),
                   first->name));
  std::erase_if(hosts, is_unknown);
}

std::vector<std::uint32_t> find_servers(std::span<const ListedHost> hosts,
                                        std::span<const std::string> servers) {
  const ServerIndex index(servers);
  std::vector<bool> is_listed(servers.size());
  std::vector<std::uint32_t> found;
  for (const ListedHost& host : hosts) {
    const std::optional<std::uint32_t> server = index.find(host.name);
    if (!server) {
      throw InputError(host.where, fmt::format("the topology has no server {}; its {} run from {} to {}",
                                               in_quotes(host.name), grouped(servers.size()), servers.front(),
                                               servers.back()));
    }
    if (!is_listed[*server]) found.push_back(*server);
    is_listed[*server] = true;
  }
  return found;
}

}  // namespace weft::formats
