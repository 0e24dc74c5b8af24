// Reads [[rows, output as hex], ...] and prints each terminal's lines (scrollback first) and cursor.
const { Terminal } = require("@xterm/headless");

function styled(line) {
  let text = "";
  let style = "-1,-1,0,0,0,0,0";
  for (let column = 0; column < line.length; column++) {
    const cell = line.getCell(column);
    const flags = [cell.isBold(), cell.isDim(), cell.isItalic(), cell.isUnderline(), cell.isInverse()];
    const next = [cell.getFgColor(), cell.getBgColor(), ...flags.map((flag) => +!!flag)].join();
    text += (next === style ? "" : `<${next}>`) + (cell.getChars() || " ");
    style = next;
  }
  return text.trimEnd();
}

async function show([rows, output]) {
  const terminal = new Terminal({ rows, cols: 100, scrollback: 5000, allowProposedApi: true, logLevel: "off" });
  await new Promise((done) => terminal.write(Buffer.from(output, "hex"), done));
  const buffer = terminal.buffer.active;
  const lines = Array.from({ length: buffer.length }, (_, row) => styled(buffer.getLine(row)));
  return { lines, cursor: [buffer.cursorX, buffer.cursorY], screen: buffer.type, modes: terminal.modes };
}

Promise.all(JSON.parse(require("fs").readFileSync(0, "utf8")).map(show)).then((shown) =>
  console.log(JSON.stringify(shown)),
);
