import fs from "node:fs";
import tty from "node:tty";

let previous = 0;
let count = 0;

// Leaves one event in aan's spool, whole or not at all. It never throws, prints or creates a folder.
function forward(facts) {
  const now = Date.now() * 1000;
  const micros = (previous = now <= previous && previous < now + 1000 ? previous + 1 : now); // keeps the order
  const name = `${String(micros).padStart(17, "0")}000-${process.pid}.json`;
  const draft = `${AAN.spool}/drafts/${name}`;
  const texts = (pairs) =>
    Object.fromEntries(pairs.filter(([, value]) => value).map(([key, value]) => [key, `${value}`.slice(0, 4096)]));
  try {
    const env = texts(AAN.variables.map((key) => [key, process.env[key]]));
    const event = { source: AAN.source, at: micros / 1e6, pid: process.pid, fields: texts(Object.entries(facts)), env };
    fs.writeFileSync(draft, JSON.stringify(event), { flag: "wx", mode: 0o600 });
    fs.renameSync(draft, `${AAN.spool}/ready/${name}`);
    if (count++ % 251 === 0) {
      for (const old of fs.readdirSync(`${AAN.spool}/ready`).sort().slice(0, -AAN.most)) {
        fs.unlinkSync(`${AAN.spool}/ready/${old}`);
      }
    }
  } catch {
    fs.unlink(draft, () => {});
  }
}

// An agent whose terminal closes shuts down as if the person had quit it.
const hadTerminal = tty.isatty(1);
const hungUp = () => hadTerminal && !tty.isatty(1);

// An agent shows an observer's exception to the person.
const quiet = (handler) => (...values) => {
  try {
    handler(...values);
  } catch {}
};
