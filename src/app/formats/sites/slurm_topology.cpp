// Slurm's topology.conf, for its tree and block plugins, and what `scontrol show topology` prints.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "app/formats/format.h"
#include "app/formats/sites/host_list.h"
#include "app/formats/text/line_reader.h"
#include "app/formats/text/names.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

// As in Slurm, a key may have blanks round its "=", and is of any letter case.
std::string key_at(const LineReader& lines) {
  return lower_case(trim(lines.rest().substr(0, lines.rest().find('='))));
}

bool starts_slurm_statement(const LineReader& lines) {
  const std::string key = key_at(lines);
  return key == "switchname" || key == "blockname" || key == "blocksizes" || key == "ringname";
}

class SlurmReader {
 public:
  SlurmReader(const TextFile& file, Warnings& warnings) : lines_(file), warn_once_(warnings) {
    site_.path = file.path;
    site_.has_cables = false;
  }

  Site read() && {
    while (lines_.next_line()) read_statement();
    if (has_blocks_ && entries_.size() > 1) join_blocks();
    add_cables();
    for (auto& [name, leaves] : leaves_of_) {
      Site::Nic& nic = site_.servers.emplace_back(Site::Server{name}).nics.emplace_back();
      for (const Site::SwitchId leaf : leaves) nic.ports.push_back({leaf});
    }
    if (site_.servers.empty()) throw InputError({site_.path}, "no switch has any Nodes");
    std::ranges::sort(site_.servers, in_natural_order, &Site::Server::name);
    return std::move(site_);
  }

 private:
  struct Entry {
    Location where;
    std::vector<ListedHost> switches;
  };

  std::map<std::string, std::string> take_pairs() {
    std::map<std::string, std::string> pairs;
    for (std::string text = take_statement(); !trim(text).empty();) {
      const std::size_t equals = text.find('=');
      if (equals == std::string::npos)
        lines_.fail(fmt::format("expected KEY=VALUE, found {}", in_quotes(trim(text))));
      const std::string key(trim(std::string_view(text).substr(0, equals)));
      std::string_view rest = trim(std::string_view(text).substr(equals + 1));
      const bool is_quoted = rest.starts_with('"');
      rest.remove_prefix(is_quoted ? 1 : 0);
      const std::string_view value = rest.substr(0, rest.find_first_of(is_quoted ? "\"" : " \t"));
      check_key(key);
      if (!pairs.emplace(lower_case(key), value).second) lines_.fail(fmt::format("{} is given twice", key));
      text = std::string(rest.substr(std::min(value.size() + 1, rest.size())));
    }
    return pairs;
  }

  // A backslash at the end of a line joins the next to it.
  std::string take_statement() {
    std::string text(lines_.rest());
    while (text.ends_with('\\')) {
      text.pop_back();
      if (lines_.next_line()) text += lines_.rest();
    }
    return text;
  }

  void check_key(const std::string& key) const {
    static const Names known{"SwitchName", "Switches",   "Nodes",     "LinkSpeed",  "Level",
                             "BlockName",  "BlockSizes", "BlockSize", "BlockIndex", "AggregatedBlock"};
    if (equal_ignoring_case(key, "RingName"))
      lines_.fail("Slurm's ring plugin is not modelled: give the rings as a link list");
    if (std::ranges::none_of(known, [&](const std::string& each) { return equal_ignoring_case(each, key); }))
      lines_.fail(unknown_name("key", key, known));
  }

