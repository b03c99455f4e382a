// @ts-check
/// <reference lib="dom" />
/** The page's few ways of touching the document. Whatever they are given stays text. */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, properties);
  node.append(...children);
  return node;
}

/**
 * Leaves text that is already right alone, so that a selection survives and a screen reader does not repeat it.
 * @param {Element} node
 * @param {string} text
 */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * @param {string} id
 * @param {boolean} shown
 */
export function show(id, shown) {
  byId(id).hidden = !shown;
}

/**
 * Runs a change of the document. If that hides or removes what had the keyboard's focus, the focus goes to the nearest
 * container that can take it, and not back to the top of the page.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const focused = document.activeElement;
  const containers = [];
  for (let node = focused; (node = node?.parentElement?.closest("[tabindex]") ?? null);) {
    containers.push(node);
  }
  change();
  const isShown = (/** @type {Element} */ node) => node.isConnected && !node.closest("[hidden]");
  if (!focused || isShown(focused)) return;
  /** @type {HTMLElement | undefined} */ (containers.find(isShown))?.focus({ preventScroll: true });
}

/**
 * Calls back with the text of a form's one field when it is submitted, and empties the field.
 * @param {string} id
 * @param {(text: string) => void} take
 */
export function onEntry(id, take) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    const input = /** @type {HTMLInputElement} */ (byId(id).querySelector("input"));
    const text = input.value.trim();
    input.value = "";
    take(text);
  });
}
