// The scrubber's marks and the plot of failing tests, on one axis. Steps are evenly spaced on it,
// so that a pause takes no room; the ticks give the clock.

const AXIS = { left: 52, right: 12 };
const cross = (x, y) => `M${x - 3.5} ${y - 3.5}l7 7m0 -7l-7 7`;
const dot = (x, y, radius = 4) => `M${x - radius} ${y}a${radius} ${radius} 0 1 0 0 -.01z`;
// Each has its own shape, so that colour is never the only sign. `room` is the least distance in pixels.
const MARKS = [
  { mark: "read", lane: 0, room: 3, paint: "rule", path: (x, y) => `M${x} ${y - 3}v6` },
  { mark: "edit", lane: 0, room: 5, paint: "mark", path: (x, y) => `M${x - 1.5} ${y - 6}h3v12h-3z` },
  { mark: "passed", lane: 1, room: 10, paint: "mark", path: dot },
  { mark: "unknown", lane: 1, room: 10, paint: "hollow", path: (x, y) => `M${x} ${y - 5}l5 5l-5 5l-5 -5z` },
  { mark: "error", lane: 2, room: 10, paint: "stroke", path: cross },
  { mark: "failed", lane: 2, room: 10, paint: "stroke", path: cross },
  { mark: "loop", lane: 3, room: 14, paint: "mark", path: (x, y) => `M${x} ${y - 6}l6.5 12h-13z` },
];
const LANES = ["Edits", "Checks", "Failures", "Loops"];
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
  for (const { mark, lane, room, paint, path } of MARKS) {
    const d = spaced(found.get(mark), xOf, room).map((index) => path(xOf(index), yOf(lane)));
    if (d.length) nodes.push(shape("path", { class: `${paint} ${mark}`, "data-mark": mark, d: d.join("") }));
  }
  return { nodes, bottom: top + used.length * LANE_HEIGHT };
}

// A narrowed run says nothing of the other tests, so it is a hollow point off the line.
function testPlot(tests, xOf, top, height, right) {
  const most = tests.reduce((highest, run) => Math.max(highest, run.failed), 1);
  const base = top + height;
  const yOf = (failed) => base - (failed / most) * (height - 18);
  const whole = tests.filter((run) => !run.narrowed);
  const plot = shape("g", { id: "plot" });
  plot.append(
    shape("text", { x: 0, y: base - height / 2 }, "Failing"),
    shape("text", { x: 0, y: base - height / 2 + 13 }, "tests"),
    shape("path", { class: "rule", d: `M${AXIS.left} ${base}H${right}` }),
  );
  if (whole.length) {
    const turns = whole.map((run) => `H${xOf(run.index)}V${yOf(run.failed)}`).join("");
    const line = `M${xOf(whole[0].index)} ${yOf(whole[0].failed)}${turns}`;
    plot.append(
      shape("path", { class: "area bad", d: `${line}V${base}H${xOf(whole[0].index)}z` }),
      shape("path", { class: "stroke bad", d: line }),
    );
  }
  // From the end, so that the last count is always among those that fit.
  const fitting = (room) => spaced(tests.toReversed(), (run) => -xOf(run.index), room);
  for (const run of fitting(8)) {
    const paint = `${run.narrowed ? "hollow" : "mark"} ${run.failed ? "bad" : "good"}`;
    plot.append(shape("path", { class: paint, d: dot(xOf(run.index), yOf(run.failed), 3.5) }));
  }
  for (const run of fitting(tests.length > 60 ? 90 : 12 + 6 * String(most).length)) {
    plot.append(shape("text", { class: "value", x: xOf(run.index) + 4, y: yOf(run.failed) - 6 }, run.failed));
  }
  return plot;
}

function ticks(steps, xOf, width, y) {
  const count = clamp(Math.floor(width / 130), 1, Math.max(steps.length - 1, 1));
  const brief = steps[0].time.slice(0, 5) === steps.at(-1).time.slice(0, 5);
  return Array.from({ length: count + 1 }, (_, tick) => {
    const index = Math.round((tick * (steps.length - 1)) / count);
    const anchor = tick === 0 ? "start" : tick === count ? "end" : "middle";
    return shape("text", { x: xOf(index), y, "text-anchor": anchor }, steps[index].time.slice(0, brief ? 8 : 5));
  });
}

// Returns the function from a step to its place on the axis.
function drawChart(chart, steps, tests) {
  const width = chart.parentElement.clientWidth;
  const right = width - AXIS.right;
  const xOf = (index) => +(AXIS.left + (index * (right - AXIS.left)) / Math.max(steps.length - 1, 1)).toFixed(1);
  const plotHeight = tests.length ? 78 : 0;
  const { nodes, bottom } = lanes(steps, xOf, plotHeight + 12, right);
  if (tests.length) nodes.push(testPlot(tests, xOf, 4, plotHeight, right));
  chart.replaceChildren(...nodes, ...ticks(steps, xOf, width, bottom + 15));
  chart.setAttribute("height", bottom + 20);
  const counts = tests.slice(-12).map((run) => run.failed);
  const plotted = counts.length ? `Failing tests in the last runs: ${counts.join(", ")}.` : "No runner gave counts.";
  chart.setAttribute("aria-label", `Edits, checks, failures and loops over the session. ${plotted}`);
  return xOf;
}
