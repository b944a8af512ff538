// Reads Markdown with a CommonMark parser, and checks SARIF against the schema of its standard.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import Ajv from "ajv";
import MarkdownIt from "markdown-it";
import { madeUp, recorded, warpline } from "./programs.js";

const parser = new MarkdownIt({ html: true, linkify: true });
const require = createRequire(import.meta.url);
const schema = require("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
const isSarif = new Ajv({ format: "full", schemaId: "auto" })
  .addMetaSchema(require("ajv/lib/refs/json-schema-draft-04.json"))
  .compile(schema);
const recordings = readdirSync(recorded).filter((name) => name.endsWith(".wlp"));

const AWKWARD = [
  "a | b || c \\| d \\\\| e",
  "`a` ``b`` ``` ```` `",
  "```",
  "<img src=x> <b>b</b> <!-- &lt; <http://a.example>",
  "[a](b) ![c](d) [^e] http://a.example www.a.example me@a.example",
  "@someone #12 GH-3 :smile: $x$",
  "*a* **b** _c_ ~d~ ~~e~~ \\",
  "1. a",
  "---",
  "# a\n\n> b\r| c |",
];

const tokensOf = (markdown) => parser.parse(markdown, {}).flatMap((each) => each.children ?? each);
const shapeOf = (markdown) =>
  tokensOf(markdown)
    .map((token) => token.type)
    .filter((type) => type !== "text" && type !== "code_inline");
const contents = (markdown, type) =>
  tokensOf(markdown)
    .filter((token) => token.type === type)
    .map((token) => token.content);

for (const kind of ["markdown", "markdown-callers", "markdown-changes"]) {
  test(`${kind}: a recording's text changes no structure, and mentions nobody`, () => {
    const usual = shapeOf(madeUp(kind, "plain"));
    for (const text of AWKWARD) {
      const markdown = madeUp(kind, text);
      assert.deepEqual(shapeOf(markdown), usual, text);
      assert.doesNotMatch(contents(markdown, "text").join(" "), /[@$]|#\d|GH-\d|:\w+:|www\./);
    }
  });

  test(`${kind}: long text stays under 8,000 bytes`, () => {
    for (const piece of ["x", "`", "| ", "< ", "@ ", "漢", "\u0301"]) {
      const markdown = madeUp(kind, `a${piece.repeat(3000)}`);
      assert.ok(Buffer.byteLength(markdown) < 8000, piece);
      assert.ok(!markdown.includes("\ufffd"), "no character is cut in two");
    }
  });
}

test("source and names read back as they were", () => {
  const text = "a || *b[`c`] <d> @e";
  const markdown = madeUp("markdown", text);
  assert.ok(contents(markdown, "fence")[0].includes(`11  ${text}\n`));
  assert.equal(contents(markdown.slice(markdown.indexOf("| # |")), "code_inline")[0], text);
});

test("a thousand kernels keep the first one's details, and the report says what it left out", () => {
  const markdown = madeUp("markdown-large");
  assert.ok(Buffer.byteLength(markdown) < 8000);
  assert.match(markdown, /980 more kernels: 9.80 s, 98%/);
  assert.match(
    markdown,
    /### 1\. `Gather0`.*Warps mostly wait.*Sort the indices.*in\[index\[i\]\]/s,
  );
  const missing = 20 - markdown.match(/^### \d/gm).length;
  assert.match(markdown, new RegExp(`Left out to stay under 8 kB: ${missing} kernels' sections`));
});

function sarifOf(text) {
  const log = JSON.parse(text);
  assert.ok(isSarif(log), JSON.stringify(isSarif.errors));
  const [run] = log.runs;
  const rules = new Map(run.tool.driver.rules.map((rule) => [rule.id, rule]));
  for (const result of run.results)
    assert.match(rules.get(result.ruleId).shortDescription.text, / /);
  return run;
}
const placeOf = (result) => result.locations[0].physicalLocation;

test("the schema refuses a log that is wrong", () => {
  const log = JSON.parse(madeUp("sarif", "plain"));
  placeOf(log.runs[0].results[0]).artifactLocation.uri = "a b.cu";
  assert.ok(!isSarif(log));
});

test("SARIF has every finding of the recordings, at a path in the repository", () => {
  for (const name of recordings) {
    const { results } = sarifOf(warpline("report", name, "--format=sarif", "--source-root=../.."));
    const { kernels } = JSON.parse(warpline("report", name, "--format=json"));
    assert.deepEqual(
      results.map((result) => result.ruleId),
      kernels.flatMap((kernel) => kernel.findings.map((finding) => finding.kind)),
    );
    for (const result of results) {
      assert.match(placeOf(result).artifactLocation.uri, /^examples\/\w+\.cu$/);
    }
  }
});

test("SARIF keeps a recording's text out of links and placeholders", () => {
  for (const text of AWKWARD) sarifOf(madeUp("sarif", text));
  const [result] = sarifOf(madeUp("sarif", "/é b/[a](0):{0}")).results;
  assert.ok(result.message.text.startsWith("In /é b/\\[a\\](0):{{0}}: "));
  assert.deepEqual(placeOf(result).artifactLocation, {
    uri: "file:///%C3%A9%20b/%5Ba%5D%280%29%3A%7B0%7D",
  });
});
