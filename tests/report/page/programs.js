// Runs the built programs whose output the tests read. WARPLINE_BUILD is the build folder.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const build = process.env.WARPLINE_BUILD ?? join(root, "build");
export const recorded = join(root, "examples/recorded");

const outputs = new Map();
function output(program, ...args) {
  const key = [program, ...args].join(" ");
  const options = { cwd: recorded, maxBuffer: 1 << 28, encoding: "utf8" };
  if (!outputs.has(key)) outputs.set(key, execFileSync(join(build, program), args, options));
  return outputs.get(key);
}

export const warpline = (...args) => output("bin/warpline", ...args);
export const madeUp = (...args) => output("tests/bin/report_write_page", ...args);
