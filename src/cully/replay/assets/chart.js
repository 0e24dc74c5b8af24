// The scrubber's marks and the plot of failing tests, on one axis. Steps are evenly spaced on it,
// so that a pause takes no room; the ticks give the clock.

const AXIS = { left: 60, right: 12 };
const cross = (x, y) => `M${x - 3.5} ${y - 3.5}l7 7m0 -7l-7 7`;
const dot = (x, y, radius = 4) => `M${x - radius} ${y}a${radius} ${radius} 0 1 0 0 -.01z`;
// Each has its own shape, so that colour is never the only sign. `room` is the least distance in pixels.
const MARKS = [
  { mark: "edit", lane: 0, room: 5, paint: "mark", path: (x, y) => `M${x - 1.5} ${y - 6}h3v12h-3z` },
  { mark: "passed", lane: 1, room: 10, paint: "mark", path: dot },
  { mark: "unknown", lane: 2, room: 10, paint: "hollow", path: (x, y) => `M${x} ${y - 5}l5 5l-5 5l-5 -5z` },
  { mark: "error", lane: 3, room: 10, paint: "stroke", path: cross },
  { mark: "failed", lane: 3, room: 10, paint: "stroke", path: cross },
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
    const places = spaced(found.get(mark), xOf, room).map((index) => ({ index, x: xOf(index), y: yOf(lane) }));
    const d = places.map(({ x, y }) => path(x, y));
    drawn.push(...places);
    if (d.length) nodes.push(shape("path", { class: `${paint} ${mark}`, "data-mark": mark, d: d.join("") }));
  }
  return { nodes, drawn, bottom: top + used.length * LANE_HEIGHT };
}

// Of runs that share a pixel or two, the worst stands for all. The last is always kept.
function thinned(runs, xOf) {
  const worst = new Map();
  for (const run of runs.slice(0, -1)) {
    const column = Math.floor(xOf(run.index) / 3);
    if (!(worst.get(column)?.failed > run.failed)) worst.set(column, run);
  }
  return [...worst.values(), ...runs.slice(-1)];
}

// A narrowed run says nothing of the other tests, so it is a hollow point off the line.
function testPlot(tests, xOf, top, height, right) {
  const peak = tests.reduce((worst, run) => (run.failed > worst.failed ? run : worst));
  const base = top + height;
  const yOf = (failed) => base - (failed / Math.max(peak.failed, 1)) * (height - 20);
  const whole = thinned(tests.filter((run) => !run.narrowed), xOf);
  const plot = shape("g", { id: "plot" }, shape("title", {}, "A hollow point is a run of only some tests."));
  plot.append(
    shape("text", { x: 0, y: base - height / 2 }, "Failing"),
    shape("text", { x: 0, y: base - height / 2 + 13 }, "tests"),
    shape("path", { class: "rule", d: `M${AXIS.left} ${base}H${right}` }),
  );
  if (whole.length) {
    const turns = whole.map((run) => `H${xOf(run.index)}V${yOf(run.failed)}`).join("");
    const line = `M${xOf(whole[0].index)} ${base}${turns}`;
    plot.append(
      shape("path", { class: "area bad", d: `${line}V${base}z` }),
      shape("path", { class: "stroke bad", d: line }),
    );
  }
  // From the end, so that the last count is always among those that fit.
  const fitting = (runs, room) => spaced([...runs].reverse(), (run) => -xOf(run.index), room);
  const crowded = tests.length > (right - AXIS.left) / 16;
  const notable = crowded ? [peak, tests.at(-1)] : tests;
  for (const run of fitting(crowded ? tests.filter((run) => run.narrowed || notable.includes(run)) : tests, 6)) {
    const paint = `${run.narrowed ? "hollow" : "mark"} ${run.failed ? "bad" : "good"}`;
    plot.append(shape("path", { class: paint, d: dot(xOf(run.index), yOf(run.failed), 3.5) }));
  }
  const labelWidth = 8 * String(peak.failed).length;
  for (const run of fitting(notable, labelWidth + 8)) {
    const x = Math.min(xOf(run.index) + 4, right - labelWidth - 8);
    plot.append(shape("text", { class: "value", x, y: yOf(run.failed) - 6 }, run.failed));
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
  const counts = tests.slice(-12).map((run) => run.failed);
  const plotted = counts.length ? `Failing tests in the last runs: ${counts.join(", ")}.` : "No runner gave counts.";
  chart.setAttribute("aria-label", `Edits, checks, failures and loops over the session. ${plotted}`);
  return { xOf, width, marks: drawn };
}
