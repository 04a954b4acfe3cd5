// The flame graph: the root on top, and the heaviest callee on the left.

import { Kind } from "./data.js";
import { Scroller, bindKeys, byId, fillLegend, fitText, make } from "./dom.js";
import { changeText, percentText, shareOf } from "./format.js";
import { colourOf, readPalette } from "./palette.js";
import { isFunction } from "./ranking.js";
import { Side } from "./store.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { trailOf } from "./tree.js";

/** @import { Palette } from "./palette.js" */
/** @import { Store } from "./store.js" */
/** @import { Tree, TreeNode } from "./tree.js" */

/** @typedef {{node: ?TreeNode, x: number, width: number}} Box with no node, for callees too thin to draw */

const FRAME_HEIGHT = 19;
const THINNEST_BOX = 2;
const THINNEST_LABEL = 24;
const DEEPEST_TEMPLATE = 8;
const LABEL_MARGIN = 5;
/** A change in share of this much gets the full colour. */
const STRONGEST_CHANGE = 0.1;
const INK_ON_BRIGHT = "#1b2230";
const ROOT_FRAME = { name: "all", module: "", kind: Kind.MARK, inlined: false };

/**
 * The boxes of each row, from left to right.
 * @param {Tree} tree
 * @param {TreeNode} zoomed
 * @param {number} width
 */
