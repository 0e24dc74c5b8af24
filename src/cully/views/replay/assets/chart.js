// The scrubber's marks and the plot of failing tests, on one axis. Steps are evenly spaced on it,
// so that a pause takes no room; the ticks give the clock.

const AXIS = { left: 60, right: 12 };
const cross = (x, y) => `M${x - 3.5} ${y - 3.5}l7 7m0 -7l-7 7`;
const dot = (x, y, radius = 4) => `M${x - radius} ${y}a${radius} ${radius} 0 1 0 0 -.01z`;
// Each has its own shape, so that colour is never the only sign. `room` is the least distance in pixels.
// Where two kinds share a lane, the first has the room.
const MARKS = [
  { mark: "edit", lane: 0, room: 5, paint: "mark", path: (x, y) => `M${x - 1.5} ${y - 6}h3v12h-3z` },
  { mark: "passed", lane: 1, room: 10, paint: "mark", path: dot },
  { mark: "unknown", lane: 2, room: 10, paint: "hollow", path: (x, y) => `M${x} ${y - 5}l5 5l-5 5l-5 -5z` },
  { mark: "failed", lane: 3, room: 10, paint: "stroke", path: cross },
  { mark: "error", lane: 3, room: 10, paint: "stroke", path: cross },
  { mark: "loop", lane: 4, room: 14, paint: "mark", path: (x, y) => `M${x} ${y - 6}l6.5 12h-13z` },
];
const LANES = ["Edits", "Passed", "Unknown", "Failed", "Loops"];
const LANE_HEIGHT = 20;

function spaced(indexes, xOf, room) {
  let last = -Infinity;
  return indexes.filter((index) => xOf(index) - last >= room && ((last = xOf(index)), true));
}

function lanes(steps, xOf, top, right) {
  const found = new Map(MARKS.map(({ mark }) => [mark, []]));
  steps.forEach((step, index) => found.get(step.mark)?.push(index));
  const used = LANES.map((_, lane) => lane).filter(
    (lane) => lane < 2 || MARKS.some((kind) => kind.lane === lane && found.get(kind.mark).length),
  );
  const yOf = (lane) => top + (used.indexOf(lane) + 0.5) * LANE_HEIGHT;
  const nodes = used.flatMap((lane) => [
    shape("text", { x: 0, y: yOf(lane) + 4 }, LANES[lane]),
    shape("path", { class: "rule", d: `M${AXIS.left} ${yOf(lane)}H${right}` }),
  ]);
  const drawn = [];
  for (const { mark, lane, room, paint, path } of MARKS) {
    const taken = drawn.filter(({ y }) => y === yOf(lane));
    const free = found.get(mark).filter((index) => taken.every(({ x }) => Math.abs(x - xOf(index)) >= room));
    const places = spaced(free, xOf, room).map((index) => ({ index, x: xOf(index), y: yOf(lane) }));
    const d = places.map(({ x, y }) => path(x, y));
    drawn.push(...places);
    if (d.length) nodes.push(shape("path", { class: `${paint} ${mark}`, "data-mark": mark, d: d.join("") }));
  }
  return { nodes, drawn, bottom: top + used.length * LANE_HEIGHT };
}

// The runs of all the tests, in stretches that end where a failure had no count.
// Of runs that share a pixel or two, the worst stands for all. The last is always kept.
function stretches(tests, xOf) {
  const found = [];
  let open = null;
  for (const run of tests.filter((run) => !run.narrowed)) {
    if (run.failed !== null && !open) found.push((open = { worst: new Map() }));
    if (open) open.end = run;
    const column = Math.floor(xOf(run.index) / 3);
    if (run.failed === null) open = null;
    else if (!(open.worst.get(column)?.failed > run.failed)) open.worst.set(column, run);
  }
  return found.map(({ worst, end }) => ({ runs: [...worst.values()], end }));
}

// Those that cover no earlier one.
function apart(points, across, down) {
  const kept = [];
  for (const point of points) {
    if (kept.every(({ x, y }) => Math.abs(x - point.x) >= across || Math.abs(y - point.y) >= down)) kept.push(point);
  }
  return kept;
}

