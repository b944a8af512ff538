// Findings, and what mending them is worth.

import { linesOf, placeName } from "./data.js";
import { el, prose } from "./dom.js";
import { factor, percent, UNKNOWN } from "./format.js";
import { placeSnippet } from "./highlight.js";
import { HELP } from "./metrics.js";
import { href, kernelRoute } from "./route.js";
import { breakable, section } from "./table.js";

// False if the finding is known to gain less than a hundredth of all kernel time.
const matters = (finding) => finding.totalSpeedup === null || finding.totalSpeedup >= 1.01;

// Such as "2.0x to 5.3x". Empty if both ends read the same.
function gainRange(finding) {
  const [least, most] = finding.range.map((end) => factor(end));
  return least === most ? "" : `${least} to ${most}`;
}

function worthText(finding) {
  if (!finding.speedup)
    return el("p.muted.small", { tip: HELP.noSpeedup }, "Its worth is unknown.");
  const range = gainRange(finding);
  return el(
    "p.muted.small",
    { tip: HELP.gains },
    range && `Expect ${range} for the kernel. `,
    matters(finding)
      ? `Overall that is about ${factor(finding.totalSpeedup)}.`
      : "Overall that is under 1%.",
  );
}

function shareSentence({ time, profile }) {
  if (time === 0 || time === profile.unfilteredTime) return null;
  const share = percent(time / profile.unfilteredTime);
  return el("p.muted.small", {}, `The kernel takes ${share} of the GPU time.`);
}

// `brief` leaves out what the kernel's own view already shows.
export function findingCard(kernel, finding, brief) {
  const { profile } = kernel;
  const line = linesOf(kernel)[finding.line];
  const place = line ? placeName(profile, line) : "The launch";
  return el(
    "a.card.finding",
    { href: href(kernelRoute(kernel, line)) },
    el(
      "header",
      {},
      finding.speedup && el("strong", { tip: HELP.speedup }, factor(finding.speedup)),
      el("b", {}, brief ? place : breakable(kernel.shortName)),
    ),
    el("p", {}, !brief && line && el("span.muted", {}, `${place} `), prose(finding.message)),
    !brief && line && placeSnippet(profile, line),
    el("p.small", {}, prose(finding.fix)),
    worthText(finding),
    !brief && shareSentence(kernel),
  );
}

export function topFindings(profile) {
  // Whatever a fix is worth, it cannot gain more than its kernel takes.
  const isLarge = ({ time }) => time === 0 || time >= 0.01 * profile.unfilteredTime;
  const all = profile.kernels
    .filter(isLarge)
    .flatMap((kernel) => kernel.findings.filter(matters).map((finding) => ({ kernel, finding })));
  // Findings without an estimate come last, in the order of their kernels' time.
  all.sort((a, b) => (b.finding.totalSpeedup ?? 0) - (a.finding.totalSpeedup ?? 0));
  if (all.length === 0) return null;
  const cards = all.slice(0, 3).map(({ kernel, finding }) => findingCard(kernel, finding, false));
  return section("Fix first", null, el("div.findings", {}, cards));
}

// The gain of a kernel's best finding. That none was found does not mean that there is none to have.
export function bestFix(kernel) {
  const [best] = kernel.findings;
  if (best?.speedup) {
    const range = gainRange(best);
    const tip = range ? `${best.message}\nExpect ${range}.` : best.message;
    return el("span.poor", { tip }, factor(best.speedup));
  }
  if (best) return el("span.muted", { tip: `${best.message}\n${HELP.noSpeedup}` }, UNKNOWN);
  return el("span.muted", { tip: "Unknown: warpline has no fix to suggest." }, UNKNOWN);
}
