// Finds text in the names of kernels, in their findings and in the source.

import { linesOf, NO_FILE, placeName, placeText, sourceOf } from "./data.js";
import { el } from "./dom.js";
import { baseName, grouped } from "./format.js";
import { HELP, timeText } from "./metrics.js";
import { kernelTable } from "./overview.js";
import { go, kernelRoute } from "./route.js";
import { section, table } from "./table.js";

function marked(text, pattern) {
  const match = pattern.exec(text);
  if (!match) return text;
  const before = text.slice(0, match.index);
  return [
    before.length > 60 ? `…${before.slice(-40)}` : before,
    el("mark", {}, match[0]),
    text.slice(match.index + match[0].length),
  ];
}

// Lines that cost something come first, once for each kernel. Others open in the slowest kernel that
// uses their file.
function matchingLines(profile, pattern) {
  const hits = profile.files.map((_, file) => {
    const numbers = new Set();
    sourceOf(profile, file).forEach((text, index) => {
      if (pattern.test(text)) numbers.add(index + 1);
    });
    return { file, numbers, cold: new Set(numbers), name: baseName(profile.files[file].path) };
  });
  const rows = [];
  for (const kernel of profile.kernels) {
    for (const line of linesOf(kernel)) {
      const hit = hits[line.file];
      if (hit) hit.kernel ??= kernel;
      if (
        !hit?.numbers.has(line.line) &&
        !pattern.test(hit ? `${hit.name}:${line.line}` : line.function)
      )
        continue;
      hit?.cold.delete(line.line);
      rows.push({ kernel, place: line, caused: line.caused });
    }
  }
  rows.sort((a, b) => b.caused - a.caused);
  for (const { file, cold, kernel = profile.kernels[0] } of hits) {
    for (const line of kernel ? cold : [])
      rows.push({ kernel, place: { file, line }, caused: null });
  }
  return rows;
}

export function searchView(profile, query) {
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const kernels = profile.kernels.filter((kernel) =>
    [
      kernel.name,
      kernel.shortName,
      kernel.verdict,
      ...kernel.findings.map((finding) => finding.message),
    ].some((text) => pattern.test(text)),
  );
  const lines = matchingLines(profile, pattern);
  const columns = [
    {
      title: profile.blame ? "Caused" : "Time",
      width: "100px",
      number: true,
      tip: HELP.caused,
      key: (row) => row.caused,
      cell: (row) => row.caused !== null && timeText(row.kernel, row.caused),
    },
    {
      title: "Kernel",
      width: "22%",
      key: (row) => row.kernel.shortName,
      cell: (row) => row.caused !== null && row.kernel.shortName,
    },
    { title: "Line", width: "18%", cell: (row) => marked(placeName(profile, row.place), pattern) },
    {
      title: "Source",
      cell: (row) =>
        row.place.file !== NO_FILE &&
        el("code", {}, marked(placeText(profile, row.place), pattern)),
    },
  ];
  const count = (rows) => el("span.muted", {}, `${grouped(rows.length)} found`);
  const element = el(
    "div.sheet",
    {},
    kernels.length > 0 && section("Kernels", count(kernels), kernelTable(profile, kernels)),
    lines.length > 0 &&
      section(
        "Lines",
        count(lines),
        table(columns, lines, { open: (row) => go(kernelRoute(row.kernel, row.place)) }),
      ),
    kernels.length + lines.length === 0 &&
      el("p.muted", {}, `No kernel, finding or line contains “${query}”.`),
  );
  return { element };
}
