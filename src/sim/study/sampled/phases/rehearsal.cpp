#include "sim/study/sampled/phases/rehearsal.h"

#include "sim/study/sampled/phases/step_run.h"

namespace weft::study {
namespace {

constexpr std::size_t kMostGapsKept = 15;

class Rehearsal {
 public:
  Rehearsal(const sim::Setup& setup, const Sites& sites)
      : setup_(setup), sites_(sites), repertoires_(sites.size()), notes_(sites.size()) {}

  void run(JobId job, const workload::Layout& layout) {
    Time now;
    StepRun step(layout, job, sites_, now);
    DueList<SiteId> ends;
    for (;;) {
      while (const auto ready = step.poll_ready()) {
        const Time end = std::min(now + nominal_time(setup_, job, ready->collective), Time::never());
        note(*ready, now, end);
        ends.add(end, ready->site);
      }
      const Time next = std::min(step.deadline(), ends.next());
      if (next >= Time::never()) break;
      now = next;
      step.handle_deadline(now);
      while (const auto site = ends.take_due(now)) step.handle_end(*site, now);
    }
    for (std::uint32_t site = 0; site < sites_.size(); ++site) {
      if (sites_[SiteId{site}].job == job) choose_gaps(repertoires_[site], notes_[site], now);
    }
  }

  std::vector<Repertoire> take() { return std::move(repertoires_); }

 private:
  struct Notes {
    Time last_end;
    std::vector<std::vector<Time>> gaps;  // by item
  };

  void note(const StepRun::Ready& ready, Time start, Time end) {
    Repertoire& repertoire = repertoires_[index_of(ready.site)];
    Notes& notes = notes_[index_of(ready.site)];
    const bool is_first = repertoire.items.empty();
    if (is_first) repertoire.first_start = start;
    const auto item = static_cast<std::size_t>(
        std::ranges::find(repertoire.items, ready.collective, &Repertoire::Item::collective) -
        repertoire.items.begin());
    if (item == repertoire.items.size()) {
      repertoire.items.push_back({ready.collective, ready.purpose});
      notes.gaps.emplace_back();
    }
    ++repertoire.items[item].times;
    if (!is_first && notes.gaps[item].size() < kMostGapsKept)
      notes.gaps[item].push_back(start - notes.last_end);
    notes.last_end = end;
  }

  // What opens the step and never comes again waits for the next step.
  static void choose_gaps(Repertoire& repertoire, Notes& notes, Time step_length) {
    for (std::size_t item = 0; item < repertoire.items.size(); ++item) {
      std::vector<Time>& gaps = notes.gaps[item];
      if (gaps.empty()) gaps.push_back(step_length - notes.last_end + repertoire.first_start);
      std::ranges::sort(gaps);
      repertoire.items[item].gap = std::max(gaps[(gaps.size() - 1) / 2], Time());
    }
  }

  const sim::Setup& setup_;
  const Sites& sites_;
  std::vector<Repertoire> repertoires_;
  std::vector<Notes> notes_;
};

}  // namespace

Time nominal_time(const sim::Setup& setup, JobId job, const workload::Collective& collective) {
  return setup.workload->job(job).layout()->tuning().launch_delay + setup.round_trip +
         setup.scenario.cluster.nic_rate.time_for(collective.size);
}

std::vector<Repertoire> rehearse(const sim::Setup& setup, const Sites& sites) {
  Rehearsal rehearsal(setup, sites);
  for (std::uint32_t job = 0; job < setup.workload->job_count(); ++job) {
    if (const workload::Layout* layout = setup.workload->job(JobId{job}).layout())
      rehearsal.run(JobId{job}, *layout);
  }
  return rehearsal.take();
}

}  // namespace weft::study
