// One cursor and one filter, and the controls that move them.

const data = JSON.parse(byId("data").textContent);
const steps = data.steps.map(([moment, line, wait]) => {
  const [verb, subject, outcome, detail, mark, search] = data.lines[line];
  const [day, time] = moment.split("|");
  return { day, time, wait, verb, subject, outcome, detail, mark, search, onFile: false };
});
const tests = data.tests.map(([index, failed, narrowed]) => ({ index, failed, narrowed }));
let hottest = 2;
for (const file of data.files) {
  for (const index of file.steps) steps[index].onFile = true;
  file.touches = file.steps.filter((index) => steps[index].mark !== "error");
  file.heat = heatOf(file, steps);
  for (const cell of file.heat.values()) hottest = Math.max(hottest, cell.edit);
}

const isFailure = (step) => step.mark === "failed" || step.mark === "error";
const isLoop = (step) => step.mark === "loop";
const KINDS = {
  all: () => true,
  files: (step) => step.onFile || step.mark === "edit",
  edits: (step) => step.mark === "edit",
  checks: (step) => ["passed", "failed", "unknown"].includes(step.mark),
  failures: (step) => isFailure(step) || isLoop(step),
};
const [scrubber, filter, speed] = ["scrubber", "filter", "speed"].map(byId);
const state = { cursor: steps.length - 1, shown: [], kind: "all", timer: null, xOf: null };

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
    const count = `×${countBelow(file.touches, state.cursor + 1)}`;
    if (row.lastChild.textContent !== count) row.lastChild.textContent = count;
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
  fileList.draw();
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

// To the next such step, going round at the ends.
function jump(wanted, direction) {
  const found = state.shown.filter((index) => wanted(steps[index]));
  const nearest = direction > 0 ? countBelow(found, state.cursor + 1) : countBelow(found, state.cursor) - 1;
  seek(found.at(nearest % found.length));
}

function applyFilter(kind = state.kind) {
  const wanted = filter.value.trim().toLowerCase();
  state.kind = kind;
  state.shown = [...steps.keys()].filter((index) => KINDS[kind](steps[index]) && steps[index].search.includes(wanted));
  for (const button of byId("kinds").children) button.setAttribute("aria-pressed", button.dataset.kind === kind);
  const some = state.shown.length < steps.length ? `${grouped(state.shown.length)} of ` : "";
  byId("step-count").textContent = some + grouped(steps.length);
  byId("next-failure").disabled = !state.shown.some((index) => isFailure(steps[index]));
  byId("next-loop").disabled = !state.shown.some((index) => isLoop(steps[index]));
  stepList.show(state.shown);
  fileList.show(data.files.filter((file) => file.search.includes(wanted)));
  fileList.selected = 0;
  show(state.cursor);
}

function setFilter(text, kind) {
  filter.value = text;
  applyFilter(kind);
}

function chooseFile(position) {
  const file = fileList.items[position];
  if (file) setFilter(filter.value === file.path ? "" : file.path);
}

function layOut() {
  state.xOf = drawChart(byId("chart"), steps, tests);
  scrubber.style.left = `${AXIS.left}px`;
  scrubber.style.width = `calc(100% - ${AXIS.left + AXIS.right}px)`;
  applyFilter();
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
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
  Escape: () => setFilter("", "all"),
};
const KEYS_WITHIN = {
  steps: { ArrowUp: back, ArrowDown: forward, Home: () => seek(state.shown[0]), End: () => seek(state.shown.at(-1)) },
  files: {
    ArrowUp: () => moveAmongFiles(-1),
    ArrowDown: () => moveAmongFiles(1),
    Enter: () => chooseFile(fileList.selected),
  },
  filter: { Enter: () => byId("steps").focus(), Escape: () => (setFilter(""), byId("steps").focus()) },
};

function onKey(event) {
  const { target, key } = event;
  const ownKey = target === filter || target === speed || (key === " " && target.matches("button"));
  const action = KEYS_WITHIN[target.id]?.[key] ?? (ownKey ? null : KEYS[key]);
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

// On a phone a slider follows only a touch on its thumb.
function onTouch(event) {
  const { left, width } = scrubber.getBoundingClientRect();
  if (event.pointerType === "touch") seek(Math.round(clamp((event.clientX - left) / width, 0, 1) * scrubber.max));
}

function start() {
  document.documentElement.classList.add("live");
  scrubber.max = steps.length - 1;
  const clicks = { play: togglePlay, back, forward, theme: switchTheme, "next-failure": KEYS.n, "next-loop": KEYS.l };
  for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
  for (const button of byId("kinds").children) button.addEventListener("click", () => applyFilter(button.dataset.kind));
  for (const link of document.querySelectorAll("[data-step]")) {
    link.addEventListener("click", () => {
      setFilter("", "all");
      seek(Number(link.dataset.step));
      byId("timeline").scrollIntoView({ block: "nearest" });
    });
  }
  scrubber.addEventListener("input", () => seek(Number(scrubber.value)));
  for (const type of ["pointermove", "pointerup"]) scrubber.addEventListener(type, onTouch);
  filter.addEventListener("input", () => applyFilter());
  document.addEventListener("keydown", onKey);
  let width = innerWidth; // a phone changes its height whenever it scrolls
  addEventListener("resize", () => width !== innerWidth && ((width = innerWidth), layOut()));
  layOut();
}

if (steps.length) start();
