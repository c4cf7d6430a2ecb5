// Building elements. Strings only ever become text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return put(element, children);
}

// put replaces an element's children. Lists are flattened, and false or missing ones are left out.
export function put(element, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) content.append(child);
  }
  element.replaceChildren(content);
  return element;
}

export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// link makes a link of a web or mail address, and mere text of any other.
export function link(address, ...label) {
  if (!/^(https?:\/\/|mailto:)/i.test(address)) return h("span", {}, label);
  return h("a", { href: address, title: address, target: "_blank", rel: "noopener noreferrer" }, label);
}

const outlineTags = new Set(
  "strong em del code pre blockquote ul ol li table tr th td br hr h1 h2 h3 h4 h5 h6".split(" "),
);

// formatted builds the elements of an outline from the server.
export function formatted(nodes = []) {
  return nodes.map(({ tag, text, href, start, children }) => {
    if (!tag) return text;
    if (tag === "a") return link(href, formatted(children));
    return h(outlineTags.has(tag) ? tag : "span", { start }, formatted(children));
  });
}

export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

// select takes its options as pairs of value and label.
export function select(options, chosen, onchoose) {
  return h("select", { onchange: (event) => onchoose(event.target.value) },
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

// badge takes a tone: good, warn, bad or none.
export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

export function dots() {
  return h("span", { class: "dots", "aria-hidden": "true" }, h("i"), h("i"), h("i"));
}

// alertLine is where a page says what went wrong. It takes no room while it is empty.
export function alertLine(text) {
  return h("p", { class: "alert", role: "alert" }, text);
}

// following makes a change, and keeps a scroller at its end if that is where it was.
export function following(scroller, change) {
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 48;
  change();
  if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
}
