// Colours CUDA C++ and Python a line at a time, so that only the lines on screen cost anything.

import { NO_FILE, placeText } from "./data.js";
import { el } from "./dom.js";

function language(keywords, types, comment, blocks) {
  const words = (list) => `\\b(?:${list.replaceAll(" ", "|")})\\b`;
  const kinds = {
    comment,
    string: /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/.source,
    literal: `${/(?:\b\d|\.\d)(?:[eEpP][+-]|[\w.'])*/.source}|${words("true false nullptr True False None")}`,
    keyword: `^\\s*[#@]\\s*[\\w.]+|${words(keywords)}`,
    type: words(types),
  };
  const groups = Object.entries(kinds).map(([kind, pattern]) => `(?<${kind}>${pattern})`);
  const openers = Object.keys(blocks).map((opener) => opener.replaceAll("*", "\\*"));
  return {
    blocks,
    tokens: new RegExp([`(?<opener>${openers.join("|")})`, ...groups].join("|"), "g"),
  };
}

const CUDA = language(
  "__\\w+__ __sync\\w+ alignas asm auto break case class const constexpr continue default delete do " +
    "else enum extern for goto if inline namespace new operator private public \\w+_cast return " +
    "sizeof static static_assert struct switch template this typedef typename union using volatile while",
  "void bool (?:u?char|u?short|u?int|u?long|float|double|half)[2-4]? signed unsigned dim3 \\w+_t " +
    "threadIdx blockIdx blockDim gridDim warpSize",
  "//.*",
  { "/*": { closer: "*/", kind: "comment" } },
);

const PYTHON = language(
  "and as assert break class continue def elif else except finally for from if import in is lambda " +
    "not or pass raise return try while with yield",
  "int float bool range constexpr",
  "#.*",
  { '"""': { closer: '"""', kind: "string" }, "'''": { closer: "'''", kind: "string" } },
);

// Calls `emit(kind, text)` for each piece of a line that starts inside the block `open`, if any.
// Returns the block that is still open at its end.
function scanLine(syntax, text, open, emit) {
  let block = open;
  let start = 0;
  let at = 0;
  while (start < text.length) {
    if (block) {
      const closer = text.indexOf(block.closer, at);
      at = closer < 0 ? text.length : closer + block.closer.length;
      emit(block.kind, text.slice(start, at));
      if (closer >= 0) block = undefined;
      start = at;
      continue;
    }
    syntax.tokens.lastIndex = start;
    const match = syntax.tokens.exec(text);
    emit(null, text.slice(start, match?.index));
    if (!match) break;
    at = match.index + match[0].length;
    block = match.groups.opener && syntax.blocks[match[0]];
    if (!block)
      emit(
        Object.keys(match.groups).find((kind) => match.groups[kind]),
        match[0],
      );
    start = block ? match.index : at;
  }
  return block;
}

// Returns a function from the index of one of `lines` to its highlighted element.
export function highlighter(path, lines) {
  const syntax = path.endsWith(".py") ? PYTHON : CUDA;
  const openers = Object.keys(syntax.blocks);
  const openAt = [undefined];
  return (index) => {
    while (openAt.length <= index) {
      const text = lines[openAt.length - 1];
      const open = openAt.at(-1);
      const mayChange = open || openers.some((opener) => text.includes(opener));
      openAt.push(mayChange ? scanLine(syntax, text, open, () => {}) : undefined);
    }
    const code = el("code", {});
    scanLine(syntax, lines[index], openAt[index], (kind, text) => {
      code.append(kind ? el(`span.${kind}`, {}, text) : text);
    });
    return code;
  };
}

export function snippet(path, text) {
  const code = highlighter(path, [text])(0);
  code.classList.add("clip");
  return code;
}

export function placeSnippet(profile, place) {
  const text = place.file !== NO_FILE && placeText(profile, place);
  return text && snippet(profile.files[place.file].path, text);
}
