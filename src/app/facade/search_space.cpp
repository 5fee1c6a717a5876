#include "app/facade/search_space.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "app/formats/compare/compared_designs.h"
#include "app/formats/compare/variation.h"
#include "app/formats/scenario/unused_settings.h"
#include "app/report/output/json.h"
#include "app/report/plan.h"
#include "core/text/text.h"
#include "sim/scenario/transport_traits.h"

namespace weft::facade {
namespace {

using Point = formats::VariedPoint;

constexpr std::string_view kPlanes = "fabric.planes";
constexpr std::string_view kRails = "fabric.rails";
constexpr std::string_view kTiers = "fabric.tiers";
constexpr std::string_view kOversubscription = "fabric.oversubscription";

// The usual dimensions that the user has left open. The first point changes nothing.
std::vector<Point> usual_points(const formats::LoadedScenario& loaded) {
  const sim::Scenario& scenario = loaded.scenario();
  std::vector<Point> points(1);
  if (scenario.given_fabric && !scenario.fabric.rebuild) return points;
  const auto vary = [&](std::string_view key, std::initializer_list<const char*> fixed_by,
                        const std::vector<std::string>& values) {
    const auto is_given = [&](std::string_view each) { return loaded.origins().contains(each); };
    if (is_given(key) || std::ranges::any_of(fixed_by, is_given)) return;
    const std::vector<Point> before = points;
    for (const std::string& value : values) {
      for (const Point& point : before)
        points.emplace_back(point).push_back(fmt::format("{}={}", key, value));
    }
  };
  // A switch's port is at least one lane, and a NIC that keeps a connection on one path would use one plane.
  constexpr Rate kLane = Rate::gbps(100);
  std::vector<std::string> planes;
  for (std::uint32_t count = 1; count <= kMaxPlanes && kLane * count <= scenario.cluster.nic_rate; count *= 2)
    planes.push_back(std::to_string(count));
  if (sim::traits_of(scenario.transport.kind).chooses_paths) vary(kPlanes, {"fabric.plane_rate"}, planes);
  vary(kRails, {}, {"1", "auto"});
  vary(kTiers, {}, {"2", "3"});
  // One less than a power of two leaves no port idle. The lists thin out only the top of three tiers.
  vary(kOversubscription, {"fabric.leaf_up"}, {"2", "3", "7", "15", "[1,3]", "[1,7]"});
  return points;
}

std::string ratios_text(const std::vector<double>& ratios) {
  std::vector<std::string> each;
  each.reserve(ratios.size());
  for (const double ratio : ratios) each.push_back(fmt::format("{:.3g}:1", ratio));
  return fmt::format("{}", fmt::join(each, " and "));
}

class SpaceMaker {
 public:
  SpaceMaker(Trials& trials, std::optional<double> budget_usd, formats::Warnings& warnings)
      : trials_(trials), budget_usd_(budget_usd), warnings_(warnings) {}

  void add_design(const std::string& design, const std::vector<Point>& given_points) {
    std::optional<InputError> refusal;
    bool was_built = false;
    for (const Point& given : given_points) {
      const formats::Overrides overrides = trials_.overrides_for(design, given);
      formats::refuse_contradictions(trials_.tree(), overrides);
      estimates_.reset();
      first_cost_.reset();
      for (const Point& usual : usual_points(trials_.load(overrides, warnings_))) {
        try {
          add(overrides, usual);
          was_built = true;
        } catch (const InputError& error) {
          if (!refusal) refusal = error;
        }
      }
    }
    if (was_built) return;
    if (!first_refusal_)
      first_refusal_.emplace(fmt::format("{} (with the design {})", refusal->what(), printable(design)));
    space_.notes.push_back(fmt::format("{} cannot be built: {}", design, refusal->what()));
  }

  SearchSpace take(bool needs_every_design) && {
    unused_.report(warnings_);
    if (first_refusal_ && (needs_every_design || !least_cost_)) throw InputError(*first_refusal_);
    if (space_.fabrics.empty())
      throw InputError({"--budget"}, "the cheapest fabric costs " + report::readable_cost(*least_cost_));
    if (space_.fabrics.size() > formats::kMaxComparedRuns) {
      throw InputError(fmt::format("there are {} fabrics, and the limit is {}",
                                   grouped(space_.fabrics.size()), grouped(formats::kMaxComparedRuns)));
    }
    return std::move(space_);
  }

