// Reads what html.c wrote into the page. Times are nanoseconds from the start, and -1 is no id.

import { byId } from "./dom.js";

export const Kind = { PROGRAM: 0, LIBRARY: 1, KERNEL: 2, JIT: 3, UNKNOWN: 4, MARK: 5, THREAD: 6, STATE: 7 };
export const STATE_NAMES = ["running", "runqueue", "blocked", "unknown"];
export const RUNNING = 0;

/**
 * @typedef {{name: string, module: string, kind: number, inlined: boolean}} Frame
 *   a function, or a mark such as a thread's name or [blocked]
 * @typedef {{name: string, pid: number, tid: number}} Thread
 * @typedef {{command: ?string, host: ?string, duration: number, samples: number, weight: number,
 *   completeWeight: number, truncation: string, lost: number, throttles: number,
 *   notes: string[]}} Source
 * @typedef {{stack: number, state: number, wait: number}} Activity
 * @typedef {{stack: number, thread: number, count: number, wait: number,
 *   meanwhile?: Activity[]}} LockShare
 * @typedef {{name: string, kind: string, idle: boolean, count: number, wait: number,
 *   median: number, longest: number, unblamed: number, waiters: LockShare[],
 *   blame: LockShare[]}} Lock
 * @typedef {{view: string, event: number, sources: Source[], modules: string[],
 *   functions: [string, number, number, number][], hasTime?: boolean, thread?: number,
 *   events?: string[], threads?: Thread[], locks?: Lock[]}} Facts
 * @typedef {Awaited<ReturnType<typeof readProfile>>} Profile
 */

class NumberReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.position = 0;
  }

  /** LEB128, by arithmetic: shifts would stop at 32 bits. */
  next() {
    let byte = this.bytes[this.position++];
    let value = byte & 0x7f;
    for (let scale = 0x80; byte & 0x80; scale *= 0x80) {
      byte = this.bytes[this.position++];
      value += (byte & 0x7f) * scale;
    }
    return value;
  }
}

/** @param {string} base64 */
async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Stack i is frames[start[i]] to frames[end[i] - 1], outermost first. @param {NumberReader} reader */
function readStacks(reader) {
  const count = reader.next();
  const frames = new Uint32Array(reader.next());
  const start = new Uint32Array(count);
  const end = new Uint32Array(count);
  for (let i = 0, previous = 0, next = 0; i < count; i++) {
    const id = reader.next();
    start[id] = next;
    for (let shared = reader.next(); shared > 0; shared--) frames[next++] = frames[previous++];
    for (let rest = reader.next(); rest > 0; rest--) frames[next++] = reader.next();
    end[id] = next;
    previous = start[id];
  }
  return { count, frames, start, end };
}

/** Everything that was seen with one stack, thread, event and state. @param {NumberReader} reader */
function readEntries(reader) {
  const count = reader.next();
  const [stack, thread, event, state] = Array.from({ length: 4 }, () => new Uint32Array(count));
  const samples = new Float64Array(count);
  const time = new Float64Array(count);
  for (let i = 0; i < count; i++) {
    stack[i] = reader.next();
    thread[i] = reader.next();
    event[i] = reader.next();
    state[i] = reader.next();
    samples[i] = reader.next();
    time[i] = reader.next();
  }
  return { count, stack, thread, event, state, samples, time };
}

/**
 * Rows of a time and three more fields. Those of lane i run from first[i] to first[i + 1].
 * @param {NumberReader} reader @param {number} laneCount
 */
function readTrack(reader, laneCount) {
  const count = reader.next();
  const [time, a, b, c] = Array.from({ length: 4 }, () => new Float64Array(count));
  const first = new Uint32Array(laneCount + 1);
  for (let lane = 0; lane < laneCount; lane++) {
    const end = (first[lane + 1] = first[lane] + reader.next());
    for (let i = first[lane], now = 0; i < end; i++) time[i] = now += reader.next();
    for (let i = first[lane]; i < end; i++) {
      a[i] = reader.next();
      b[i] = reader.next();
      c[i] = reader.next();
    }
  }
  return { count, first, time, fields: [a, b, c] };
}

/** @param {NumberReader} reader @param {Thread[]} threads */
function readTimeline(reader, threads) {
  /** @type {Thread[]} each under the last name that it had */
  const lanes = new Array(reader.next());
  const laneOfThread = Uint32Array.from(threads, () => reader.next());
  threads.forEach((thread, id) => (lanes[laneOfThread[id]] = thread));
  const { fields: [entry, samples, length], ...moments } = readTrack(reader, lanes.length);
  const { fields: [span, state, stackPlusOne], ...intervals } = readTrack(reader, lanes.length);
  return {
    lanes,
    laneOfThread,
    moments: { ...moments, entry, samples, length },
    intervals: { ...intervals, length: span, state, stack: stackPlusOne.map((id) => id - 1) },
  };
}

/** The functions, then a frame for each state and for each name of a thread. @param {Facts} facts */
function listFrames(facts) {
  /** @type {Frame[]} */
  const frames = facts.functions.map(([name, module, kind, inlined]) => (
    { name, module: facts.modules[module], kind, inlined: inlined !== 0 }));
  /** @param {string} name @param {number} kind */
  const addMark = (name, kind) => frames.push({ name, module: "", kind, inlined: false }) - 1;
  const stateFrames = STATE_NAMES.map((name) => addMark(`[${name.replace("unknown", "unknown state")}]`, Kind.STATE));
  /** @type {Map<string, number>} */
  const named = new Map();
  const threadFrames = (facts.threads ?? []).map(({ name }) => {
    const frame = named.get(name) ?? addMark(name, Kind.THREAD);
    named.set(name, frame);
    return frame;
  });
  return { frames, stateFrames, threadFrames, threadNameCount: named.size };
}

export async function readProfile() {
  /** @type {Facts} */
  const facts = JSON.parse(byId("facts").textContent);
  const { sources, hasTime = false, thread = -1, events = [], threads = [], locks = [] } = facts;
  const reader = new NumberReader(await unpack(byId("numbers").textContent));
  const stacks = readStacks(reader);
  const entries = readEntries(reader);
  const timeline = readTimeline(reader, threads);
  return {
    sources, hasTime, events, threads, locks, stacks, entries,
    ...timeline,
    ...listFrames(facts),
    isDiff: sources.length === 2,
    duration: sources[0].duration,
    hasTimeline: sources[0].duration > 0 && timeline.moments.count + timeline.intervals.count > 0,
    opening: { view: facts.view, event: facts.event, lane: timeline.laneOfThread[thread] ?? -1 },
  };
}

/** The frames of a stack, innermost first. @param {Profile} profile @param {number} stack */
export function stackFrames({ stacks }, stack) {
  return stack < 0 ? [] : [...stacks.frames.subarray(stacks.start[stack], stacks.end[stack])].reverse();
}

/** @param {Thread} thread */
export const threadText = ({ name, tid }) => (tid < 0 ? name : `${name} ${tid}`);
