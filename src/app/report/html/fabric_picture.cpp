#include "app/report/html/fabric_picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "network/fabric/faults/fault_plan.h"

namespace weft::report {
namespace {

constexpr std::size_t kMostCellsASide = 48;
constexpr std::size_t kMostPanels = 8;

// Where a link is drawn: between which levels, and in which direction.
struct PanelKey {
  std::uint32_t lower_level = 0;
  bool downwards = false;
  auto operator<=>(const PanelKey&) const = default;
};

struct LinkCell {
  double load = 0;
  bool faulty = false;
};

// A panel's rows of cells, one for each switch.
using PanelRows = std::map<NodeId, std::vector<LinkCell>>;

std::string panel_title(PanelKey key) {
  const auto tier = [](std::uint32_t level) -> std::string {
    if (level == 0) return "NICs";
    return level == 1 ? "leaves" : fmt::format("tier {}", level - 1);
  };
  const std::string lower = tier(key.lower_level);
  const std::string upper = tier(key.lower_level + 1);
  return fmt::format("From {} to {}", key.downwards ? upper : lower, key.downwards ? lower : upper);
}

std::set<fabric::LinkKey> faulty_links(const sim::Setup& setup, Time end) {
  std::set<fabric::LinkKey> links;
  for (const fabric::ResolvedFault& fault : setup.faults->faults()) {
    if (fault.spec.at <= end) links.insert(fault.links.begin(), fault.links.end());
  }
  return links;
}

// A link is in the row of its lower end, or of its leaf. Links come in the order of their senders, so the
// columns of a row are in the order of the nodes at their other ends.
std::map<PanelKey, PanelRows> sort_into_panels(const sim::Setup& setup, const sim::Result& result) {
  const topology::Topology& topology = *setup.topology;
  const std::set<fabric::LinkKey> faulty = faulty_links(setup, result.time);
  std::map<PanelKey, PanelRows> panels;
  for (const sim::LinkResult& link : result.links) {
    const std::uint32_t from = topology.level(link.from);
    const std::uint32_t to = topology.level(link.to);
    const PanelKey key{std::min(from, to), to < from};
    const bool sender_has_row = key.downwards == (key.lower_level == 0);
    const bool hit = !faulty.empty() && faulty.contains(fabric::link_key(topology, link.from, link.port));
    panels[key][sender_has_row ? link.from : link.to].push_back({link.load, hit});
  }
  return panels;
}

Value panel_tree(PanelKey key, const PanelRows& rows, double reference, const topology::Topology& topology) {
  std::size_t widest = 0;
  for (const auto& [node, links] : rows) widest = std::max(widest, links.size());
  const std::size_t rows_a_cell = divide_up(rows.size(), kMostCellsASide);
  const std::size_t columns_a_cell = divide_up(widest, kMostCellsASide);
  const std::size_t columns = divide_up(widest, columns_a_cell);

  std::vector<std::int64_t> percents(divide_up(rows.size(), rows_a_cell) * columns, -1);
  std::set<std::size_t> faulty;
  Value names = Value::list();
  std::size_t row = 0;
  for (const auto& [node, links] : rows) {
    if (row % rows_a_cell == 0) names.items.emplace_back(topology.name(node));
    for (std::size_t column = 0; column < links.size(); ++column) {
      const std::size_t cell = row / rows_a_cell * columns + column / columns_a_cell;
      percents[cell] =
          std::max<std::int64_t>(percents[cell], std::llround(links[column].load / reference * 100));
      if (links[column].faulty) faulty.insert(cell);
    }
    ++row;
  }
  Value panel = Value::table({{"title", panel_title(key)},
                              {"rows", std::move(names)},
                              {"columns", columns},
                              {"rows_a_cell", rows_a_cell},
                              {"columns_a_cell", columns_a_cell}});
  panel.set("cells", Value::list()).items.assign(percents.begin(), percents.end());
  panel.set("faulty", Value::list()).items.assign(faulty.begin(), faulty.end());
  return panel;
}

}  // namespace

Value fabric_picture(const sim::Setup& setup, const sim::Result& result) {
  const topology::Topology& topology = *setup.topology;
  double reference = 0;
  for (const sim::LinkResult& link : result.links) {
    if (topology.is_nic(link.from)) reference = std::max(reference, link.load);
  }
  Value picture = Value::table({{"nic_load", reference}});
  Value& panels = picture.set("panels", Value::list());
  if (reference == 0) return picture;
  for (const auto& [key, rows] : sort_into_panels(setup, result)) {
    if (panels.items.size() < kMostPanels) panels.items.push_back(panel_tree(key, rows, reference, topology));
  }
  return picture;
}

}  // namespace weft::report