 private:
  void add(formats::Overrides overrides, const Point& usual) {
    const Point given = overrides.varied;
    overrides.varied.insert(overrides.varied.end(), usual.begin(), usual.end());
    formats::Warnings told_already;
    const formats::LoadedScenario loaded(trials_.tree(), overrides, told_already);
    const sim::Setup setup = loaded.prepare_fabric();
    if (!estimates_) estimate(overrides, usual.empty());
    const sim::Scenario& built = setup.scenario;
    const topology::FabricSettings& fabric = built.fabric;
    Value plan = report::plan_tree(setup, trials_.prices());
    std::string family = fmt::format("{} {} {} {}", built.design, setup.topology->planes(), fabric.rails,
                                     setup.topology->tiers());
    for (const std::string& typed : given) {
      if (!typed.starts_with(kOversubscription)) family += ' ' + typed;
    }
    if (!shapes_.insert(family + report::to_compact_json(plan.at("fabric"))).second) return;
    const double cost = plan.at("fabric.cost_usd").real;
    // A tier that is not needed can multiply the switches, and buys no time.
    constexpr double kMostOfFirstCost = 1.5;
    if (!first_cost_) first_cost_ = cost;
    if (cost > *first_cost_ * kMostOfFirstCost) return;
    least_cost_ = std::min(cost, least_cost_.value_or(cost));
    if (cost > budget_usd_.value_or(cost)) return;

    const std::size_t number = families_.try_emplace(family, families_.size()).first->second;
    space_.fabrics.push_back({cost, number, fabric.oversubscription, estimates_->first.cpu_seconds,
                              estimates_->second.cpu_seconds});
    space_.trials.push_back({overrides, built.seed, estimates_->second});
    space_.points.push_back({.design = built.design,
                             .varied = varied_tree(overrides.varied),
                             .label = label_of(setup, given, overrides.varied),
                             .plan = std::move(plan)});
  }

  // The jobs are placed once for each design and point, which also finds what is wrong with them.
  void estimate(const formats::Overrides& overrides, bool is_as_given) {
    const auto at = [&](const char* fidelity) {
      formats::Overrides own = overrides;
      own.varied.emplace_back(fidelity);
      formats::Warnings told_already;
      const formats::LoadedScenario loaded(trials_.tree(), own, told_already);
      const sim::Setup setup = trials_.prepare(loaded);
      if (is_as_given) unused_.add(loaded.origins(), setup.scenario);
      return trials_.estimate(setup);
    };
    estimates_ = {at("fidelity=flow"), at("fidelity=sampled")};
  }

  // "mrc, 4 planes, 8 rails, 2 tiers, 3:1".
  static std::string label_of(const sim::Setup& setup, const Point& given, const Point& all) {
    const topology::FabricSettings& fabric = setup.scenario.fabric;
    std::string label = setup.scenario.design;
    if (setup.topology->planes() > 1) label += ", " + counted(setup.topology->planes(), "plane");
    if (setup.topology->as_clos() != nullptr && fabric.rails > 1)
      label += ", " + counted(fabric.rails, "rail");
    if (std::ranges::count(all, "fabric.rails=1") > 0) label += ", no rails";
    label += ", " + counted(setup.topology->tiers(), "tier");
    const auto sets_ratio = [](const std::string& typed) { return typed.starts_with(kOversubscription); };
    if ((std::ranges::any_of(all, sets_ratio) ||
         std::ranges::any_of(fabric.oversubscription, [](double ratio) { return ratio > 1; })) &&
        setup.topology->tiers() > 1)
      label += ", " + ratios_text(fabric.oversubscription);
    for (const std::string& typed : given) {
      const std::string_view key = std::string_view(typed).substr(0, typed.find('='));
      if (key != kPlanes && key != kRails && key != kTiers && key != kOversubscription) label += ", " + typed;
    }
    return label;
  }

  Trials& trials_;
  std::optional<double> budget_usd_;
  formats::Warnings& warnings_;
  SearchSpace space_;
  formats::UnusedSettings unused_;
  std::optional<std::pair<sim::Estimate, sim::Estimate>> estimates_;  // by flow and by samples
  std::set<std::string> shapes_;
  std::map<std::string, std::size_t> families_;
  std::optional<double> first_cost_;  // of this design and point of --vary
  std::optional<double> least_cost_;
  std::optional<InputError> first_refusal_;
};

}  // namespace

SearchSpace make_search_space(const SearchOptions& options, std::optional<double> budget_usd, Trials& trials,
                              formats::Warnings& warnings) {
  const std::vector<Point> points = varied_points(options);
  for (const std::string& typed : points.front()) {
    if (typed.starts_with("fidelity=") || typed.starts_with("seed="))
      throw InputError({"--vary"}, "a search varies what can be bought, and not the fidelity or the seed");
  }
  SpaceMaker maker(trials, budget_usd, warnings);
  for (const std::string& design : formats::designs_to_compare(trials.tree(), options.designs))
    maker.add_design(design, points);
  return std::move(maker).take(options.designs.has_value());
}

}  // namespace weft::facade
