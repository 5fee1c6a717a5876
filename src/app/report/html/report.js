// The sections of a run or a comparison, and the order of the page.

// Colours by a link's load in percent of the busiest NIC link's.
const LOAD_SCALE = [[0, [244, 246, 248]], [50, [170, 203, 232]], [100, [66, 133, 194]], [120, [50, 115, 180]],
                    [121, [250, 225, 140]], [150, [246, 185, 70]], [200, [232, 110, 30]], [300, [170, 20, 30]]];
const ROWS_SHOWN_AT_FIRST = 16;

function verdictSection(parent) {
  const hasOneWinner = overview.varied.length === 0 || designs.length === 1;
  const box = add(parent, "div", hasOneWinner ? "verdict headline" : "verdict");
  for (const finding of overview.findings) add(box, "p", "finding", finding);
  if (overview.rows === 1 && !search) add(box, "p", "finding", rows[0].explanation);
}

function notesSection(parent) {
  const made = section(parent, "Notes");
  const list = (texts) => add(made, "ul", "notes", ...texts.map((text) => element("li", "", text)));
  list(overview.notes);
  add(made, "p", "", "Not modelled, and able to change this:");
  list(overview.not_modelled);
}

function tableSection(parent) {
  if (search) return;
  const made = section(parent, overview.rows === 1 ? "Figures" : "Side by side");
  const classOf = (row) => (row.status !== "finished" ? "unfinished" : row.rank === 1 && rows.length > 1 ? "best" : "");
  const lines = (key) => rows.map((row) => ({ cells: row[key], className: classOf(row) }));
  table(made, overview.headings, overview.alignment, lines("cells"));
  if (overview.job_headings) table(made, overview.job_headings, overview.job_alignment, lines("job_cells"));
  if (rows.length < overview.rows) {
    add(made, "p", "hint", `These are the first ${rows.length} of ${overview.rows} rows. compare.csv has them all.`);
  }
}

function sweepSection(parent) {
  if (overview.varied.length === 0) return;
  const made = section(parent, "The sweep", "A gap is a run that did not finish or cannot be built.");
  const cards = add(made, "div", "cards wide");
  const pointText = (row) => row.varied.join(", ");
  const labels = [...new Set([...rows].sort((a, b) => a.point - b.point).map(pointText))];
  const { noun, job, key } = overview.ranked;
  const figure = (name, itsKey, read) => {
    const [unit, size] = unitOf(itsKey, Math.max(...rows.map(read)));
    return [unit ? `${name}, ${unit}` : name, (row) => (read(row) === null ? null : read(row) / size)];
  };
  const figures = [figure(job === null ? noun : `${noun} of job ${job}`, key, (row) => row.ranked?.mean ?? null)];
  if (key !== "time_us") figures.push(figure("time", "time_us", (row) => row.time_us));
  else if (rows.some((row) => row.gpu_utilization !== null)) {
    figures.push(figure("GPU utilisation", "gpu_utilization", (row) => row.gpu_utilization));
  } else figures.push(figure("lower bound over time", "bound_share", (row) => row.bound_share));
  for (const [name, read] of figures) {
    const datasets = designs.map((design, i) => {
      const values = new Map(rows.filter((row) => row.design === design).map((row) => [pointText(row), read(row)]));
      return { label: design, data: labels.map((label) => values.get(label) ?? null), ...styleOf(i), pointRadius: 4 };
    });
    const scales = { x: { title: title(overview.varied.join(", ")) },
                     y: axisFor(rows.map(read).filter((value) => value !== null), name) };
    chart(add(cards, "div", "card"), 340,
          { type: "line", data: { labels, datasets }, options: { scales, plugins: { legend: legendOf(datasets) } } });
  }
}

function explanationSection(parent) {
  if (overview.rows === 1) return;
  const list = add(add(section(parent, "What held each back"), "div", "scroll"), "dl");
  for (const sentence of new Set(rows.map((row) => row.explanation))) {
    const alike = rows.filter((row) => row.explanation === sentence);
    list.append(element("dt", "", alike.map((row) => row.label).join(search || overview.varied.length ? "\n" : ", ")),
                element("dd", alike[0].status === "finished" ? "" : "unfinished", sentence));
  }
}

