// What a thread did, summed into the columns of a chart: time in each state, or samples.

import { RUNNING, STATE_NAMES } from "./data.js";

/** @import { Profile } from "./data.js" */
/** @import { Span } from "./weights.js" */

/**
 * The first row of a lane that starts after a time.
 * @param {{first: Uint32Array, time: Float64Array}} track
 * @param {number} lane
 * @param {number} time
 */
function rowAfter(track, lane, time) {
  let [low, high] = [track.first[lane], track.first[lane + 1]];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (track.time[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Columns {
  /**
   * @param {Profile} profile
   * @param {Span} span
   * @param {number} count
   * @param {number} event
   */
  constructor(profile, span, count, event) {
    this.profile = profile;
    this.span = span;
    this.count = count;
    this.event = event;
    this.perNs = count / (span.end - span.start);
    /** For each state: how many threads were in it on average, or else how many samples fell. */
    this.amounts = STATE_NAMES.map(() => new Float64Array(count));
  }

  clear() {
    for (const amounts of this.amounts) amounts.fill(0);
  }

  /** @param {number} lane */
  add(lane) {
    if (this.profile.intervals.count) this.#addIntervals(lane);
    else this.#addSamples(lane);
  }

  /** The height of the highest column. */
  get peak() {
    const [running, runqueue, blocked, unknown] = this.amounts;
    let peak = 0;
    for (let i = 0; i < this.count; i++)
      peak = Math.max(peak, running[i] + runqueue[i] + blocked[i] + unknown[i]);
    return peak;
  }

  /** @param {number} lane */
  #addIntervals(lane) {
    const {
      span,
      perNs,
      count,
      profile: { intervals },
    } = this;
    const first = Math.max(intervals.first[lane], rowAfter(intervals, lane, span.start) - 1);
    for (let i = first, end = rowAfter(intervals, lane, span.end); i < end; i++) {
      const amounts = this.amounts[intervals.state[i]];
      const from = Math.max(0, (intervals.time[i] - span.start) * perNs);
      const to = Math.min(count, (intervals.time[i] + intervals.length[i] - span.start) * perNs);
      for (let column = Math.floor(from); column < to; column++)
        amounts[column] += Math.min(to, column + 1) - Math.max(from, column);
    }
  }

  /** @param {number} lane */
  #addSamples(lane) {
    const {
      span,
      perNs,
      count,
      event,
      profile: { moments, entries },
    } = this;
    const amounts = this.amounts[RUNNING];
    for (
      let i = rowAfter(moments, lane, span.start - 1), end = rowAfter(moments, lane, span.end);
      i < end;
      i++
    ) {
      const column = Math.min(count - 1, Math.floor((moments.time[i] - span.start) * perNs));
      if (entries.event[moments.entry[i]] === event) amounts[column] += moments.samples[i];
    }
  }
}

/**
 * The lanes that have anything in them, the busiest first.
 * @param {Profile} profile
 */
export function orderLanes({ lanes, entries, laneOfThread, intervals, hasTime }) {
  const busy = new Float64Array(lanes.length);
  const isUsed = lanes.map((_, lane) => intervals.first[lane] < intervals.first[lane + 1]);
  for (let i = 0; i < entries.count && lanes.length; i++) {
    const lane = laneOfThread[entries.thread[i]];
    isUsed[lane] = true;
    if (entries.state[i] === RUNNING) busy[lane] += hasTime ? entries.time[i] : entries.samples[i];
  }
  return [...lanes.keys()].filter((lane) => isUsed[lane]).sort((a, b) => busy[b] - busy[a]);
}

/**
 * What a thread was doing: its interval, or a sample at most `slack` before the time.
 * @param {Profile} profile
 * @param {number} lane
 * @param {number} time
 * @param {number} slack
 */
export function activityAt({ intervals, moments, entries }, lane, time, slack) {
  if (intervals.count) {
    const i = rowAfter(intervals, lane, time) - 1;
    if (i < intervals.first[lane] || intervals.time[i] + intervals.length[i] < time) return null;
    return {
      state: intervals.state[i],
      length: intervals.length[i],
      stack: intervals.stackPlusOne[i] - 1,
    };
  }
  const i = rowAfter(moments, lane, time) - 1;
  if (i < moments.first[lane] || moments.time[i] + slack < time) return null;
  return { state: RUNNING, length: 0, stack: entries.stack[moments.entry[i]] };
}
