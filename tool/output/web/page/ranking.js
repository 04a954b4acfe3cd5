// Weights by function: self and total, callers and callees, and what a search finds.

import { Kind } from "./data.js";

/** @import { Frame } from "./data.js" */
/** @import { Paths } from "./paths.js" */
/** @import { Weights } from "./weights.js" */

/** @param {Frame} frame */
export const isFunction = (frame) => frame.kind < Kind.MARK;

/**
 * How strong a claim a frame has to the self time of a wait, which always ends in the scheduler.
 * @param {Frame} frame
 */
const claimToWait = ({ own, kind }) => (own ? 3 : kind === Kind.KERNEL ? 1 : 2);

/**
 * Self goes to the real function, not to an inlined one, and recursion counts once.
 * @param {Frame[]} frames
 * @param {Paths} paths
 * @param {Weights} weights
 */
export function rankFrames(frames, paths, weights) {
  const self = new Float64Array(frames.length);
  const total = new Float64Array(frames.length);
  const isReal = Uint8Array.from(frames, (frame) => Number(isFunction(frame) && !frame.inlined));
  const waitClaims = isReal.map((real, frame) => real && claimToWait(frames[frame]));
  const countedIn = new Int32Array(frames.length).fill(-1);
  for (let path = 0; path < paths.count; path++) {
    const weight = weights.ofPath[path];
    if (!weight) continue;
    const end = paths.first[path + 1];
    const claims = frames[paths.frames[end - 1]]?.kind === Kind.STATE ? waitClaims : isReal;
    let innermost = -1;
    for (let i = paths.first[path], strongest = 1; i < end; i++) {
      const frame = paths.frames[i];
      if (claims[frame] >= strongest) {
        strongest = claims[frame];
        innermost = frame;
      }
      if (countedIn[frame] !== path) total[frame] += weight;
      countedIn[frame] = path;
    }
    if (innermost >= 0) self[innermost] += weight;
  }
  return { self, total, whole: weights.total };
}

/**
 * The frames next to one, with their weights, heaviest first.
 * @param {Paths} paths
 * @param {Weights} weights
 * @param {number} frame
 * @param {number} step -1 for callers, 1 for callees
 */
export function rankNeighbours(paths, weights, frame, step) {
  /** @type {Map<number, {frame: number, weight: number, countedIn: number}>} */
  const found = new Map();
  for (let path = 0; path < paths.count; path++) {
    if (!weights.ofPath[path]) continue;
    const [start, end] = [paths.first[path], paths.first[path + 1]];
    for (let i = start; i < end; i++) {
      if (paths.frames[i] !== frame || i + step < start || i + step >= end) continue;
      const other = paths.frames[i + step];
      const neighbour = found.get(other) ?? { frame: other, weight: 0, countedIn: -1 };
      if (neighbour.countedIn !== path) neighbour.weight += weights.ofPath[path];
      neighbour.countedIn = path;
      found.set(other, neighbour);
    }
  }
  return [...found.values()].sort((a, b) => b.weight - a.weight);
}

/**
 * A flag for each frame; null for a bad regular expression.
 * @param {Frame[]} frames
 * @param {string} query
 */
export function findFrames(frames, query) {
  const source = /^\/(.+)\/$/.exec(query)?.[1] ?? query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  try {
    const pattern = new RegExp(source, "i");
    return Uint8Array.from(frames, ({ name }) => Number(pattern.test(name)));
  } catch {
    return null;
  }
}

/**
 * The weight of the paths that hold a flagged frame.
 * @param {Paths} paths
 * @param {Weights} weights
 * @param {Uint8Array} flags
 */
export function weighFlagged(paths, weights, flags) {
  let total = 0;
  for (let path = 0; path < paths.count; path++) {
    const end = paths.first[path + 1];
    let i = paths.first[path];
    while (i < end && !flags[paths.frames[i]]) i++;
    if (i < end) total += weights.ofPath[path];
  }
  return total;
}
