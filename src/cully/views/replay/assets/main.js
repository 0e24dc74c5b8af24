// One cursor and one filter, and the controls that move them.

const FINGER = 20; // pixels
const data = JSON.parse(byId("data").textContent);
const steps = data.steps.map(([moment, line, wait]) => {
  const [verb, subject, outcome, detail, mark, search, commands, failure] = data.lines[line];
  const [day, time] = moment.split("|");
  return { day, time, wait, verb, subject, outcome, detail, mark, search, commands, failure, file: null };
});
const tests = data.tests.map(([index, failed, narrowed]) => ({ index, failed, narrowed }));
let hottest = 2;
for (const file of data.files) {
  for (const index of file.steps) steps[index].file = file;
  file.touches = file.steps.filter((index) => steps[index].mark !== "error");
  file.heat = heatOf(file, steps);
  for (const cell of file.heat.values()) hottest = Math.max(hottest, cell.edit);
}

const commandCounts = new Map();
for (const name of steps.flatMap((step) => step.commands)) commandCounts.set(name, (commandCounts.get(name) ?? 0) + 1);

const isFailure = (step) => step.failure;
const isLoop = (step) => step.mark === "loop";
const KINDS = {
  all: () => true,
  files: (step) => step.file || step.mark === "edit",
  edits: (step) => step.mark === "edit",
  checks: (step) => ["passed", "failed", "unknown"].includes(step.mark),
  failures: (step) => isFailure(step) || isLoop(step),
};
const [scrubber, filter, command, speed] = ["scrubber", "filter", "command", "speed"].map(byId);
const state = { cursor: steps.length - 1, shown: [], sought: [], kind: "all", file: null, timer: null, xOf: null, width: 0, marks: [], press: null, snappedAt: -Infinity };

const stepList = new RowList(byId("steps"), {
  make: (index) => stepRow(steps[index]),
  paint(row, index) {
    row.classList.toggle("current", index === state.cursor);
    row.classList.toggle("later", index > state.cursor);
  },
  choose: (position) => seek(state.shown[position]),
});
const fileList = new RowList(byId("files"), {
  make: (file) => fileRow(file, hottest),
  paint(row, file) {
    const reached = countBelow(file.steps, state.cursor + 1);
    row.classList.toggle("current", file.steps[reached - 1] === state.cursor);
    row.classList.toggle("later", !reached);
    row.classList.toggle("chosen", file === state.file);
    const count = `×${countBelow(file.touches, state.cursor + 1)}`;
    if (row.lastChild.textContent !== count) row.lastChild.textContent = count;
    const edits = countBelow(file.edits, state.cursor + 1);
    const edited = file.edits.length ? `${grouped(edits)} edit${edits === 1 ? "" : "s"}` : "";
    if (row.querySelector(".edits").textContent !== edited) row.querySelector(".edits").textContent = edited;
    row.querySelector(".unplayed").setAttribute("x", Math.floor((state.cursor * HEAT_CELLS) / steps.length) + 1);
  },
  choose: chooseFile,
});

function show(index) {
  const step = steps[(state.cursor = index)];
  const place = `Step ${grouped(index + 1)} of ${grouped(steps.length)}`;
  scrubber.value = index;
  scrubber.setAttribute("aria-valuetext", `${place}: ${step.verb} ${step.subject} ${step.outcome}`);
  byId("ahead").style.left = `${state.xOf(index) - 1}px`;
  byId("now").className = step.mark;
  byId("now").replaceChildren(element("b", "", place), ...stepParts(step));
  stepList.select(Math.max(countBelow(state.shown, index + 1) - 1, 0));
  const position = state.file ? -1 : fileList.items.indexOf(step.file);
  if (position < 0) fileList.draw();
  else fileList.reveal(position);
}

function setTimer(timer) {
  clearInterval(state.timer);
  state.timer = timer;
  byId("play").textContent = timer ? "Pause" : "Play";
}

function seek(index) {
  setTimer(null);
  if (index !== undefined) show(index);
}

const following = (index) => state.shown[countBelow(state.shown, index + 1)];
const preceding = (index) => state.shown[countBelow(state.shown, index) - 1];

