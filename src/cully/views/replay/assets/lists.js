// The steps and the heatmap. A long list holds only the rows in view, so any journal scrolls alike.

const ALL_ROWS_UP_TO = 200; // so that the browser's own search finds them
const HEAT_CELLS = 24;

class RowList {
  // `make` builds an item's row, `paint` brings it up to date, and `choose` answers a click.
  constructor(box, { make, paint, choose }) {
    Object.assign(this, { box, make, paint, items: [], rows: new Map(), sheet: element("div", "") });
    box.append(this.sheet);
    box.addEventListener("scroll", () => this.draw());
    box.addEventListener("click", (event) => {
      const row = event.target.closest(".row");
      if (row) choose(Number(row.getAttribute("aria-posinset")) - 1);
    });
  }

  show(items) {
    this.items = items;
    this.rowHeight = parseFloat(getComputedStyle(this.box).getPropertyValue("--row"));
    // A row whose text wraps is higher, which is found out when it is first drawn.
    this.heights = items.map(() => this.rowHeight);
    this.rows.clear();
    this.sheet.replaceChildren();
    this.box.classList.toggle("empty", !items.length);
    this.place();
  }

  place() {
    this.tops = [0];
    for (const height of this.heights) this.tops.push(this.tops.at(-1) + height);
    this.sheet.style.height = `${this.tops.at(-1)}px`;
    for (const [position, row] of this.rows) row.style.top = `${this.tops[position]}px`;
  }

  select(position) {
    this.selected = position;
    this.reveal(position);
  }

  reveal(position) {
    const { box, rowHeight } = this;
    do {
      const [top = 0, bottom = 0] = this.tops.slice(position, position + 2);
      box.scrollTop = clamp(box.scrollTop, bottom + 2 * rowHeight - box.clientHeight, top - 2 * rowHeight);
    } while (this.draw());
  }

  // Returns whether rows have moved.
  draw() {
    const { box, items, rows, rowHeight } = this;
    const whole = items.length <= ALL_ROWS_UP_TO;
    const topmost = countBelow(this.tops, box.scrollTop);
    const first = whole ? 0 : Math.max(topmost - 4, 0);
    const end = whole ? items.length : Math.min(first + Math.ceil(box.clientHeight / rowHeight) + 8, items.length);
    for (const [position, row] of rows) {
      if (position < first || position >= end) rows.delete(position) && row.remove();
    }
    const added = [];
    for (let position = end - 1; position >= first; position--) {
      if (!rows.has(position)) added.push(this.add(position));
      rows.get(position).setAttribute("aria-selected", position === this.selected);
      this.paint(rows.get(position), items[position]);
    }
    box.setAttribute("aria-activedescendant", rows.get(this.selected)?.id ?? "");
    const resized = added.filter((position) => rows.get(position).offsetHeight !== this.heights[position]);
    if (!resized.length) return false;
    const before = this.tops[topmost];
    for (const position of resized) this.heights[position] = rows.get(position).offsetHeight;
    this.place();
    if (this.tops[topmost] > before) box.scrollTop += this.tops[topmost] - before;
    return true;
  }

  add(position) {
    const row = this.make(this.items[position]);
    row.id = `${this.box.id}-${position}`;
    row.setAttribute("role", "option");
    row.setAttribute("aria-posinset", position + 1);
    row.setAttribute("aria-setsize", this.items.length);
    row.style.top = `${this.tops[position]}px`;
    this.sheet.insertBefore(row, this.rows.get(position + 1) ?? null);
    this.rows.set(position, row);
    return position;
  }
}

const pathLabel = (text) => element("span", "subject path", element("bdi", "", text));

function stepParts(step, cutAtStart) {
  const parts = [element("span", "time", step.time), element("span", "verb", step.verb)];
  parts.push(cutAtStart ? pathLabel(step.subject) : element("span", "subject", step.subject));
  if (step.outcome) parts.push(element("span", "outcome", step.outcome));
  if (step.detail) parts.push(element("span", "detail", step.detail));
  return parts;
}

function stepRow(step) {
  const row = element("div", `row ${step.mark}`, ...stepParts(step, step.file));
  row.title = [step.subject, step.detail].filter(Boolean).join(" · ");
  return row;
}

// By slice of the session: how many calls of each mark a file had.
function heatOf(file, steps) {
  const cells = new Map();
  for (const index of file.steps) {
    const slice = Math.floor((index * HEAT_CELLS) / steps.length);
    if (!cells.has(slice)) cells.set(slice, { edit: 0, read: 0, error: 0 });
    cells.get(slice)[steps[index].mark] += 1;
  }
  return cells;
}

// More edits make a cell both taller and stronger.
function heatStrip(cells, hottest) {
  const strip = shape("svg", { class: "heat", viewBox: `0 0 ${HEAT_CELLS} 18`, preserveAspectRatio: "none" });
  for (const [slice, { edit, read }] of cells) {
    const heat = Math.sqrt(edit / hottest);
    const height = edit ? 6 + 12 * heat : 3;
    const look = edit ? { opacity: 0.35 + 0.65 * heat } : { class: read ? "read" : "error" };
    const inset = edit ? 0.06 : 0.28;
    strip.append(shape("rect", { x: slice + inset, y: 9 - height / 2, width: 1 - 2 * inset, height, ...look }));
  }
  strip.append(shape("rect", { class: "unplayed", width: HEAT_CELLS, height: 18 }));
  strip.setAttribute("aria-hidden", true);
  return strip;
}

function fileRow(file, hottest) {
  const row = element("div", "row", element("span", "verb", file.fate), pathLabel(file.name));
  if (file.hotspot) row.append(element("span", "tag plain hotspot", "hotspot"));
  if (file.unchecked) row.append(element("span", "tag caution", "unchecked"));
  row.append(element("span", "edits"), heatStrip(file.heat, hottest), element("span", "count"));
  row.title = [file.name, file.remarks, file.unchecked && "unchecked"].filter(Boolean).join(" · ");
  return row;
}
