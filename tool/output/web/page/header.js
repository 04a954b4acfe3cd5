// What was recorded, and how far it can be trusted.

import { byId, fill, make } from "./dom.js";
import { countText, durationText, percentText, pluralText } from "./format.js";

/** @import { Profile, Source } from "./data.js" */

/** Below this share of complete stacks, the reason is spelled out. */
const GOOD_COVERAGE = 0.95;

/**
 * @param {string} value
 * @param {string} label
 * @param {boolean} isBad
 */
const makeFact = (value, label, isBad = false) =>
  make(isBad ? "span.bad" : "span", make("b", value), ` ${label}`);

/** @param {Source} source */
const coverageOf = (source) => (source.weight ? source.completeWeight / source.weight : 1);

/**
 * @param {Source} source
 * @param {string} side
 * @param {string} noun
 */
function describeSource(source, side, noun) {
  const command = make("span.name", source.command ?? "");
  command.title = [source.command, source.host].filter(Boolean).join("\non ");
  return make(
    "div.source",
    side !== "" && make("b", side),
    command,
    source.duration > 0 && makeFact(durationText(source.duration), "long"),
    makeFact(countText(source.samples), source.samples === 1 ? noun : `${noun}s`),
    makeFact(countText(source.lost), "lost", source.lost > 0),
    source.weight > 0 &&
      makeFact(
        percentText(coverageOf(source)),
        "complete stacks",
        coverageOf(source) < GOOD_COVERAGE,
      ),
  );
}

/** @param {Source} source */
function caveatsOf(source) {
  const caveats = [...source.notes];
  if (source.lost)
    caveats.push(`lost ${pluralText(source.lost, "record")}, so shares may be skewed`);
  if (source.throttles)
    caveats.push(`the kernel throttled sampling ${pluralText(source.throttles, "time")}`);
  if (coverageOf(source) < GOOD_COVERAGE) {
    const share = percentText(1 - coverageOf(source));
    caveats.push(`${share} of the stacks are cut short, mostly because ${source.truncation}`);
  }
  return caveats;
}

/** @param {Profile} profile */
export function drawHeader({ sources, isDiff, hasTime }) {
  const sides = isDiff ? ["Before", "After"] : [""];
  const notes = sources.flatMap((source, i) =>
    caveatsOf(source).map((text) => make("li", isDiff && `${sides[i]}: `, text)),
  );
  fill(
    byId("sources"),
    ...sources.map((source, i) =>
      describeSource(source, sides[i], hasTime ? "CPU sample" : "sample"),
    ),
  );
  fill(byId("notes"), ...notes);
  byId("notes").hidden = !notes.length;
  document.title = [isDiff ? "perch diff" : "perch", sources.at(-1)?.command]
    .filter(Boolean)
    .join(": ");
}
