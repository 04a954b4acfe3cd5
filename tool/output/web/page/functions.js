// The table of functions, and the callers and callees of the one that is selected.

import { Kind } from "./data.js";
import {
  Scroller,
  bindKeys,
  byId,
  clamp,
  fill,
  make,
  makeButton,
  makeMeter,
  makeSwatch,
} from "./dom.js";
import { changeText, countText, percentText, shareOf } from "./format.js";
import { colourOf } from "./palette.js";
import { isFunction, rankNeighbours } from "./ranking.js";
import { Side } from "./store.js";

/** @import { Store } from "./store.js" */

/**
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {string} style its class
 * @property {(frame: number) => number | string} value what it sorts by
 * @property {(frame: number) => HTMLElement} cell
 */

const ROW_HEIGHT = 26;
const MOST_NEIGHBOURS = 100;

/**
 * A function's name, which leads to its row.
 * @param {Store} store
 * @param {number} id
 */
export function makeFunctionLink(store, id) {
  const frame = store.profile.frames[id];
  const label = [makeSwatch(colourOf(frame)), frame.name];
  const link = isFunction(frame)
    ? makeButton("button.plain.name.function", () => store.showFunction(id), ...label)
    : make("div.name.function.muted", ...label);
  link.title = frame.name;
  return link;
}

/**
 * @param {string} title
 * @param {Float64Array} weights
 * @param {number} whole
 * @returns {TableColumn}
 */
function shareColumn(title, weights, whole) {
  const value = (/** @type {number} */ frame) => shareOf(weights[frame], whole);
  return {
    title,
    style: "number",
    value,
    cell: (frame) => makeMeter(percentText(value(frame)), value(frame)),
  };
}

/**
 * @param {Store} store
 * @returns {TableColumn[]}
 */
function weightColumns(store) {
  const ranking = store.rankingOf();
  return Object.entries({ Self: ranking.self, Total: ranking.total }).flatMap(
    ([title, weights]) => [
      shareColumn(title, weights, ranking.whole),
      {
        title: store.state.view === "cpu" ? "Samples" : "Time",
        style: "number",
        value: (frame) => weights[frame],
        cell: (frame) => makeMeter(store.amountText(weights[frame]), 0),
      },
    ],
  );
}

/**
 * @param {Store} store
 * @returns {TableColumn[]}
 */
function changeColumns(store) {
  const [before, after] = [store.rankingOf(Side.BEFORE), store.rankingOf(Side.AFTER)];
  /**
   * @param {string} title
   * @param {"self" | "total"} measure
   * @returns {TableColumn}
   */
  const changeColumn = (title, measure) => {
    const value = (/** @type {number} */ frame) =>
      shareOf(after[measure][frame], after.whole) - shareOf(before[measure][frame], before.whole);
    const cell = (/** @type {number} */ frame) =>
      makeMeter(
        changeText(value(frame)),
        Math.abs(value(frame)),
        value(frame) > 0 ? "grew" : "shrank",
      );
    return { title, style: "number", value, cell };
  };
  return [
    changeColumn("Δ self", "self"),
    shareColumn("Before", before.self, before.whole),
    shareColumn("After", after.self, after.whole),
    changeColumn("Δ total", "total"),
  ];
}

/**
 * @param {Store} store
 * @returns {TableColumn[]}
 */
function nameColumns({ profile: { frames } }) {
  /** @param {number} id */
  const nameCell = (id) => {
    const frame = frames[id];
    const cell = make(
      "span.function.name",
      makeSwatch(colourOf(frame)),
      frame.name,
      frame.inlined && make("span.muted", " (inlined)"),
    );
    cell.title = frame.name;
    return cell;
  };
  return [
    {
      title: "Function",
      style: "function",
      value: (id) => frames[id].name.toLowerCase(),
      cell: nameCell,
    },
    {
      title: "Module",
      style: "module",
      value: (id) => frames[id].module,
      cell: (id) => make("span.module", frames[id].module),
    },
  ];
}

export class FunctionTable {
  #sort = { column: 0, descending: true };

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.scroller = new Scroller("rows", () => this.#drawRows());
    const page = () => Math.floor(this.scroller.height / ROW_HEIGHT);
    bindKeys(this.scroller.element, {
      ArrowUp: () => this.#step(-1),
      ArrowDown: () => this.#step(1),
      PageUp: () => this.#step(-page()),
      PageDown: () => this.#step(page()),
      Home: () => this.#step(-Infinity),
      End: () => this.#step(Infinity),
    });
    store.onChange(() => this.draw());
  }

