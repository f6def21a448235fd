// Builds elements. Text only ever becomes text nodes: the policy forbids turning a string into markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The policy refuses a style attribute, but not the object behind it.
    else if (name === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter(Boolean);

/** `h("li.row.unread", {title}, ...children)`. The attributes may be left out; false children are. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (tag === "button") element.type = "button";
  return fill(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** What an element is known by when it is drawn again. */
const nameOf = (element) => element.dataset.key ?? element.getAttribute("href") ?? element.getAttribute("aria-label") ?? element.textContent;

/** Replace the children. The focus moves to the new element of the same name, and the same place among those. */
export function put(parent, ...children) {
  const focused = document.activeElement;
  const name = focused !== parent && parent.contains(focused) && nameOf(focused);
  const namesakes = () => (name ? [...parent.querySelectorAll("a, button, input, summary, [tabindex]")].filter((each) => nameOf(each) === name) : []);
  const place = namesakes().indexOf(focused);
  parent.replaceChildren(...present(children));
  namesakes()[place]?.focus({ preventScroll: true });
}

const drawn = new WeakMap();

/** Like `put`, but only if `facts` differ from last time, so that a push disturbs no hover or selection. */
export function draw(parent, facts, build) {
  const signature = JSON.stringify(facts);
  if (drawn.get(parent) === signature) return;
  drawn.set(parent, signature);
  put(parent, build());
}