function goodputSection(parent, shown) {
  if (search) return;
  const made = section(parent, "Goodput over time",
                       "Payload that arrives, by NIC or within a server. Red marks a fault. Each chart has its own time axis.");
  const cards = add(made, "div", shown.length > 2 ? "cards" : "cards wide");
  for (const row of shown) {
    const [unit, usInUnit] = timeUnit(row.result.time_us);
    const datasets = row.charts.goodput.map(({ name, points }, i) =>
      curve(name, points.map(([x, y]) => [x / usInUnit, y]), i, { stepped: true, borderWidth: 1.4 }));
    const scales = { x: { min: 0, max: row.result.time_us / usInUnit, title: title(unit),
                          ticks: { maxRotation: 0, includeBounds: false } },
                     y: { min: 0, title: title("Gb/s"), grace: "12%" } };
    const faults = row.result.faults.filter((fault) => fault.kind);
    curves(add(cards, "div", "card", element("h3", "", row.label)), shown.length > 2 ? 180 : 280, datasets, scales,
           [faultMarks(faults, usInUnit)]);
  }
}

function loadColour(percent) {
  const above = LOAD_SCALE.findIndex(([stop]) => stop > percent);
  if (above === -1) return `rgb(${LOAD_SCALE.at(-1)[1]})`;
  const [[from, low], [to, high]] = LOAD_SCALE.slice(above - 1, above + 1);
  return `rgb(${low.map((part, i) => Math.round(part + ((high[i] - part) * (percent - from)) / (to - from)))})`;
}

function fabricPanel(parent, panel, nicLoad, side) {
  // Whole half pixels, so that no seams show between the cells.
  const cellSize = (count) => Math.floor((2 * side) / count) / 2;
  const [width, height] = [cellSize(panel.columns), Math.min(cellSize(panel.rows.length), 24)];
  const gap = Math.min(width, height) >= 6 ? 1 : 0;
  const canvas = element("canvas");
  const sharpness = 2;
  Object.assign(canvas, { width: side * sharpness, height: height * panel.rows.length * sharpness });
  canvas.style.width = `${side}px`;
  const pen = canvas.getContext("2d");
  pen.scale(sharpness, sharpness);
  const corner = (cell) => [(cell % panel.columns) * width, Math.floor(cell / panel.columns) * height];
  panel.cells.forEach((percent, cell) => {
    if (percent < 0) return;
    pen.fillStyle = loadColour(percent);
    pen.fillRect(...corner(cell), width - gap, height - gap);
  });
  for (const cell of panel.faulty) {
    const [x, y] = corner(cell);
    pen.strokeRect(x + 0.5, y + 0.5, width - gap - 1, height - gap - 1);
  }
  const links = panel.rows_a_cell * panel.columns_a_cell;
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    const [column, row] = [Math.floor(offsetX / width), Math.floor(offsetY / height)];
    const percent = panel.cells[row * panel.columns + column];
    const place = `${panel.rows[row]}, link ${column * panel.columns_a_cell}`;
    canvas.title = percent >= 0
      ? `${links > 1 ? `The busiest of ${links} links from ` : ""}${place}: busy for ${short(percent * nicLoad)}% of the run` : "";
  };
  const caption = element("figcaption", "", panel.title, links > 1 ? `; ${links} links a cell` : "");
  add(parent, "figure", "", canvas, caption).style.width = `${side}px`;
}

