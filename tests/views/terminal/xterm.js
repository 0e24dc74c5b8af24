// One request a line: [rows, columns] starts a terminal, a hex string is output for it, and null asks what it
// shows. Each gets a line of JSON: what the terminal answered, or its lines (scrollback first) and cursor.
const { Terminal } = require("@xterm/headless");

let terminal;
let answers = "";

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

function serve(request) {
  if (request === null) {
    const buffer = terminal.buffer.active;
    const lines = Array.from({ length: buffer.length }, (_, row) => styled(buffer.getLine(row)));
    return { lines, cursor: [buffer.cursorX, buffer.cursorY], screen: buffer.type, modes: terminal.modes };
  }
  answers = "";
  if (Array.isArray(request)) {
    const [rows, cols] = request;
    terminal?.dispose();
    terminal = new Terminal({ rows, cols, scrollback: 5000, allowProposedApi: true, logLevel: "off" });
    terminal.onData((answer) => (answers += answer));
  } else {
    terminal._core.writeSync(Buffer.from(request, "hex")); // `write` waits for a timer each time
  }
  return answers;
}

require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => console.log(JSON.stringify(serve(JSON.parse(line)))));
