// Finds text in kernels, findings, functions, source lines, callers and ranges. In a comparison it
// searches both profiles.

import { hostLineTable, rangeTable } from "./callers.js";
import {
  hostLinesOf,
  linesOf,
  NO_FILE,
  placeName,
  placeText,
  profiles,
  rangesOf,
  sideName,
  sourceOf,
} from "./data.js";
import { el } from "./dom.js";
import { baseName, fraction, grouped } from "./format.js";
import { HELP, shareColumn, timeText } from "./metrics.js";
import { kernelTable } from "./overview.js";
import { callingLinesOf, functionsOf, placeOfSite } from "./places.js";
import { go, kernelRoute } from "./route.js";
import { section, table, textColumn } from "./table.js";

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

const byFallingTime = (a, b) => b.caused - a.caused;

// A hit is { kernel, place, caused }, and its time includes what it calls.
function matchingFunctions(profile, pattern) {
  const hitsIn = (kernel) =>
    functionsOf(kernel)
      .filter(({ site }) => pattern.test(site.function))
      .map(({ site, caused }) => ({
        kernel,
        place: placeOfSite(kernel, site),
        caused,
        name: site.function,
      }));
  return profile.kernels.flatMap(hitsIn).sort(byFallingTime);
}

// Each source line that a kernel runs, once for each such kernel.
function linesThatRun(profile) {
  profile.linesThatRun ??= profile.kernels.flatMap((kernel) => {
    const hits = new Map();
    const add = (place, caused) => {
      const key = `${place.file}:${place.line}`;
      if (place.file !== NO_FILE && !hits.has(key)) hits.set(key, { kernel, place, caused });
    };
    for (const { site, caused } of callingLinesOf(kernel).values()) add(site, caused);
    for (const line of linesOf(kernel)) add(line, line.caused);
    return [...hits.values()];
  });
  return profile.linesThatRun;
}

// The matching lines of `file` that no kernel runs. Each opens in the kernel whose code is nearest,
// and of two such the one below, since a signature or a comment comes before its code.
function idleLines(profile, file, matches) {
  const run = linesThatRun(profile)
    .filter(({ place }) => place.file === file)
    .sort((a, b) => a.place.line - b.place.line);
  const hits = [];
  let next = 0;
  for (let line = 1; line <= sourceOf(profile, file).length && run.length > 0; line++) {
    while (run[next]?.place.line < line) next++;
    const [above, below] = [run[next - 1], run[next]];
    if (below?.place.line === line || !matches({ file, line })) continue;
    const isAboveNearer = !below || (above && line - above.place.line < below.place.line - line);
    hits.push({
      kernel: (isAboveNearer ? above : below).kernel,
      place: { file, line },
      caused: null,
    });
  }
  return hits;
}

function matchingLines(profile, pattern) {
  const inText = (place) => pattern.test(placeText(profile, place));
  const inName = (place) =>
    pattern.test(placeName(profile, place)) ||
    pattern.test(`${baseName(profile.files[place.file].path)}:${place.line}`);
  const running = linesThatRun(profile).filter(({ place }) => inText(place) || inName(place));
  // A file's name alone would match all its lines, so an idle line must be asked for by its number.
  const hasNumber = /:\d+$/.test(pattern.source);
  const matches = (place) => inText(place) || (hasNumber && inName(place));
  const idle = profile.files.flatMap((_, file) => idleLines(profile, file, matches));
  return [...running.sort(byFallingTime), ...idle];
}

function hitTable(id, profile, hits, ownColumns) {
  const runs = (hit) => hit.caused !== null;
  const share = shareColumn((hit) =>
    hit.caused ? fraction(hit.caused, profile.unfilteredTime) : null,
  );
  const columns = [
    {
      title: profile.blame ? "Caused" : "Time",
      width: "92px",
      number: true,
      tip: `${HELP.caused} It includes what is called from there.`,
      key: (hit) => hit.caused,
      cell: (hit) => runs(hit) && timeText(hit.kernel, hit.caused),
    },
    { ...share, cell: (hit) => hit.caused > 0 && share.cell(hit) },
    textColumn("Kernel", (hit) => (runs(hit) ? hit.kernel.shortName : ""), {
      width: "22%",
      from: 600,
    }),
    ...ownColumns,
  ];
  return table(id, columns, hits, { open: (hit) => go(kernelRoute(hit.kernel, hit.place)) });
}

function searchSections(profile, pattern) {
  const matches = (...texts) => texts.some((text) => text && pattern.test(text));
  const found = (title, rows, build) =>
    rows.length > 0 &&
    section(
      sideName(profile, title),
      el("span.muted", {}, `${grouped(rows.length)} found`),
      build(`${title.toLowerCase()}${profile.id || ""}`, profile, rows),
    );
  const placeColumn = (from) => ({
    title: "Line",
    width: "24%",
    from,
    cell: ({ place }) => place && marked(placeName(profile, place), pattern),
  });
  const functionColumn = { title: "Function", cell: (hit) => marked(hit.name, pattern) };
  const sourceColumn = {
    title: "Source",
    cell: ({ place }) => el("code", {}, marked(placeText(profile, place), pattern)),
  };
  const kernels = profile.kernels.filter(({ name, shortName, verdict, findings }) =>
    matches(name, shortName, verdict, ...findings.map((finding) => finding.message)),
  );
  const hostLines = hostLinesOf(profile)
    .filter((line) => line && matches(line.name, line.text, line.operator, line.user))
    .sort((a, b) => b.total - a.total);
  const ranges = rangesOf(profile).filter((range) => range && matches(range.name));
  return [
    found("Kernels", kernels, kernelTable),
    found("Functions", matchingFunctions(profile, pattern), (...table) =>
      hitTable(...table, [functionColumn, placeColumn(900)]),
    ),
    found("Callers", hostLines, (...table) => hostLineTable(...table, true)),
    found("Ranges", ranges, rangeTable),
    found("Lines", matchingLines(profile, pattern), (...table) =>
      hitTable(...table, [placeColumn(), sourceColumn]),
    ),
  ].filter(Boolean);
}

export function searchView(query) {
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const sections = profiles.flatMap((profile) => searchSections(profile, pattern));
  const nothing = `No kernel, finding, function, line, caller or range contains “${query}”.`;
  return {
    element: el("div.sheet", {}, sections.length > 0 ? sections : el("p.muted", {}, nothing)),
  };
}