function fabricSection(parent, chosen) {
  const shown = chosen.filter((row) => !row.result.sampling);
  if (shown.length === 0) return;
  const made = section(parent, "Link load",
    "A row is a switch, and a cell one of its links, or the busiest of several. Even spreading is one colour; " +
    "a hash collision is a hot cell among idle ones. Point at a cell for its figure.");
  made.id = "link-load";
  const scale = add(made, "div", "scale", "Load, as a multiple of the busiest NIC link's:");
  const swatch = (text, style) => Object.assign(add(scale, "span", "", element("span", "swatch"), text).firstChild.style, style);
  for (const percent of [0, 50, 100, 150, 200, 300]) swatch(`${percent / 100}`, { background: loadColour(percent) });
  swatch("hit by a fault", { borderColor: "#000" });
  const cards = add(made, "div", "fabrics");
  for (const row of shown) {
    const { panels, nic_load: nicLoad } = row.charts.fabric;
    // Where designs stand side by side, they differ between the switches.
    const drawn = shown.length > 2 && panels.length > 2 ? panels.slice(2) : panels;
    const card = add(add(cards, "div", "card", element("h3", "", row.label)), "div", "panels");
    for (const panel of drawn) fabricPanel(card, panel, nicLoad, shown.length > 2 ? 184 : 290);
    if (drawn.length === 0) card.append("No link carried anything.");
  }
}

function distributionSection(parent, shown, key, words) {
  const raw = shown.flatMap((row) => row.charts[key].map(([x]) => x));
  if (!raw.some((x) => x > 0)) return;
  const [unit, size] = words.unitFor(Math.max(...raw));
  const values = raw.map((x) => x / size);
  const datasets = shown.map((row, i) => curve(row.label, row.charts[key].map(([x, y]) => [x / size, y]), i));
  curves(section(add(parent, "div", "card"), words.title, words.hint), 360, datasets,
         { x: axisFor(values, unit), y: { min: 0, max: 100, title: title(words.y) } });
}

const PERCENTILES = { p50: "median", p99: "99th", p999: "99.9th", max: "longest" };

function latencySection(parent, shown, key, heading, hint) {
  const jobs = jobsWhere(shown, (job) => job[key]);
  if (jobs.length === 0) return;
  const [unit, size] = timeUnit(Math.max(...jobs.map(({ job }) => job[key].max)));
  const datasets = jobs.map(({ label, job }, i) => ({ label, data: Object.keys(PERCENTILES).map((name) => job[key][name] / size),
                                                      ...styleOf(i), pointRadius: 4 }));
  const scales = { x: { title: title("percentile") }, y: axisFor(datasets.flatMap((set) => set.data), unit) };
  chart(section(add(parent, "div", "card"), heading, hint), 360,
        { type: "line", data: { labels: Object.values(PERCENTILES), datasets }, options: { scales, plugins: { legend: legendOf(datasets) } } });
}

function flowSlowdownSection(parent, shown) {
  const jobs = jobsWhere(shown, (job) => job.slowdown_by_size);
  if (jobs.length === 0) return;
  const made = section(parent, "Slowdown by flow size", "A flow's completion time over its time in an empty network. "
                       + "A point stands for the flows above the size of the point before.");
  const cards = add(made, "div", "cards wide");
  for (const [key, words] of [["p50", "median"], ["p99", "99th percentile"]]) {
    const datasets = jobs.map(({ label, job }, i) => curve(label, records(job.slowdown_by_size).map((group) =>
      [group.largest_bytes / 1000, group[key]]), i, { pointRadius: 2.5 }));
    const values = (axis) => datasets.flatMap((set) => set.data.map((point) => point[axis]));
    curves(add(cards, "div", "card"), 340, datasets, { x: axisFor(values("x"), "kB"), y: axisFor(values("y"), `slowdown, ${words}`) });
  }
}

function watchSection(parent, shown) {
  const datasets = shown.flatMap((row) => row.charts.watches).map((each, i) => curve(each.name, each.points, i));
  if (datasets.length === 0) return;
  curves(section(parent, "Watched queues", "For a flow, what it has in flight."), 300, datasets,
         { x: { min: 0, title: title("µs") }, y: { min: 0, title: title("kB") } });
}

