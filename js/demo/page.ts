// The few ways in which the demo changes its page. All that comes from a model is set as text.

export function element<Type = HTMLElement>(id: string): Type {
  return document.getElementById(id) as Type;
}

export function say(state: "loading" | "passed" | "failed" | "undecided", text: string): void {
  element("verdict").dataset.state = state;
  element("verdict").textContent = text;
}

export function addRow(table: string, heading: string, text: string): void {
  const row = element<HTMLTableElement>(table).insertRow();
  row.appendChild(document.createElement("th")).textContent = heading;
  row.insertCell().textContent = text;
}

export async function read(name: string): Promise<Response> {
  const response = await fetch(name, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${name}: HTTP ${response.status}`);
  return response;
}

export function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  children: (Node | string)[] = [],
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