  void read_statement() {
    const Location where = lines_.where();
    if (lines_.take_if("Include")) lines_.fail("Include is not followed: put that file's lines here");
    if (lines_.rest().find('=') == std::string_view::npos)
      return warn_once_("stray", where, "this line has no KEY=VALUE, and such lines are skipped");
    std::map<std::string, std::string> pairs = take_pairs();
    if (pairs.contains("blocksizes") || pairs.contains("aggregatedblock")) return;
    has_blocks_ = has_blocks_ || pairs.contains("blockname");
    const std::string name = printable(pairs[pairs.contains("blockname") ? "blockname" : "switchname"]);
    if (name.empty()) throw InputError(where, "expected SwitchName=NAME or BlockName=NAME");
    const Site::SwitchId id = add_switch(name, where);
    if (pairs.contains("linkspeed") && !pairs.contains("level"))
      warn_once_("speed", where,
                 "LinkSpeed has no unit, and Slurm does not use it: cluster.nic_rate and "
                 "fabric.oversubscription give the rates");
    entries_.back().switches = take_list(pairs["switches"], where);
    // scontrol lists all nodes under every switch, and the file only those of a leaf.
    if (!pairs["switches"].empty() && pairs.contains("level")) return;
    if (pairs["nodes"] == "(null)") return;
    if (pairs["switches"].empty() && pairs["nodes"].empty() && !has_blocks_)
      throw InputError(where, fmt::format("switch {} has neither Nodes nor Switches", in_quotes(name)));
    for (const ListedHost& host : take_list(pairs["nodes"], where)) leaves_of_[host.name].insert(id);
  }

  std::vector<ListedHost> take_list(const std::string& text, const Location& where) {
    std::vector<ListedHost> names = expand_host_list(text, where);
    names_read_ += names.size();
    if (names_read_ > kMaxSiteNodes * 8)
      throw InputError(where, fmt::format("the lists may have {} names in all", grouped(kMaxSiteNodes * 8)));
    return names;
  }

  Site::SwitchId add_switch(const std::string& name, const Location& where) {
    const Site::SwitchId id{static_cast<std::uint32_t>(entries_.size())};
    if (const auto [other, is_new] = ids_.emplace(name, id); !is_new) {
      throw InputError(where, fmt::format("line {} has defined {} already",
                                          entries_[index_of(other->second)].where.line, in_quotes(name)));
    }
    entries_.push_back({where});
    site_.switches.push_back({name});
    return id;
  }

  // Jobs may span blocks, so they are joined by a network that the file does not describe.
  void join_blocks() {
    std::vector<ListedHost> blocks;
    blocks.reserve(site_.switches.size());
    for (const Site::Switch& each : site_.switches) blocks.push_back({each.name});
    add_switch("all-blocks", {site_.path});
    entries_.back().switches = std::move(blocks);
  }

  // From the leaves upwards.
  void add_cables() {
    std::vector<std::set<Site::SwitchId>> parents(entries_.size());
    std::vector<std::size_t> children_left(entries_.size());
    std::vector<Site::SwitchId> ready;
    for (std::uint32_t upper = 0; upper < entries_.size(); ++upper) {
      for (const ListedHost& child : entries_[upper].switches) {
        const auto lower = ids_.find(child.name);
        if (lower == ids_.end())
          throw InputError(child.where, fmt::format("no line defines the switch {}", in_quotes(child.name)));
        if (parents[index_of(lower->second)].insert(Site::SwitchId{upper}).second) ++children_left[upper];
      }
      if (children_left[upper] == 0) ready.push_back(Site::SwitchId{upper});
    }
    // NOLINTNEXTLINE(modernize-loop-convert): the loop appends to `ready`.
    for (std::size_t next = 0; next < ready.size(); ++next) {
      for (const Site::SwitchId upper : parents[index_of(ready[next])]) {
        site_.cables.push_back({ready[next], upper});
        if (--children_left[index_of(upper)] == 0) ready.push_back(upper);
      }
    }
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      if (children_left[index] > 0)
        throw InputError(entries_[index].where, "the switches under this one lead round in a circle");
    }
  }

  LineReader lines_;
  WarnOnce warn_once_;
  Site site_;
  std::vector<Entry> entries_;  // by switch
  std::map<std::string, Site::SwitchId> ids_;
  std::map<std::string, std::set<Site::SwitchId>> leaves_of_;
  std::size_t names_read_ = 0;
  bool has_blocks_ = false;
};

bool looks_like_slurm_topology(const TextFile& file) {
  bool is_continued = false;
  return mostly(file, [&](const LineReader& lines) {
    return std::exchange(is_continued, lines.rest().ends_with('\\')) || starts_slurm_statement(lines);
  });
}

Input::Content read_slurm_topology(const TextFile& file, Warnings& warnings) {
  return SlurmReader(file, warnings).read();
}

}  // namespace

const Format kSlurmTopology{"Slurm's topology.conf", looks_like_slurm_topology, read_slurm_topology};

}  // namespace weft::formats