function togglePlay() {
  if (state.timer || !state.shown.length) return seek();
  if (following(state.cursor) === undefined) show(state.shown[0]);
  let [saved, before] = [0, performance.now()];
  const tick = () => {
    saved += (performance.now() - before) * speed.value;
    before = performance.now();
    let index = state.cursor;
    for (let next; (next = following(index)) !== undefined && saved >= steps[next].wait; index = next) {
      saved -= steps[next].wait;
    }
    if (index !== state.cursor) show(index);
    if (following(index) === undefined) seek();
  };
  setTimer(setInterval(tick, 30));
}

// To the next such step, going round at the ends. A kind or a file that hides them all gives way, but typed text stays.
function jump(wanted, direction) {
  const holdsOne = (indexes) => indexes.some((index) => wanted(steps[index]));
  if (holdsOne(state.sought) && !holdsOne(state.shown)) {
    state.file = null;
    applyFilter("all");
  }
  const found = state.shown.filter((index) => wanted(steps[index]));
  const nearest = direction > 0 ? countBelow(found, state.cursor + 1) : countBelow(found, state.cursor) - 1;
  seek(found.at(nearest % found.length));
}

// A word of one of the session's commands matches only whole, as in search.py.
function matcher(wanted) {
  if (![...commandCounts.keys()].some((name) => ` ${name.toLowerCase()} `.includes(` ${wanted} `))) {
    return (text) => text.includes(wanted);
  }
  const word = new RegExp(`(?<![a-z0-9])${wanted.replace(/\W/g, "\\$&")}(?![a-z0-9])`);
  return (text) => word.test(text);
}

// The heatmap lists the files of the steps that pass the text and the kind. The chosen file narrows only the steps.
function applyFilter(kind = state.kind) {
  const matches = matcher(filter.value.trim().toLowerCase());
  const named = [...steps.keys()].filter(
    (index) => matches(steps[index].search) && (!command.value || steps[index].commands.includes(command.value)),
  );
  const passing = named.filter((index) => KINDS[kind](steps[index]));
  const touched = new Set(passing.map((index) => steps[index].file));
  const selected = fileList.items[fileList.selected];
  state.kind = kind;
  state.sought = named;
  state.shown = state.file ? passing.filter((index) => steps[index].file === state.file) : passing;
  byId("next-failure").disabled = !state.sought.some((index) => isFailure(steps[index]));
  byId("next-loop").disabled = !state.sought.some((index) => isLoop(steps[index]));
  for (const button of byId("kinds").children) button.setAttribute("aria-pressed", button.dataset.kind === kind);
  const some = state.shown.length < steps.length ? `${grouped(state.shown.length)} of ` : "";
  byId("step-count").textContent = some + grouped(steps.length);
  byId("chosen").hidden = !state.file;
  byId("chosen").replaceChildren(pathLabel(state.file?.name ?? ""));
  if (data.files.length) byId("files").dataset.empty = "No file has such a step.";
  stepList.show(state.shown);
  fileList.show(data.files.filter((file) => touched.has(file)));
  fileList.selected = Math.max(fileList.items.indexOf(state.file ?? selected), 0);
  show(state.cursor);
}

function clearFilter() {
  filter.value = command.value = "";
  state.file = null;
  applyFilter("all");
}

function choose(file) {
  state.file = file;
  applyFilter();
}

function chooseFile(position) {
  const file = fileList.items[position];
  if (file) choose(file === state.file ? null : file);
}

function layOut() {
  Object.assign(state, drawChart(byId("chart"), steps, tests));
  scrubber.style.left = `${AXIS.left}px`;
  scrubber.style.width = `calc(100% - ${AXIS.left + AXIS.right}px)`;
  applyFilter();
}

const changeSpeed = (notches) => (speed.selectedIndex = clamp(speed.selectedIndex + notches, 0, speed.length - 1));
const moveAmongFiles = (rows) => fileList.select(clamp(fileList.selected + rows, 0, fileList.items.length - 1));
const back = () => seek(preceding(state.cursor));
const forward = () => seek(following(state.cursor));
const KEYS = {
  " ": togglePlay,
  ArrowLeft: back,
  ArrowRight: forward,
  "+": () => changeSpeed(1),
  "-": () => changeSpeed(-1),
  n: () => jump(isFailure, 1),
  N: () => jump(isFailure, -1),
  l: () => jump(isLoop, 1),
  L: () => jump(isLoop, -1),
  f: () => applyFilter(state.kind === "files" ? "all" : "files"),
  "/": () => filter.focus(),
  Escape: clearFilter,
};
const KEYS_WITHIN = {
  steps: { ArrowUp: back, ArrowDown: forward, Home: () => seek(state.shown[0]), End: () => seek(state.shown.at(-1)) },
  files: {
    ArrowUp: () => moveAmongFiles(-1),
    ArrowDown: () => moveAmongFiles(1),
    Enter: () => chooseFile(fileList.selected),
  },
  filter: { Enter: () => byId("steps").focus(), Escape: () => ((filter.value = ""), applyFilter(), byId("steps").focus()) },
};

