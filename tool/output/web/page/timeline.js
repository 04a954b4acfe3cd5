// The timeline: an axis and a sum of all threads, above a lane for each. It picks the range and the thread.

import { Kind, STATE_NAMES, STATE_TEXTS, stackFrames, threadText } from "./data.js";
import { Scroller, bindKeys, byId, clamp, fillLegend, fitText, make, makeSwatch } from "./dom.js";
import { durationText, instantText, pluralText } from "./format.js";
import { Columns, activityAt, orderLanes } from "./lanes.js";
import { readPalette } from "./palette.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @import { Palette } from "./palette.js" */
/** @import { Store } from "./store.js" */
/** @import { Span } from "./weights.js" */

const LABELS_WIDTH = 190;
const LABELS_MARGIN = 12;
const AXIS_HEIGHT = 18;
const SUM_HEIGHT = 28;
const HEAD_HEIGHT = AXIS_HEIGHT + SUM_HEIGHT;
const LANE_HEIGHT = 18;
const LANE_GAP = 4;
const TICK_SPACING = 110;
const SHORTEST_DRAG = 4;
const SHORTEST_SPAN_NS = 1000;
/** Beyond this, floating point cannot tell one tick from the next. */
const DEEPEST_ZOOM = 1e12;
/** Samples need wider columns than intervals do before their density means anything. */
const SAMPLE_COLUMN_WIDTH = 3;
const TOOLTIP_FRAMES = 8;
const KEY_STEPS = 10;