function layOutFlame(tree, zoomed, width) {
  /** @type {Box[][]} */
  const rows = [];
  for (let node = /** @type {?TreeNode} */ (zoomed); node; node = node.parent)
    rows[node.depth] = [{ node, x: 0, width }];
  for (;;) {
    /** @type {Box[]} */
    const row = [];
    for (let { node, x } of rows[rows.length - 1]) {
      let rest = 0;
      for (const child of node ? tree.childrenOf(node) : []) {
        const childWidth = (child.weight / zoomed.weight) * width;
        if (childWidth < THINNEST_BOX) {
          rest += childWidth;
        } else {
          row.push({ node: child, x, width: childWidth });
          x += childWidth;
        }
      }
      if (rest >= 1) row.push({ node: null, x, width: rest });
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

/**
 * The name if it fits. If not, template arguments and parameters go first, then namespaces.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} width
 */
function fitName(context, name, width) {
  if (!name.includes("::") || fitText(context, name, width) === name)
    return fitText(context, name, width);
  let bare = name;
  for (let level = 0; level < DEEPEST_TEMPLATE; level++)
    bare = bare.replace(/(?<=\w)<[^<>]*>/g, "");
  const parts = bare.replace(/(?<=\w)\([^()]*\)( const)?$/, "").split("::");
  while (parts.length > 1 && context.measureText(parts.join("::")).width > width) parts.shift();
  return fitText(context, parts.join("::"), width);
}

export class Flame {
  /** @type {?TreeNode} under the pointer, or where the keys have led */
  #cursor = null;

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.scroller = new Scroller("frames", () => this.draw());
    this.#bindPointer(this.scroller.element);
    bindKeys(this.scroller.element, {
      ArrowUp: () => this.#moveTo(this.#current.parent),
      ArrowDown: () =>
        this.#moveTo(
          this.#rows[this.#current.depth + 1]?.find((box) => box.node?.parent === this.#current)
            ?.node,
        ),
      ArrowLeft: () => this.#moveSideways(-1),
      ArrowRight: () => this.#moveSideways(1),
      Enter: () => store.update({ zoom: trailOf(this.#current) }),
      Backspace: () => store.update({ zoom: trailOf(this.#zoomed).slice(0, -1) }),
      f: () => this.#showFunction(this.#current),
    });
    fillLegend(byId("flame-legend"), this.#legend());
    store.onChange(() => this.draw());
  }

  #legend() {
    const { isDiff, frames } = this.store.profile;
    if (isDiff)
      return [
        ["shrank", "smaller share"],
        ["same", "the same"],
        ["grew", "larger share"],
      ];
    const used = new Set(frames.map(colourOf));
    return [
      ["program", "program"],
      ["library", "library"],
      ["kernel", "kernel"],
      ["jit", "JIT"],
    ].filter(([colour]) => used.has(colour));
  }

  /** @param {HTMLElement} element */
  #bindPointer(element) {
    element.addEventListener("mousemove", (event) => {
      const node = this.#nodeAt(event);
      element.style.cursor = node ? "pointer" : "";
      if (node)
        showTooltip(
          event,
          make("code", this.#frameOf(node).name),
          ...this.#describe(node).map((line) => make("div", line)),
        );
      else hideTooltip();
      if (node !== this.#cursor) this.#setCursor(node);
    });
    element.addEventListener("mouseleave", () => {
      hideTooltip();
      this.#setCursor(null);
    });
    element.addEventListener("click", (event) => {
      const node = this.#nodeAt(event);
      hideTooltip();
      if (node && event.shiftKey) this.#showFunction(node);
      else if (node) this.store.update({ zoom: trailOf(node) });
    });
  }

  get #zoomed() {
    return this.store.tree.follow(this.store.state.zoom);
  }

  get #current() {
    return this.#cursor ?? this.#zoomed;
  }

  get #rows() {
    const [zoomed, width] = [this.#zoomed, this.scroller.width];
    return this.store.remember("flame", [zoomed, width], () =>
      layOutFlame(this.store.tree, zoomed, width),
    );
  }

  /** @param {TreeNode} node */
  #frameOf(node) {
    return this.store.profile.frames[node.frame] ?? ROOT_FRAME;
  }

  /** @param {MouseEvent} event */
  #nodeAt(event) {
    const { x, y } = this.scroller.pointOf(event);
    const row = this.#rows[Math.floor((y + this.scroller.top) / FRAME_HEIGHT)];
    return row?.find((box) => x >= box.x && x < box.x + box.width)?.node ?? null;
  }

  /** @param {?TreeNode} node */
  #setCursor(node) {
    this.#cursor = node;
    this.draw();
  }

  /** @param {?TreeNode} [node] */
  #moveTo(node) {
    if (!node) return;
    this.scroller.reveal(node.depth * FRAME_HEIGHT, (node.depth + 1) * FRAME_HEIGHT);
    this.#setCursor(node);
  }

  /** @param {number} step */
  #moveSideways(step) {
    const current = this.#current;
    const row = this.#rows[current.depth].filter((box) => box.node);
    this.#moveTo(row[row.findIndex((box) => box.node === current) + step]?.node);
  }

  /** @param {TreeNode} node */
  #showFunction(node) {
    if (isFunction(this.#frameOf(node))) this.store.showFunction(node.frame);
  }

  /**
   * A node's shares before and after.
   * @param {TreeNode} node
   */
  #compare(node) {
    const { root } = this.store.tree;
    const shares = [shareOf(node.otherWeight, root.otherWeight), shareOf(node.weight, root.weight)];
    return this.store.state.event === Side.AFTER ? shares : shares.reverse();
  }

  /** @param {TreeNode} node */
  #describe(node) {
    const { store } = this;
    const { module, inlined } = this.#frameOf(node);
    const lines = [
      `${percentText(shareOf(node.weight, store.tree.root.weight))}, ${store.weightText(node.weight)}`,
    ];
    if (store.profile.isDiff) {
      const [before, after] = this.#compare(node);
      lines[0] = `${percentText(before)} → ${percentText(after)}, ${changeText(after - before)} points`;
    }
    if (module) lines.push(inlined ? `inlined, in ${module}` : module);
    return lines;
  }

  /**
   * The colour of a node, and how strongly it is laid on.
   * @param {TreeNode} node
   * @returns {[string, number]}
   */
  #paintOf(node) {
    const { matches, profile } = this.store;
    const frame = this.#frameOf(node);
    if (matches?.[node.frame]) return ["match", 1];
    const fading = matches || node.depth < this.store.state.zoom.length ? 0.45 : 1;
    if (!profile.isDiff) return [colourOf(frame), fading * (frame.inlined ? 0.6 : 1)];
    const [before, after] = this.#compare(node);
    return [
      after > before ? "grew" : "shrank",
      fading * Math.min(1, Math.sqrt(Math.abs(after - before) / STRONGEST_CHANGE)),
    ];
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {Box} box
   * @param {number} y
   */
  #drawBox(context, palette, { node, x, width }, y) {
    const [colour, strength] = node ? this.#paintOf(node) : ["other", 0.6];
    const left = Math.round(x);
    context.beginPath();
    context.roundRect(
      left,
      y,
      Math.max(1, Math.round(x + width) - left - 1),
      FRAME_HEIGHT - 1,
      width < THINNEST_LABEL ? 0 : 3,
    );
    if (this.store.profile.isDiff) {
      context.fillStyle = palette("same");
      context.fill();
    }
    context.globalAlpha = strength;
    context.fillStyle = palette(colour);
    context.fill();
    context.globalAlpha = 1;
    if (node && node === this.#cursor) context.stroke();
    if (!node || width < THINNEST_LABEL) return;
    const isBright = colour === "match" || (colour === "runqueue" && strength === 1);
    context.fillStyle = isBright ? INK_ON_BRIGHT : palette("text");
    context.fillText(
      fitName(context, this.#frameOf(node).name, width - 2 * LABEL_MARGIN),
      left + LABEL_MARGIN,
      y + FRAME_HEIGHT / 2,
    );
  }

  #drawStatus() {
    const { store } = this;
    const node = this.#current;
    const { total } = store.weights;
    const text = [this.#frameOf(node).name, ...this.#describe(node)].join(" · ");
    byId("flame-status").textContent = total ? text : "Nothing was recorded for this selection.";
    byId("matched").textContent = store.matches
      ? `${percentText(shareOf(store.matchedWeight, total))} matches`
      : "";
  }

  draw() {
    const { scroller } = this;
    if (this.store.state.tab !== "flame" || !scroller.width) return;
    const rows = this.#rows;
    if (!rows[this.#cursor?.depth ?? 0]?.some((box) => box.node === this.#cursor))
      this.#cursor = null;
    scroller.setExtent(rows.length * FRAME_HEIGHT);
    const context = scroller.startDrawing();
    const palette = readPalette();
    const { top, height } = scroller;
    context.strokeStyle = palette("text");
    context.lineWidth = 1.5;
    for (
      let depth = Math.floor(top / FRAME_HEIGHT);
      depth < rows.length && depth * FRAME_HEIGHT < top + height;
      depth++
    ) {
      for (const box of rows[depth])
        this.#drawBox(context, palette, box, depth * FRAME_HEIGHT - top);
    }
    this.#drawStatus();
  }
}
