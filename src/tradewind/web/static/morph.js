// Makes part of the page match a fresh copy, touching only what differs, so that focus, scroll and typing survive.

// The reader or a script may have set these, and the server knows nothing of that.
const LOCAL_ATTRIBUTES = new Set(["style", "open", "aria-busy"]);

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // An element with data-keep belongs to a script for as long as its id stays the same.
  if (old.hasAttribute("data-keep") || old.isEqualNode(fresh)) return;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !LOCAL_ATTRIBUTES.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && name !== "open") old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function keyOf(node) {
  // Not `.id`, which on a form gives its field of that name.
  const id = node.getAttribute?.("id");
  return id ? `${node.nodeName}#${id}` : node.nodeName;
}

function morphChildren(parent, fresh) {
  const unused = Map.groupBy([...parent.childNodes].reverse(), keyOf);
  const pairs = [...fresh.childNodes].map((child) => [unused.get(keyOf(child))?.pop(), child]);
  // First, so that the nodes that stay need not be moved, which would take the focus from them.
  for (const nodes of unused.values()) nodes.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const [old, child] of pairs) {
    if (old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? child, next);
    if (old) morph(old, child);
  }
}

export async function fetchPage(url, options) {
  const response = await fetch(url, { ...options, headers: { Accept: "text/html" } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, page };
}
