/** Strings become text nodes, which is the only way that users' text enters the page. */
export const element = (tag: string, className: string, ...children: ReadonlyArray<Node | string>): HTMLElement => {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
};

export const byId = <T extends HTMLElement>(id: string, type: new () => T): T => {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
};

/** Leaves the page alone when nothing has changed, so that a selection or a tooltip stays. */
export const fill = (parent: HTMLElement, children: ReadonlyArray<Node>): void => {
  const isSame =
    parent.childNodes.length === children.length &&
    children.every((child, index) => child.isEqualNode(parent.childNodes[index] ?? null));
  if (!isSame) parent.replaceChildren(...children);
};
