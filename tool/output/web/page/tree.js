// A call tree that grows only where it is looked at, so its cost follows what is on the screen.

/** @import { Paths } from "./paths.js" */
/** @import { Weights } from "./weights.js" */

/**
 * @typedef {object} TreeNode
 * @property {number} frame -1 at the root
 * @property {number} depth
 * @property {number} weight
 * @property {number} otherWeight on the other side of a comparison
 * @property {?TreeNode} parent
 * @property {?TreeNode[]} children
 * @property {number} first the paths through it are order[first] to order[end - 1]
 * @property {number} end
 */

/**
 * @param {number} frame
 * @param {?TreeNode} parent
 * @returns {TreeNode}
 */
function newNode(frame, parent) {
  const depth = parent ? parent.depth + 1 : 0;
  return { frame, depth, weight: 0, otherWeight: 0, parent, children: null, first: 0, end: 0 };
}

export class Tree {
  /**
   * @param {number} frameCount
   * @param {Paths} paths
   * @param {Weights} weights
   * @param {Weights} otherWeights
   * @param {boolean} inverted
   */
  constructor(frameCount, paths, weights, otherWeights, inverted) {
    this.paths = paths;
    this.weights = weights.ofPath;
    this.otherWeights = otherWeights.ofPath;
    this.inverted = inverted;
    this.order = new Uint32Array(paths.count);
    this.spareOrder = new Uint32Array(paths.count);
    this.childOfPath = new Int32Array(paths.count);
    this.childOfFrame = new Int32Array(frameCount).fill(-1);
    this.root = { ...newNode(-1, null), weight: weights.total, otherWeight: otherWeights.total };
    for (let path = 0; path < paths.count; path++) {
      if (this.weights[path] || this.otherWeights[path]) this.order[this.root.end++] = path;
    }
  }

  /**
   * Heaviest first.
   * @param {TreeNode} node
   */
  childrenOf(node) {
    if (!node.children) {
      const children = this.#findChildren(node);
      this.#handOutPaths(node, children);
      node.children = children
        .filter((child) => child.weight > 0)
        .sort((a, b) => b.weight - a.weight || a.frame - b.frame);
    }
    return node.children;
  }

  /**
   * Leaves each child's number of paths in its `end`.
   * @param {TreeNode} node
   */
  #findChildren(node) {
    const {
      order,
      spareOrder,
      childOfPath,
      childOfFrame,
      paths: { frames, first },
    } = this;
    /** @type {TreeNode[]} */
    const children = [];
    for (let i = node.first; i < node.end; i++) {
      const path = (spareOrder[i] = order[i]);
      childOfPath[i] = -1;
      if (first[path] + node.depth >= first[path + 1]) continue;
      const frame =
        frames[this.inverted ? first[path + 1] - 1 - node.depth : first[path] + node.depth];
      if (childOfFrame[frame] < 0) childOfFrame[frame] = children.push(newNode(frame, node)) - 1;
      const child = children[(childOfPath[i] = childOfFrame[frame])];
      child.weight += this.weights[path];
      child.otherWeight += this.otherWeights[path];
      child.end++;
    }
    for (const child of children) childOfFrame[child.frame] = -1;
    return children;
  }

  /**
   * @param {TreeNode} node
   * @param {TreeNode[]} children
   */
  #handOutPaths(node, children) {
    const { order, spareOrder, childOfPath } = this;
    let next = node.first;
    for (const child of children) {
      child.first = next;
      next += child.end;
      child.end = child.first;
    }
    for (let i = node.first; i < node.end; i++) {
      if (childOfPath[i] >= 0) order[children[childOfPath[i]].end++] = spareOrder[i];
    }
  }

  /**
   * Follows frames from the root for as long as they exist.
   * @param {number[]} trail
   */
  follow(trail) {
    let node = this.root;
    for (const frame of trail) {
      const child = this.childrenOf(node).find((candidate) => candidate.frame === frame);
      if (!child) break;
      node = child;
    }
    return node;
  }
}

/**
 * The frames that lead to a node.
 * @param {TreeNode} node
 */
export function trailOf(node) {
  const trail = [];
  for (let step = node; step.parent; step = step.parent) trail.push(step.frame);
  return trail.reverse();
}