// A narrowed run says nothing of the other tests, so it is a hollow point off the line.
function testPlot(tests, xOf, top, height, right) {
  const peak = tests.reduce((worst, run) => (run.failed > worst.failed ? run : worst));
  const base = top + height;
  const yOf = (failed) => base - (failed / peak.failed) * (height - 20);
  const plot = shape("g", { id: "plot" });
  plot.append(
    shape("text", { x: 0, y: base - height / 2 }, "Failing"),
    shape("text", { x: 0, y: base - height / 2 + 13 }, "tests"),
    shape("path", { class: "rule", d: `M${AXIS.left} ${base}H${right}` }),
  );
  for (const { runs, end } of stretches(tests, xOf)) {
    const turns = [...runs, end].map((run) => `H${xOf(run.index)}${run.failed === null ? "" : `V${yOf(run.failed)}`}`);
    const line = `M${xOf(runs[0].index)} ${base}${turns.join("")}`;
    plot.append(
      shape("path", { class: "area bad", d: `${line}V${base}z` }),
      shape("path", { class: "stroke bad", d: line }),
    );
  }
  // Where there is no room for all, the last and the worst come first.
  const crowded = tests.length > (right - AXIS.left) / 16;
  const notable = [tests.at(-1), peak];
  const placed = (wanted) =>
    [...notable, ...tests.filter(wanted).reverse()].map((run) => ({ ...run, x: xOf(run.index), y: yOf(run.failed ?? peak.failed / 2) }));
  for (const { x, y, failed, narrowed } of apart(placed((run) => run.narrowed || !crowded), 6, 6)) {
    const paint = `${narrowed ? "hollow" : "mark"} ${failed ? "bad" : "good"}`;
    if (failed !== null) plot.append(shape("path", { class: paint, d: dot(x, y, 3.5) }));
  }
  const labelWidth = 8 * String(peak.failed).length;
  const labels = placed((run) => run.failed === null || !crowded).map((run) => ({ ...run, x: Math.min(run.x + 4, right - labelWidth - 8) }));
  for (const { x, y, failed } of apart(labels, labelWidth + 8, 14).sort((one, other) => other.index - one.index)) {
    plot.append(shape("text", { class: "value", x, y: y - 6 }, failed ?? "?"));
  }
  return plot;
}

function ticks(steps, xOf, width, y) {
  const count = clamp(Math.floor(width / 150), 1, Math.max(steps.length - 1, 1));
  const minute = (step) => step.time.slice(0, -3);
  const label = (step) => (minute(steps[0]) === minute(steps.at(-1)) ? step.time : minute(step));
  const dated = (step) => (steps[0].day === steps.at(-1).day ? label(step) : `${step.day} ${minute(step)}`);
  return Array.from({ length: count + 1 }, (_, tick) => {
    const index = Math.round((tick * (steps.length - 1)) / count);
    const anchor = tick === 0 ? "start" : tick === count ? "end" : "middle";
    return shape("text", { x: xOf(index), y, "text-anchor": anchor }, dated(steps[index]));
  });
}

// Returns the function from a step to its place on the axis, the width, and where the marks are.
function drawChart(chart, steps, tests) {
  const width = chart.parentElement.clientWidth;
  const right = width - AXIS.right;
  const xOf = (index) => +(AXIS.left + (index * (right - AXIS.left)) / Math.max(steps.length - 1, 1)).toFixed(1);
  const plotHeight = tests.length ? 88 : 0;
  const { nodes, drawn, bottom } = lanes(steps, xOf, plotHeight + 12, right);
  if (tests.length) nodes.push(testPlot(tests, xOf, 4, plotHeight, right));
  chart.replaceChildren(...nodes, ...ticks(steps, xOf, width, bottom + 15));
  chart.setAttribute("height", bottom + 20);
  const counts = tests.slice(-12).map((run) => run.failed ?? "unknown");
  const plotted = counts.length ? `Failing tests in the last runs: ${counts.join(", ")}.` : "No runner counted a failing test.";
  chart.setAttribute("aria-label", `Edits, checks, failures and loops over the session. ${plotted}`);
  return { xOf, width, marks: drawn };
}