function onKey(event) {
  const { target, key } = event;
  state.snappedAt = -Infinity;
  const ownKey = target === filter || (target.matches("select") && key.startsWith("Arrow")) || (key === " " && target.matches("button"));
  const action = KEYS_WITHIN[target.id]?.[key] ?? (ownKey ? null : KEYS[key]);
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

const stepAt = (event) => {
  const { left, width } = scrubber.getBoundingClientRect();
  return Math.round(clamp((event.clientX - left) / width, 0, 1) * scrubber.max);
};

// A finger reaches the nearest mark around it. A mouse reaches one in its own lane, or a failure in any.
function markBeside(event) {
  const { left, top } = byId("chart").getBoundingClientRect();
  const marks = state.marks.map(({ index, x, y }) => {
    const [across, down] = [Math.abs(event.clientX - left - x), Math.abs(event.clientY - top - y)];
    return { index, across, down, away: Math.hypot(across, down) };
  });
  const near = marks.filter(({ index, across, down, away }) => {
    if (event.pointerType === "touch") return away <= FINGER;
    return down <= LANE_HEIGHT / 2 ? across <= 12 : across <= 4 && KINDS.failures(steps[index]);
  });
  return near.sort((one, other) => one.away - other.away)[0]?.index;
}

// On a phone a slider follows only a touch on its thumb, so a finger is followed here.
function onMove(event) {
  const { press } = state;
  if (!press) return;
  press.dragged ||= Math.abs(event.clientX - press.x) > (event.pointerType === "touch" ? FINGER / 2 : 3);
  if (press.dragged && event.pointerType === "touch") seek(stepAt(event));
}

function onLift(event) {
  if (state.press && !state.press.dragged) {
    seek(markBeside(event) ?? (event.clientX < scrubber.getBoundingClientRect().left - FINGER ? undefined : stepAt(event)));
    state.snappedAt = event.timeStamp;
  }
  state.press = null;
}

// The slider hears of a tap after it is over, and would move off the mark.
function onSlide(event) {
  if (event.timeStamp - state.snappedAt < 500) scrubber.value = state.cursor;
  else seek(Number(scrubber.value));
}

function start() {
  document.documentElement.classList.add("live");
  scrubber.max = steps.length - 1;
  const clicks = { play: togglePlay, back, forward, "next-failure": KEYS.n, "next-loop": KEYS.l };
  for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
  for (const button of byId("kinds").children) button.addEventListener("click", () => applyFilter(button.dataset.kind));
  for (const link of document.querySelectorAll("[data-step]")) {
    link.addEventListener("click", () => {
      clearFilter();
      if (link.dataset.file) choose(data.files[link.dataset.file]);
      seek(Number(link.dataset.step));
      byId(link.dataset.file ? "steps" : "timeline").scrollIntoView({ block: "nearest" });
    });
  }
  const track = byId("track");
  scrubber.addEventListener("input", onSlide);
  track.addEventListener("pointerdown", (event) => Object.assign(state, { press: { x: event.clientX }, snappedAt: -Infinity }));
  track.addEventListener("pointermove", onMove);
  track.addEventListener("pointerup", onLift);
  // A clicked button would keep the focus, and take Space for itself.
  document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
  byId("chosen").addEventListener("click", () => choose(null));
  for (const name of [...commandCounts.keys()].sort()) command.add(new Option(`${name} (${grouped(commandCounts.get(name))})`, name));
  command.hidden = !commandCounts.size;
  command.addEventListener("change", () => ((state.file = null), applyFilter("all")));
  byId("plot-key").hidden = !tests.length;
  filter.addEventListener("input", () => applyFilter());
  document.addEventListener("keydown", onKey);
  layOut();
  // The track also narrows when a scrollbar appears, which is no resize of the window.
  new ResizeObserver(() => track.clientWidth !== state.width && layOut()).observe(track);
}

if (steps.length) start();