  get #columns() {
    const { store } = this;
    return store.remember("columns", [store.weights], () => [
      ...(store.profile.isDiff ? changeColumns : weightColumns)(store),
      ...nameColumns(store),
    ]);
  }

  /** The frames to list, in order. */
  get #rows() {
    const { store } = this;
    const {
      matches,
      profile: { frames, isDiff },
    } = store;
    const [columns, sort] = [this.#columns, this.#sort];
    return store.remember("rows", [columns, sort, matches], () => {
      const { total } = store.rankingOf();
      const totals = isDiff
        ? Object.values(Side).map((side) => store.rankingOf(side).total)
        : [total];
      const keys = frames.map((_, id) => columns[sort.column].value(id));
      const sign = sort.descending ? -1 : 1;
      return [...frames.keys()]
        .filter(
          (id) =>
            isFunction(frames[id]) &&
            totals.some((weights) => weights[id]) &&
            (!matches || matches[id]),
        )
        .sort((a, b) =>
          keys[a] === keys[b] ? total[b] - total[a] : keys[a] < keys[b] ? -sign : sign,
        );
    });
  }

  /** A function that was asked for stays selected, even where the filters leave it no row. */
  get #selected() {
    return this.store.state.frame >= 0 ? this.store.state.frame : (this.#rows[0] ?? -1);
  }

  /** @param {number} rows */
  #step(rows) {
    const list = this.#rows;
    this.store.update({
      frame: list[clamp(list.indexOf(this.#selected) + rows, 0, list.length - 1)] ?? -1,
    });
  }

  /** @param {number} column */
  #sortBy(column) {
    const descending =
      column === this.#sort.column
        ? !this.#sort.descending
        : this.#columns[column].style === "number";
    this.#sort = { column, descending };
    this.scroller.element.scrollTop = 0;
    this.draw();
    /** @type {HTMLElement} */ (byId("columns").children[column]).focus();
  }

  #drawColumns() {
    fill(
      byId("columns"),
      ...this.#columns.map(({ title, style }, column) => {
        const button = makeButton(`button.plain.${style}`, () => this.#sortBy(column), title);
        button.setAttribute("role", "columnheader");
        if (column === this.#sort.column)
          button.setAttribute("aria-sort", this.#sort.descending ? "descending" : "ascending");
        return button;
      }),
    );
  }

  /**
   * @param {number} frame
   * @param {number} position
   */
  #makeRow(frame, position) {
    const cells = this.#columns.map(({ cell }) => cell(frame));
    const row = makeButton("div.row", () => this.store.update({ frame }), ...cells);
    for (const cell of cells) cell.setAttribute("role", "gridcell");
    row.style.top = `${position * ROW_HEIGHT}px`;
    row.setAttribute("role", "row");
    row.setAttribute("aria-selected", `${frame === this.#selected}`);
    return row;
  }

  #drawRows() {
    const { scroller } = this;
    if (this.store.state.tab !== "functions") return;
    const first = Math.floor(scroller.top / ROW_HEIGHT);
    const shown = this.#rows.slice(first, Math.ceil((scroller.top + scroller.height) / ROW_HEIGHT));
    fill(scroller.extent, ...shown.map((frame, i) => this.#makeRow(frame, first + i)));
  }

  /**
   * @param {string} title
   * @param {number} step
   */
  #listNeighbours(title, step) {
    const { store } = this;
    const total = store.rankingOf().total[this.#selected];
    const neighbours = rankNeighbours(store.paths, store.weights, this.#selected, step).filter(
      ({ frame }) => store.profile.frames[frame].kind !== Kind.THREAD,
    );
    const rows = neighbours
      .slice(0, MOST_NEIGHBOURS)
      .map(({ frame, weight }) =>
        make(
          "div.row",
          makeMeter(percentText(weight / total), weight / total),
          make("span.number.muted", store.amountText(weight)),
          makeFunctionLink(store, frame),
        ),
      );
    const left = neighbours.length - rows.length;
    return [
      make("h3", title),
      ...rows,
      !rows.length && make("p.muted", "None"),
      left > 0 && make("p.muted", `and ${countText(left)} more`),
    ];
  }

  #drawRelatives() {
    const { store } = this;
    const id = this.#selected;
    if (id < 0) return fill(byId("relatives"), make("p.muted", "No function fits this selection."));
    const { name, module } = store.profile.frames[id];
    const { self, total } = store.rankingOf();
    const summary = `${store.weightText(total[id])} in all, ${store.amountText(self[id])} in itself`;
    return fill(
      byId("relatives"),
      make("h2", name),
      make("p.muted", module ? `${module} · ${summary}` : summary),
      ...this.#listNeighbours("Callers", -1),
      ...this.#listNeighbours("Callees", 1),
    );
  }

  draw() {
    const { store, scroller } = this;
    if (store.state.tab !== "functions") return;
    scroller.setExtent(this.#rows.length * ROW_HEIGHT);
    store.remember("revealed", [store.state.frame, store.weights], () => {
      const row = this.#rows.indexOf(this.#selected);
      scroller.reveal(row * ROW_HEIGHT, (row + 1) * ROW_HEIGHT);
    });
    this.#drawColumns();
    this.#drawRows();
    this.#drawRelatives();
  }
}
