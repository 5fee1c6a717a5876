// The page's blocks of JSON, and what draws elements and charts from them. Text enters the page only as text nodes.
"use strict";

const PALETTE = ["#2b6cb0", "#dd6b20", "#2f855a", "#c53030", "#6b46c1", "#111111", "#d53f8c",
                 "#0aa5b8", "#9aa116", "#7a8594", "#975a16", "#e0b000", "#5fb85f"];
const DASHES = [[], [8, 3], [2, 2], [10, 3, 2, 3]];
const MARKS = ["circle", "triangle", "rect", "rectRot", "crossRot"];

const blocks = (role) => [...document.querySelectorAll(`script.${role}`)].map((b) => JSON.parse(b.textContent));
const [overview] = blocks("overview");
const [results, charts] = [blocks("result"), blocks("charts")];
const rows = blocks("row").map((row, i) => ({ ...row, result: results[i], charts: charts[i] }));
const designs = [...new Set(rows.map((row) => row.design))];
const [search] = blocks("search");

// Elements

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function add(parent, ...description) {
  return parent.appendChild(element(...description));
}

function section(parent, title, hint) {
  const made = add(parent, "section", "", element("h2", "", title));
  if (hint) add(made, "p", "hint", hint);
  return made;
}

function table(parent, headings, alignment, lines) {
  const made = add(add(parent, "div", "scroll"), "table");
  const cells = (name, texts) => texts.map((text, i) => element(name, alignment[i] === "r" ? "right" : "", text));
  add(made, "tr", "", ...cells("th", headings));
  for (const line of lines) add(made, "tr", line.className, ...cells("td", line.cells));
}

// Charts

const short = (number) => Number(number.toPrecision(4)).toLocaleString("en", { maximumSignificantDigits: 4 });
const colourOf = (index) => PALETTE[index % PALETTE.length];
const timeUnit = (us) => (us > 2e10 ? ["h", 3.6e9] : us > 3e8 ? ["min", 6e7] : us > 2e6 ? ["s", 1e6] : us > 2000 ? ["ms", 1000] : ["µs", 1]);
const title = (text) => ({ display: true, text });

function chart(parent, height, config) {
  const frame = add(parent, "div", "chart");
  frame.style.height = `${height}px`;
  config.options = { animation: false, maintainAspectRatio: false, ...config.options };
  return new Chart(add(frame, "canvas"), config);
}

// Lines differ in their dashes and marks as well, so that they can be told apart in grey, or where they overlap.
const styleOf = (index) => ({ borderColor: colourOf(index), backgroundColor: colourOf(index), borderWidth: 1.8,
                              borderDash: DASHES[index % DASHES.length], pointStyle: MARKS[index % MARKS.length] });

function curve(label, points, index, style = {}) {
  return { label, data: points.map(([x, y]) => ({ x, y })), ...styleOf(index),
           pointRadius: points.length < 3 ? 3 : 0, pointHitRadius: 5, showLine: true, ...style };
}

// By the end of a result's key: the name of a unit in which `largest` is readable, and its size.
function unitOf(key, largest) {
  if (/_share$|^gpu_utilization$|^availability$|_error$/.test(key)) return ["%", 0.01];
  if (key.endsWith("_us")) return timeUnit(largest);
  if (key.endsWith("_usd")) return largest > 2e6 ? ["$ million", 1e6] : largest > 5000 ? ["$ thousand", 1000] : ["$", 1];
  if (key.endsWith("_kw")) return largest > 2000 ? ["MW", 1000] : ["kW", 1];
  return [key.endsWith("_gbytes_per_s") ? "GB/s" : "", 1];
}

// Logarithmic where the values span so much that a linear axis would hide most of them. It starts at zero unless that would
// hide their differences.
function axisFor(values, text) {
  const wide = Math.min(...values) > 0 && Math.max(...values) > 8 * Math.min(...values);
  const beginAtZero = Math.min(...values) < Math.max(...values) / 2;
  const isRound = (value) => ["1", "2", "5"].includes(value.toExponential(3).replace(/\.000e.*/, ""));
  return wide ? { type: "logarithmic", title: title(text), grid: { drawOnChartArea: false },
                  ticks: { maxRotation: 0, callback: (value) => (isRound(value) ? short(value) : null) } }
              : { type: "linear", beginAtZero, title: title(text) };
}

const legendOf = (datasets) => ({ display: datasets.length > 1, labels: { boxWidth: 26, boxHeight: datasets[0]?.borderDash ? 0 : 12 } });

function curves(parent, height, datasets, scales, plugins = []) {
  chart(parent, height, { type: "scatter", data: { datasets }, plugins,
                          options: { scales, plugins: { legend: legendOf(datasets) } } });
}

function stackedBars(parent, labels, datasets, axis) {
  const scales = { x: { stacked: true, ...axis }, y: { stacked: true, ticks: { autoSkip: false } } };
  chart(parent, 100 + 26 * labels.length,
        { type: "bar", data: { labels, datasets }, options: { indexAxis: "y", scales, plugins: { legend: legendOf(datasets) } } });
}

function faultMarks(faults, usInUnit) {
  const draw = ({ ctx, chartArea: area, scales: { x } }) => {
    ctx.save();
    for (const fault of faults) {
      const from = x.getPixelForValue(fault.at_us / usInUnit);
      if (!(from <= area.right)) continue;
      const to = fault.until_us === null ? area.right : x.getPixelForValue(fault.until_us / usInUnit);
      ctx.fillStyle = `rgba(197, 48, 48, ${0.07 / faults.length})`;
      ctx.fillRect(from, area.top, Math.min(to, area.right) - from, area.height);
      ctx.fillStyle = "#c53030";
      ctx.fillRect(from - 0.5, area.top, 1.5, area.height);
      if (faults.length <= 3) ctx.fillText(fault.kind, from + 4, area.top + 10);
    }
    ctx.restore();
  };
  return { id: "faults", beforeDatasetsDraw: draw };
}

// Figures

const asPercent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const dollars = (usd) => (usd >= 1e6 ? `$${short(usd / 1e6)}M` : `$${Math.round(usd).toLocaleString("en")}`);
const readableTime = (us) => `${short(us / timeUnit(us)[1])} ${timeUnit(us)[0]}`;
// The page cuts a long list short, and ends it with a line of text.
const records = (list) => list.filter((item) => typeof item === "object");
const noteIfCut = (lists) =>
  lists.some((list) => records(list).length < list.length) ? "Only the start is shown: result.json has it all." : "";

function jobsWhere(shown, wanted) {
  return shown.flatMap((row) => records(row.result.jobs).filter(wanted).map((job) =>
    ({ label: row.result.jobs.length > 1 ? `${row.label}: ${job.name}` : row.label, job, result: row.result })));
}
