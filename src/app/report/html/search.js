// The sections of a search: its frontier, a drawing of the fabric that it chose, and that fabric's bill.

const PART_NAMES = { nic: "NICs", leaf: "Leaf switches", switch: "Switches above the leaves", transceiver: "Optical modules",
                     copper: "Passive copper cables", active_copper: "Active copper cables", cable: "Fibres" };

function limitAndChoiceMarks(limit, [x, y]) {
  const draw = ({ ctx, chartArea: area, scales }) => {
    const level = scales.y.getPixelForValue(limit);
    ctx.save();
    ctx.fillStyle = "rgba(47, 133, 90, 0.08)";
    ctx.fillRect(area.left, level, area.width, area.bottom - level);
    ctx.fillStyle = "#2f855a";
    ctx.textAlign = "right";
    ctx.fillText(`within ${short(limit)}%`, area.right - 4, level - 4);
    ctx.strokeStyle = "#000";
    ctx.lineWidth = 1.5;
    ctx.beginPath();
    ctx.arc(scales.x.getPixelForValue(x), scales.y.getPixelForValue(y), 11, 0, 2 * Math.PI);
    ctx.stroke();
    ctx.restore();
  };
  return { id: "limit", beforeDatasetsDraw: draw };
}

function frontierChart(parent) {
  const limit = 100 * search.within;
  const finished = blocks("tried").filter((point) => point.over_fastest !== null);
  // Far slower fabrics would squeeze the limit against the axis.
  const ceiling = Math.min(Math.max(8 * limit, 10), Math.max(1.5 * limit, 1, ...finished.map((point) => 110 * point.over_fastest)));
  const [unit, size] = unitOf("cost_usd", Math.max(...finished.map((point) => point.cost_usd)));
  const place = (point) => [point.cost_usd / size, 100 * point.over_fastest];
  const shown = finished.filter((point) => place(point)[1] <= ceiling);
  const datasets = [...new Set(shown.map((point) => point.design))].map((design, i) => {
    const points = shown.filter((point) => point.design === design);
    return curve(design, points.map(place), i, { showLine: false, pointRadius: 4.5, borderDash: [], names: points.map(({ label }) => label) });
  });
  const frontier = records(search.frontier);
  datasets.push(curve("frontier", frontier.map(place), 0, { stepped: true, pointRadius: 0, pointStyle: "line", borderColor: "#566170",
                                                           names: frontier.map(({ label }) => label) }));
  const scales = { x: { title: title(`cost, ${unit}`), grace: "3%", ticks: { includeBounds: false } },
                   y: { suggestedMin: -0.04 * ceiling, max: ceiling, ticks: { includeBounds: false }, title: title("% slower than the fastest") } };
  const tooltip = { callbacks: { label: ({ dataset, dataIndex }) => dataset.names[dataIndex] } };
  chart(parent, 380, { type: "scatter", data: { datasets }, plugins: [limitAndChoiceMarks(limit, place(search.choice))],
                       options: { scales, plugins: { tooltip, legend: { labels: { usePointStyle: true, boxHeight: 8 } } } } });
  if (shown.length < finished.length) add(parent, "p", "hint", `${finished.length - shown.length} slower fabrics are above the chart.`);
}

function shape(parent, name, attributes, text) {
  const made = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", name));
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  if (text) made.textContent = text;
  return made;
}

// One plane, with a few of each tier's switches for all of them.
function fabricDrawing(parent, fabric) {
  const [width, rowHeight] = [400, 72];
  const count = (number) => number.toLocaleString("en");
  const levels = [{ drawn: Math.min(fabric.gpus, 16), name: `${count(fabric.gpus)} GPUs`,
                    detail: fabric.planes > 1 ? `each with a link into each of ${fabric.planes} planes` : "each with one link" },
    ...fabric.by_tier.map((tier, i) => ({
      drawn: Math.min(Math.ceil(tier.switches / fabric.planes), i === 0 ? 8 : 4),
      name: `${count(tier.switches)} ${i === 0 ? "leaf" : `tier-${i}`} switch${tier.switches > 1 ? "es" : ""}`,
      detail: `${tier.ports_down} ports down${tier.ports_up ? `, ${tier.ports_up} up` : ""}`
              + (i === 0 && fabric.rails > 1 ? `, in ${fabric.rails} rails` : "") }))];
  const svg = shape(parent, "svg", { viewBox: `0 0 ${width + 250} ${rowHeight * (levels.length - 1) + 50}`, class: "drawing", role: "img" });
  const centre = (level, i) => [((i + 0.5) * width) / levels[level].drawn, rowHeight * (levels.length - 1 - level) + 28];
  const each = (level) => [...Array(levels[level].drawn).keys()];
  const leafOf = (gpu) => (fabric.rails > 1 ? gpu % levels[1].drawn : Math.floor((gpu * levels[1].drawn) / levels[0].drawn));
  levels.slice(1).forEach((_, below) => each(below).forEach((i) => (below === 0 ? [leafOf(i)] : each(below + 1)).forEach((j) => {
    const [[x1, y1], [x2, y2]] = [centre(below, i), centre(below + 1, j)];
    shape(svg, "line", { x1, y1, x2, y2 });
  })));
  levels.forEach(({ name, detail }, level) => {
    const side = level === 0 ? 14 : 34;
    for (const i of each(level)) {
      const [x, y] = centre(level, i);
      for (let plane = level === 0 ? 0 : Math.min(fabric.planes, 4) - 1; plane >= 0; --plane) {
        shape(svg, "rect", { x: x - side / 2 + 3 * plane, y: y - 7 - 3 * plane, width: side, height: 14, rx: 2, class: level === 0 ? "gpu" : "switch" });
      }
    }
    shape(svg, "text", { x: width + 16, y: centre(level, 0)[1] - 2, class: "name" }, name);
    shape(svg, "text", { x: width + 16, y: centre(level, 0)[1] + 13 }, detail);
  });
}

function billTable(parent, plan) {
  const power = (kw) => `${short(kw)} kW`;
  const lines = records(plan.bill).map((item) => ({ cells: [`${PART_NAMES[item.part]}, ${item.size}`,
    item.count.toLocaleString("en", { maximumFractionDigits: 2 }), dollars(item.cost_usd / item.count) + (item.estimated ? "*" : ""),
    dollars(item.cost_usd), power(item.power_kw)] }));
  table(parent, ["Part", "Count", "Each", "Cost", "Power"], "lrrrr",
        [...lines, { className: "best", cells: ["In all", "", "", dollars(plan.fabric.cost_usd), power(plan.fabric.power_kw)] }]);
  if (plan.fabric.estimated) add(parent, "p", "hint", "* An estimate.");
}

function searchSections(parent) {
  if (!search) return;
  const frontier = section(parent, "Cost against time", "A mark is a fabric that was tried, and the ring is the choice.");
  if (search.choice) frontierChart(frontier);
  const [headings, ...lines] = records(search.table);
  table(frontier, headings, search.alignment, lines.map((cells) => ({ cells, className: cells[0] === "choice" ? "best" : "" })));
  if (!search.choice) return;
  const cards = add(section(parent, `The choice: ${search.choice.label}`), "div", "cards wide");
  fabricDrawing(add(cards, "div", "card"), search.plan.fabric);
  billTable(add(cards, "div", "card"), search.plan);
}