function stepSection(parent, shown) {
  const steps = jobsWhere(shown, (job) => job.training).map(({ label, job }) => ({ label, ...job.training }));
  if (steps.length === 0) return;
  const parts = [["Compute", (step) => step.compute_us], ["Pipeline bubble", (step) => step.pipeline_bubble_us],
                 ...["tensor", "context", "pipeline", "data", "expert"].map((kind) =>
                   [`Exposed ${kind}-parallel traffic`, (step) => step.exposed_us[kind]]),
                 ["Checkpoints", (step) => step.checkpoints_us], ["Restarts", (step) => step.restarts_us]];
  const datasets = parts.filter(([, read]) => steps.some(read)).map(([label, read], i) =>
    ({ label, data: steps.map((step) => (100 * read(step)) / step.step_time_us), backgroundColor: colourOf(i) }));
  const labels = steps.map((step) => `${step.label}: ${readableTime(step.step_time_us)}`);
  stackedBars(section(parent, "A training step", "Where the GPUs' time went. Exposed traffic is what no compute hid."), labels, datasets,
              { max: 100, title: title("% of the step") });
}

// By the letters of pipeline_picture.h. Neighbouring passes alternate between the two shades.
const PASS_KINDS = { f: ["Forward", "#2b6cb0", "#5d94cf"], b: ["Backward", "#2f855a", "#62b088"],
                     i: ["Input gradient", "#0a8ea0", "#4cc0cf"], w: ["Weight gradient", "#9aa116", "#c3c95a"],
                     p: ["Forward with backward", "#6b46c1", "#9778dd"], o: ["Optimiser", "#dd6b20", "#dd6b20"] };

function pipelineSection(parent, shown) {
  const pictures = shown.flatMap((row) => row.charts.pipelines.map((picture) => ({ row, ...picture })));
  if (pictures.length === 0) return;
  const made = section(parent, "The pipeline", "The first step on one GPU of each stage, with the first stage on top. "
                       + "Neighbouring passes have different shades. White is time outside any pass: the bubble, and waits for messages and gradients.");
  made.id = "pipeline";
  const scale = add(made, "div", "scale");
  for (const [letter, [name, colour]] of Object.entries(PASS_KINDS)) {
    if (!pictures.some(({ rows: lines }) => lines.some((line) => line.includes(letter)))) continue;
    add(scale, "span", "", element("span", "swatch"), name).firstChild.style.background = colour;
  }
  for (const { row, job, time_us: us, rows: lines } of pictures) {
    const height = Math.max(4, Math.min(18, Math.floor(240 / lines.length)));
    const canvas = Object.assign(element("canvas", "pipeline"), { width: lines[0].length, height: height * lines.length });
    canvas.style.height = `${canvas.height}px`;
    const pen = canvas.getContext("2d");
    lines.forEach((line, place) => [...line].forEach((letter, x) => {
      const kind = PASS_KINDS[letter.toLowerCase()];
      pen.fillStyle = kind ? kind[letter === letter.toLowerCase() ? 1 : 2] : "#fff";
      pen.fillRect(x, place * height, 1, height - 1);
    }));
    add(made, "figure", "", element("h3", "", `${row.label}: ${job}`), canvas,
        element("figcaption", "", `${lines.length} stages, from 0 on the left to ${readableTime(us)} on the right`));
  }
}

function sizeSection(parent, shown) {
  const sweeps = shown.flatMap((row) => row.result.jobs.filter((job) => job.sweep).map((job) =>
    ({ label: `${row.label}: ${job.name}`, points: job.sweep.filter((point) => point.size_bytes) })));
  if (sweeps.length === 0) return;
  const marked = { pointRadius: 2.5 };
  const datasets = sweeps.map(({ label, points }, i) =>
    curve(label, points.map((point) => [point.size_bytes / 1e6, point.busbw_gbytes_per_s]), i, marked));
  const logged = sweeps[0].points.filter((point) => point.measured_us).map((point) =>
    [point.size_bytes / 1e6, (point.busbw_gbytes_per_s * point.time_us) / point.measured_us]);
  if (logged.length > 0) datasets.push(curve("measured", logged, 0, { ...marked, borderColor: "#000", backgroundColor: "#000", borderDash: [4, 3] }));
  curves(section(parent, "Bus bandwidth by size", noteIfCut(shown.flatMap((row) => row.result.jobs.map((job) => job.sweep ?? [])))), 340, datasets,
         { x: axisFor(datasets.flatMap((set) => set.data.map(({ x }) => x)), "MB"), y: { min: 0, title: title("GB/s") } });
}