/**
 * The smallest of 1, 2, 5, 10, 20, ... that is no less.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export class Timeline {
  /** @type {?{x: number, range: ?Span}} */
  #drag = null;

  /** @param {Store} store */
  constructor(store) {
    const { profile } = store;
    this.store = store;
    this.order = orderLanes(profile);
    this.whole = { start: 0, end: profile.duration };
    /** The part of the recording that is in view. */
    this.span = this.whole;
    this.scroller = new Scroller("lanes", () => this.draw());
    this.scroller.setExtent(HEAD_HEIGHT + this.order.length * LANE_HEIGHT);
    this.#bindPointer(this.scroller.element);
    this.#bindControls();
    const states = STATE_NAMES.map((name, state) => [name, STATE_TEXTS[state]]).filter((_, state) =>
      profile.intervals.state.includes(state),
    );
    fillLegend(
      byId("timeline-legend"),
      states.length ? states : [["running", "density of samples"]],
    );
    byId("timeline").hidden = false;
    store.onChange(() => this.draw());
  }

  #bindControls() {
    const zoomIn = () => this.#show(this.store.state.range ?? this.#scaled(0.5));
    byId("range-chip").addEventListener("click", () => this.store.update({ range: null }));
    byId("lane-chip").addEventListener("click", () => this.store.update({ lane: -1 }));
    byId("zoom-in").addEventListener("click", zoomIn);
    byId("zoom-out").addEventListener("click", () => this.#show(this.whole));
    bindKeys(this.scroller.element, {
      ArrowUp: () => this.#stepLane(-1),
      ArrowDown: () => this.#stepLane(1),
      ArrowLeft: (event) => this.#stepRange(-1, event.shiftKey),
      ArrowRight: (event) => this.#stepRange(1, event.shiftKey),
      "+": zoomIn,
      "=": zoomIn,
      "-": () => this.#show(this.#scaled(2)),
    });
  }

  /** @param {HTMLElement} element */
  #bindPointer(element) {
    element.addEventListener("pointerdown", (event) => {
      const { x } = this.scroller.pointOf(event);
      if (event.button !== 0 || x >= this.scroller.width) return;
      this.#drag = { x, range: null };
      element.setPointerCapture(event.pointerId);
      hideTooltip();
    });
    element.addEventListener("pointermove", (event) =>
      this.#drag ? this.#dragTo(this.#drag, event) : this.#describe(event),
    );
    element.addEventListener("pointerup", (event) => this.#release(event));
    element.addEventListener("pointercancel", () => (this.#drag = null));
    element.addEventListener("pointerleave", hideTooltip);
    element.addEventListener(
      "wheel",
      (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.#show(
          this.#scaled(event.deltaY > 0 ? 1.25 : 0.8, this.#timeAt(this.scroller.pointOf(event).x)),
        );
      },
      { passive: false },
    );
  }

  /**
   * @param {{x: number, range: ?Span}} drag
   * @param {PointerEvent} event
   */
  #dragTo(drag, event) {
    const { x } = this.scroller.pointOf(event);
    if (!drag.range && Math.abs(x - drag.x) < SHORTEST_DRAG) return;
    const [start, end] = [this.#timeAt(Math.min(x, drag.x)), this.#timeAt(Math.max(x, drag.x))];
    drag.range = start < end ? { start, end } : null;
    this.draw();
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const drag = this.#drag;
    const lane = this.#laneAt(event);
    this.#drag = null;
    if (drag?.range) this.store.update({ range: drag.range });
    else if (drag) this.store.update({ lane: lane === this.store.state.lane ? -1 : lane });
  }

  /** @param {MouseEvent} event */
  #describe(event) {
    const { profile } = this.store;
    const { x } = this.scroller.pointOf(event);
    const lane = this.#laneAt(event);
    if (lane < 0) return hideTooltip();
    const thread = profile.lanes[lane];
    const title = make("code", threadText(thread));
    if (x < LABELS_WIDTH)
      return showTooltip(event, title, thread.pid >= 0 && `process ${thread.pid}`);
    const pixel = this.#length / this.#chartWidth;
    const activity = activityAt(profile, lane, this.#timeAt(x), SAMPLE_COLUMN_WIDTH * pixel);
    if (!activity) return hideTooltip();
    const what = activity.length
      ? `${STATE_TEXTS[activity.state]} for ${durationText(activity.length)}`
      : "sample";
    const frames = stackFrames(profile, activity.stack).map((frame) => profile.frames[frame]);
    const userFrames = frames.filter((frame) => frame.kind !== Kind.KERNEL);
    return showTooltip(
      event,
      title,
      make(
        "div",
        makeSwatch(STATE_NAMES[activity.state]),
        `${what}, at ${instantText(this.#timeAt(x), pixel)}`,
      ),
      ...(userFrames.length ? userFrames : frames)
        .slice(0, TOOLTIP_FRAMES)
        .map((frame) => make("div.name.muted", frame.name)),
    );
  }

  get #length() {
    return this.span.end - this.span.start;
  }

  get #chartWidth() {
    return Math.max(SAMPLE_COLUMN_WIDTH, this.scroller.width - LABELS_WIDTH - LANE_GAP);
  }

  /** @param {number} x */
  #timeAt(x) {
    return this.span.start + clamp((x - LABELS_WIDTH) / this.#chartWidth, 0, 1) * this.#length;
  }

  /** @param {number} time */
  #placeOf(time) {
    return LABELS_WIDTH + clamp((time - this.span.start) / this.#length, 0, 1) * this.#chartWidth;
  }

  /** @param {MouseEvent} event */
  #laneAt(event) {
    const { y } = this.scroller.pointOf(event);
    return y < HEAD_HEIGHT
      ? -1
      : (this.order[Math.floor((y - HEAD_HEIGHT + this.scroller.top) / LANE_HEIGHT)] ?? -1);
  }

  /**
   * @param {number} factor
   * @param {number} fixed the time that stays in its place
   */
  #scaled(factor, fixed = this.span.start + this.#length / 2) {
    return {
      start: fixed - (fixed - this.span.start) * factor,
      end: fixed + (this.span.end - fixed) * factor,
    };
  }

  /** @param {Span} span */
  #show({ start, end }) {
    const length = Math.min(
      Math.max(end - start, SHORTEST_SPAN_NS, this.whole.end / DEEPEST_ZOOM),
      this.whole.end,
    );
    const from = clamp(start, 0, this.whole.end - length);
    this.span = length < this.whole.end ? { start: from, end: from + length } : this.whole;
    this.draw();
  }

  /** @param {number} step */
  #stepLane(step) {
    const row = clamp(this.order.indexOf(this.store.state.lane) + step, -1, this.order.length - 1);
    this.scroller.reveal(row * LANE_HEIGHT, HEAD_HEIGHT + (row + 1) * LANE_HEIGHT);
    this.store.update({ lane: this.order[row] ?? -1 });
  }

  /**
   * @param {number} direction
   * @param {boolean} resizes
   */
  #stepRange(direction, resizes) {
    const { range } = this.store.state;
    const step = this.#length / KEY_STEPS;
    if (!range)
      return this.store.update({ range: { start: this.span.start, end: this.span.start + step } });
    const length = range.end - range.start;
    const start = resizes
      ? range.start
      : clamp(range.start + direction * step, 0, this.whole.end - length);
    const end = Math.min(
      this.whole.end,
      start + (resizes ? Math.max(step, length + direction * step) : length),
    );
    return this.store.update({ range: { start, end } });
  }

  /** The sum of all lanes, a spare set of columns, and the height that fills a lane. */
  get #charts() {
    const {
      span,
      store: {
        profile,
        state: { event },
      },
    } = this;
    const count = Math.round(
      this.#chartWidth / (profile.intervals.count ? 1 : SAMPLE_COLUMN_WIDTH),
    );
    return this.store.remember("charts", [span, count, event], () => {
      const sum = new Columns(profile, span, count, event);
      const spare = new Columns(profile, span, count, event);
      let lanePeak = 1;
      for (const lane of this.order) {
        sum.add(lane);
        if (profile.intervals.count) continue;
        spare.clear();
        spare.add(lane);
        lanePeak = Math.max(lanePeak, spare.peak);
      }
      return { sum, spare, lanePeak };
    });
  }

  /**
   * Stacks the states upwards. A state that occurred at all stays visible.
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {Columns} columns
   * @param {number} peak
   * @param {number} top
   * @param {number} height
   */
  #drawChart(context, palette, columns, peak, top, height) {
    const width = this.#chartWidth / columns.count;
    const levels = new Float64Array(columns.count);
    columns.amounts.forEach((amounts, state) => {
      context.fillStyle = palette(STATE_NAMES[state]);
      context.beginPath();
      for (let i = 0; i < columns.count; i++) {
        const size =
          amounts[i] && Math.min(height - levels[i], Math.max(1, (amounts[i] / peak) * height));
        if (size > 0)
          context.rect(LABELS_WIDTH + i * width, top + height - (levels[i] += size), width, size);
      }
      context.fill();
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {number} lane
   * @param {number} top
   */
  #drawLane(context, palette, lane, top) {
    const { profile, state } = this.store;
    const { name, tid } = profile.lanes[lane];
    const { spare, lanePeak } = this.#charts;
    const id = tid < 0 ? "" : `${tid}`;
    const idLeft = LABELS_WIDTH - LABELS_MARGIN - context.measureText(id).width;
    if (lane === state.lane) {
      context.fillStyle = palette("accent-wash");
      context.fillRect(0, top, this.scroller.width, LANE_HEIGHT);
    }
    context.globalAlpha = state.lane < 0 || lane === state.lane ? 1 : 0.45;
    context.fillStyle = palette("text");
    context.fillText(
      fitText(context, name, idLeft - LABELS_MARGIN - LANE_GAP),
      LABELS_MARGIN,
      top + LANE_HEIGHT / 2,
    );
    context.fillStyle = palette("muted");
    context.fillText(id, idLeft, top + LANE_HEIGHT / 2);
    context.fillStyle = palette("wash");
    context.fillRect(LABELS_WIDTH, top + LANE_GAP / 2, this.#chartWidth, LANE_HEIGHT - LANE_GAP);
    spare.clear();
    spare.add(lane);
    this.#drawChart(context, palette, spare, lanePeak, top + LANE_GAP / 2, LANE_HEIGHT - LANE_GAP);
    context.globalAlpha = 1;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   */
  #drawHead(context, palette) {
    const { sum } = this.#charts;
    const step = roundStep((this.#length * TICK_SPACING) / this.#chartWidth);
    context.clearRect(0, 0, this.scroller.width, HEAD_HEIGHT);
    context.fillStyle = palette("muted");
    context.fillText(
      pluralText(this.order.length, "thread"),
      LABELS_MARGIN,
      AXIS_HEIGHT + SUM_HEIGHT / 2,
    );
    for (let tick = Math.ceil(this.span.start / step); tick * step < this.span.end; tick++) {
      const x = Math.round(this.#placeOf(tick * step));
      const text = instantText(tick * step, step);
      context.fillRect(x, LANE_GAP / 2, 0.5, AXIS_HEIGHT - LANE_GAP);
      if (x + LANE_GAP + context.measureText(text).width < this.scroller.width)
        context.fillText(text, x + LANE_GAP, AXIS_HEIGHT / 2);
    }
    this.#drawChart(context, palette, sum, sum.peak, AXIS_HEIGHT, SUM_HEIGHT - LANE_GAP);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {Span} range
   */
  #drawRange(context, palette, range) {
    const { width, height } = this.scroller;
    const [left, right] = [this.#placeOf(range.start), this.#placeOf(range.end)];
    context.fillStyle = palette("card");
    context.globalAlpha = 0.65;
    context.fillRect(LABELS_WIDTH, AXIS_HEIGHT, left - LABELS_WIDTH, height);
    context.fillRect(right, AXIS_HEIGHT, width - right, height);
    context.globalAlpha = 1;
    context.strokeStyle = palette("accent");
    context.lineWidth = 2;
    context.strokeRect(left, AXIS_HEIGHT - 1, right - left, height - AXIS_HEIGHT);
  }

  /** @param {?Span} range */
  #drawControls(range) {
    const thread = this.store.profile.lanes[this.store.state.lane];
    const [rangeChip, laneChip] = [byId("range-chip"), byId("lane-chip")];
    if (range) {
      const length = range.end - range.start;
      rangeChip.textContent = `${durationText(length)} from ${instantText(range.start, length / 100)}`;
    }
    laneChip.textContent = thread ? threadText(thread) : "";
    rangeChip.hidden = byId("zoom-in").hidden = !range;
    laneChip.hidden = !thread;
    byId("zoom-out").hidden = this.span === this.whole;
    byId("timeline-hint").hidden = Boolean(range || thread);
  }

  draw() {
    const context = this.scroller.startDrawing();
    const palette = readPalette();
    const { top, height } = this.scroller;
    const range = this.#drag?.range ?? this.store.state.range;
    const end = Math.min(this.order.length, (top + height - HEAD_HEIGHT) / LANE_HEIGHT);
    for (let row = Math.floor(top / LANE_HEIGHT); row < end; row++) {
      this.#drawLane(context, palette, this.order[row], HEAD_HEIGHT + row * LANE_HEIGHT - top);
    }
    this.#drawHead(context, palette);
    if (range) this.#drawRange(context, palette, range);
    this.#drawControls(range);
  }
}
