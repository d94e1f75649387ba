// Building the page. Text enters it as text nodes alone, so a label is never markup.

export const $ = (selector, within = document) => within.querySelector(selector);

// element("p.quiet", {title: "…"}, "text", child). Children that are false or null are left out.
export function element(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  if (content[0]?.constructor === Object) Object.assign(made, content.shift());
  made.append(...content.filter(Boolean));
  return made;
}

export function fill(selector, text) {
  const target = $(selector);
  if (target.textContent !== (text || "")) target.textContent = text || "";
  target.hidden = !text;
}

// A card with a heading, or nothing if it would be empty.
export const card = (id, heading, items) =>
  items.length > 0 &&
  element("section.card", element("h2", heading), element("ol", { id }, ...items));

export const replace = (selector, ...children) =>
  $(selector).replaceChildren(...children.filter(Boolean));
