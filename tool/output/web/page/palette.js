// The style sheet's colours, for drawing on a canvas.

import { Kind, STATE_NAMES } from "./data.js";

/** @import { Frame } from "./data.js" */

/** By kind of frame. */
const KIND_COLOURS = ["program", "library", "kernel", "jit", "program"];

/**
 * The name of a frame's CSS variable.
 * @param {Frame} frame
 */
export function colourOf(frame) {
  if (frame.kind === Kind.STATE)
    return STATE_NAMES.find((name) => frame.name.includes(name)) ?? "other";
  return frame.name === "[unknown]" ? "other" : (KIND_COLOURS[frame.kind] ?? "other");
}

/** Looks colours up by name, in the theme of the moment. */
export function readPalette() {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {string} */ name) => (known[name] ??= style.getPropertyValue(`--${name}`));
}

/** @typedef {ReturnType<typeof readPalette>} Palette */
