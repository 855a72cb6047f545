/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Names, states and messages come from players. They are put on the page only as children, which stay text.
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes, ...children) {
  const isDrawing = ['svg', 'g', 'path'].includes(tag);
  const made = isDrawing ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * Replaces only the children that differ, so that a refresh takes no focus, selection or click away.
 * @param {Element} parent
 * @param {(Node | string)[]} children
 */
export function fill(parent, ...children) {
  const old = [...parent.childNodes];
  children.forEach((child, index) => {
    const node = typeof child === 'string' ? new Text(child) : child;
    if (!old[index]) parent.append(node);
    else if (!old[index].isEqualNode(node)) old[index].replaceWith(node);
  });
  old.slice(children.length).forEach((node) => node.remove());
}

/** @param {string} status */
export const badge = (status) => make('span', { class: 'badge', 'data-status': status }, status);