function* flatten(value, path) {
  if (value === null) return;
  const isLeaf = typeof value !== "object" || (Array.isArray(value) && value.every((item) => typeof item !== "object"));
  if (isLeaf) yield [path, [value].flat().join(", ")];
  else for (const [key, part] of Object.entries(value)) yield* flatten(part, path ? `${path}.${key}` : key);
}

function settingsSection(parent, shown) {
  const made = section(parent, "Settings");
  const settings = shown.map((row) => new Map(flatten(row.result.settings, "")));
  const keys = [...new Set(settings.flatMap((each) => [...each.keys()]))];
  const differs = (key) => settings.some((each) => each.get(key) !== settings[0].get(key));
  const folded = (text) => add(made, "details", "", element("summary", "", text));
  if (keys.some(differs)) {
    table(folded("Those that differ"), ["Key", ...shown.map((row) => row.label)], "",
          keys.filter(differs).map((key) => ({ cells: [key, ...settings.map((each) => each.get(key) ?? "-")] })));
  }
  table(folded(shown.length > 1 ? "Those that all share" : "All that were in force"), ["Key", "Value"], "",
        keys.filter((key) => !differs(key)).map((key) => ({ cells: [key, settings[0].get(key)] })));
}

function drawDetails(parent, shown) {
  for (const canvas of parent.querySelectorAll("canvas")) window.Chart?.getChart(canvas)?.destroy();
  parent.replaceChildren();
  if (shown.length === 0) return;
  operationsSection(parent, shown);
  throughputSection(parent, shown);
  goodputSection(parent, shown);
  fabricSection(parent, shown);
  const pair = add(parent, "div", "cards wide");
  distributionSection(pair, shown, "completion", { title: "Completion times", unitFor: timeUnit, y: "% of flows done",
                                                   hint: "Of the flows between NICs. In a collective, a flow is all that one connection carries." });
  distributionSection(pair, shown, "queues", { title: "Queues", unitFor: (kB) => (kB > 5000 ? ["MB", 1000] : ["kB", 1]), y: "% of ports at or below",
                                               hint: "The longest queue of each switch port that was used." });
  latencySection(pair, shown, "packet_latency_us", "Packet latency", "Of data packets, from NIC to NIC.");
  latencySection(pair, shown, "request_latency_us", "KV-cache latency", "From a request's arrival until its whole cache is there.");
  flowSlowdownSection(parent, shown);
  watchSection(parent, shown);
  stepSection(parent, shown);
  pipelineSection(parent, search ? shown.filter((row) => row.label === search.choice?.label) : shown);
  sizeSection(parent, shown);
  samplingSection(parent, shown);
  settingsSection(parent, shown);
}

function detailSections(parent) {
  const drawable = rows.filter((row) => row.charts);
  const chosen = new Set(drawable.slice(0, ROWS_SHOWN_AT_FIRST));
  const details = element("div");
  const redraw = () => drawDetails(details, drawable.filter((row) => chosen.has(row)));
  if (overview.rows > 1) {
    const limit = results.length < overview.rows ? ` To stay small, the file has them for ${results.length} rows.` : "";
    const made = section(parent, "Rows to chart", `Charts are of each row's slowest seed.${limit}`);
    made.className = "on-screen";
    const picker = add(made, "div", "picker");
    for (const row of drawable) {
      const box = Object.assign(element("input"), { type: "checkbox", checked: chosen.has(row) });
      box.onchange = () => {
        if (!chosen.delete(row)) chosen.add(row);
        redraw();
      };
      add(picker, "label", "", box, row.label);
    }
  }
  parent.append(details);
  redraw();
}

const page = document.querySelector("main");
document.title = `Weft: ${overview.title}`;
add(page, "h1", "", overview.title);
for (const draw of [verdictSection, searchSections, tableSection, sweepSection, explanationSection, detailSections, notesSection]) {
  draw(page);
}
// Tells a test or a screenshot that every part was drawn.
page.dataset.drawn = "all";
