// The distinct things that the jobs ask of the network.
//
// Sites that do the same at the same times, such as the expert groups of one pipeline stage, are a family.
// One of a family's operations, at all its sites at once, is an exchange. Families that share a part of the
// fabric are rivals.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/scenario/setup.h"
#include "sim/study/sampled/phases/fabric_parts.h"
#include "sim/study/sampled/phases/rehearsal.h"

namespace weft::study {

enum class FamilyId : std::uint32_t {};
enum class ExchangeId : std::uint32_t {};

struct Family {
  JobId job{};
  std::vector<SiteId> sites;  // a position in it is a seat
  std::vector<ExchangeId> exchanges;
  PartSet parts;
  std::vector<FamilyId> rivals;  // in order
};

struct Exchange {
  FamilyId family{};
  workload::Collective collective;
  workload::Purpose purpose{};
  std::int64_t repeats = 0;      // over all the job's steps
  std::int64_t useful_laps = 0;  // as many, unless [operations] runs the job for longer
  Time gap;
  Time nominal;
  std::vector<Bytes> payload;  // by seat
  Bytes effort;                // the payload between NICs that takes as long to simulate
  std::int64_t pairs = 0;      // of GPUs that it joins
  double length = 0;           // what its busiest pair of GPUs moves, in bandwidth-delay products
};

class Catalogue {
 public:
  struct Place {
    FamilyId family{};
    std::uint32_t seat = 0;
  };

  // The setup's workload is one step of each job, and must outlive it.
  explicit Catalogue(const sim::Setup& setup);

  const Sites& sites() const { return sites_; }
  const FabricParts& parts() const { return parts_; }
  const std::vector<Family>& families() const { return families_; }
  const std::vector<Exchange>& exchanges() const { return exchanges_; }
  const Family& operator[](FamilyId id) const { return families_[index_of(id)]; }
  const Exchange& operator[](ExchangeId id) const { return exchanges_[index_of(id)]; }
  const Family& family_of(ExchangeId id) const { return (*this)[(*this)[id].family]; }

  Place place_of(SiteId site) const { return places_[index_of(site)]; }
  ExchangeId exchange_at(SiteId site, const workload::Collective& collective) const;

 private:
  void form_families(const sim::Setup& setup);
  void add_family(const sim::Setup& setup, JobId job, const Repertoire& repertoire);
  void find_rivals(const workload::Workload& work);
  void weigh(const sim::Setup& setup, Exchange& exchange) const;

  Sites sites_;
  FabricParts parts_;
  std::vector<Family> families_;
  std::vector<Exchange> exchanges_;
  std::vector<Place> places_;  // by site
};

}  // namespace weft::study
