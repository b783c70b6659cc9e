// Every node is made here. A string child becomes a text node, so a post is never read as markup.

export const $ = (selector) => document.querySelector(selector);

export function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** The rows of a <dl>, without those that have no value. */
export function terms(values) {
  return Object.entries(values)
    .filter(([, value]) => value != null)
    .map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}

export function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

/** Give `node` these children if its text would change, so that a selection in it lasts. */
export function update(node, children) {
  const text = children.map((child) => child.textContent ?? child).join("");
  if (text !== node.textContent) node.replaceChildren(...children);
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child != null));
  return node;
}
