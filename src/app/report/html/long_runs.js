// The sections of composed runs: throughput through faults, a month of failures, and what was sampled.

function throughputSection(parent, shown) {
  const jobs = jobsWhere(shown, (job) => job.sampled?.healthy_time_us && job.sampled.throughput.length > 0);
  if (jobs.length === 0) return;
  const made = section(parent, "Throughput through the faults", "Steps a second, against the same job without faults. "
                       + noteIfCut(jobs.map(({ job }) => job.sampled.throughput)));
  const [unit, usInUnit] = timeUnit(Math.max(...jobs.map(({ result }) => result.time_us)));
  const datasets = jobs.map(({ label, job }, i) => curve(label, records(job.sampled.throughput).flatMap((period) =>
    [period.start_us, period.end_us].map((us) => [us / usInUnit, 100 * period.of_healthy])), i));
  curves(made, 300, datasets, { x: { min: 0, title: title(unit) }, y: { min: 0, title: title("%"), grace: "5%" } },
         [faultMarks(records(jobs[0].result.faults), usInUnit)]);
  table(made, ["", "Period", "From", "For", "Steps", "Throughput"], "llrrrr", jobs.flatMap(({ label, job }) =>
    records(job.sampled.throughput).map((period, i) => ({ cells: [i === 0 ? label : "", period.period,
      readableTime(period.start_us), readableTime(period.end_us - period.start_us), period.steps.toLocaleString("en"),
      asPercent(period.of_healthy)] }))));
}

function lossChart(parent, jobs) {
  const kinds = [...new Set(jobs.flatMap(({ job }) => records(job.operations.classes).map(({ kind }) => kind)))];
  const lostTo = (month, kind) => records(month.classes).reduce((sum, each) => sum + (each.kind === kind ? each.gpu_hours_lost : 0), 0);
  const causes = [...kinds.map((kind) => [kind, (month) => lostTo(month, kind)]), ["checkpoints", (month) => month.gpu_hours_in_checkpoints]];
  const datasets = causes.map(([label, read], i) => ({ label, data: jobs.map(({ job }) => read(job.operations)), backgroundColor: colourOf(i) }));
  stackedBars(parent, jobs.map(({ label }) => label), datasets, { title: title("GPU-hours lost") });
}

function operationsSection(parent, shown) {
  const jobs = jobsWhere(shown, (job) => job.operations);
  if (jobs.length === 0) return;
  const made = section(parent, `${short(jobs[0].job.operations.duration_s / 86400)} days of failures`,
                       "The mean over many histories, and the range that holds 90% of them. The default rates are estimates.");
  const ranged = (figure, show) => (figure ? `${show(figure.mean)} (${show(figure.p5)} to ${show(figure.p95)})` : "-");
  table(made, ["", "Availability", "Restarts", "GPU-hours lost", "Their cost", "Of it, by the network", "Days to train"], "lrrrrrr",
        jobs.map(({ label, job: { operations: month } }) => ({ cells: [label, ranged(month.availability, (share) => asPercent(share, 3)),
          ranged(month.restarts, short), short(month.gpu_hours_lost.mean), dollars(month.cost_usd.mean), dollars(month.network.cost_usd),
          ranged(month.days_to_train, short)] })));
  lossChart(made, jobs);
  const mean = (costs, read) => costs.reduce((sum, cost) => sum + read(cost), 0) / costs.length;
  table(add(made, "details", "", element("summary", "", "Each kind of failure")),
        ["", "Failure", "Tier", "Expected events", "Stall if it lasts", "Slower by", "Restarts", "GPU-hours lost"], "llrrrrrr",
        jobs.flatMap(({ label, job }) => job.operations.classes.map(({ kind, tier, at_nic: atNic, expected_events: events, costs, restarts, gpu_hours_lost: lost }, i) => {
          const sampled = records(costs);
          return { cells: [i === 0 ? label : "", atNic ? `${kind} at a NIC` : kind, `${tier ?? ""}`, short(events), readableTime(mean(sampled, (cost) => cost.stall_us)),
                           asPercent(mean(sampled, (cost) => cost.slowdown - 1)), short(restarts), short(lost)] };
        })));
}

function samplingSection(parent, shown) {
  const sampled = shown.filter((row) => row.result.sampling);
  if (sampled.length === 0) return;
  const made = section(parent, "What was simulated", "A phase is sampled packet by packet and extrapolated, or solved at fair rates.");
  for (const { label, result: { sampling } } of sampled) {
    const summary = `${label}: ${short(sampling.packets_simulated)} of ${short(sampling.packets_represented)} data packets`;
    table(add(made, "details", "", element("summary", "", summary)),
          ["Phase", "Beside", "Faults", "Of a step", "Times simulated", "Time", "Uncertainty"], "lrrrrrr",
          records(sampling.phases).map((phase) => ({ className: phase.settled ? "" : "unfinished", cells: [
            phase.operation, `${phase.beside.length}`, `${phase.faults.length}`, asPercent(phase.share_of_step),
            phase.times_simulated ? `${short(phase.times_simulated)} of ${short(phase.times_run)}` : "none",
            phase.time_us === null ? "stuck" : readableTime(phase.time_us), asPercent(phase.uncertainty)] })));
  }
}
