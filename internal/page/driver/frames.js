// What PinchTab cannot do in a frame. In a function that is about one node, that node is `this`.

// fromFrame turns a point in a frame into one in this document.
function fromFrame(target, { x, y }) {
  const owner = find(target);
  const [rect, style] = [owner.getBoundingClientRect(), getComputedStyle(owner)];
  const scale = rect.width / owner.offsetWidth;
  x = rect.left + scale * (x + owner.clientLeft + parseFloat(style.paddingLeft));
  y = rect.top + scale * (y + owner.clientTop + parseFloat(style.paddingTop));
  const hit = elementAt(x, y);
  if (hit === owner) return { point: { x, y } };
  owner.scrollIntoView({ block: 'center', behavior: 'instant' });
  return { problem: `is occluded: top=${hit?.localName}` };
}

// focus, fill and insert return what kept them from it.
function focus() {
  const el = elementOf(this);
  el.focus();
  return holds(el, el.getRootNode().activeElement) ? '' : 'takes no focus';
}

function fill(text) {
  const problem = focus.call(this);
  if (problem || !('value' in this)) return problem; // an editor is typed into afterwards
  const before = this.value;
  this.value = text;
  // The browser drops or bends a value that does not fit the field's type.
  const kept = { range: Number(this.value) === Number(text), color: this.value === text.toLowerCase() }[this.type] ?? (this.value !== '' || !text.trim());
  if (!kept) {
    this.value = before;
    return 'does not take this value; write a number within its range, a date as 2026-12-31, a time as 13:45, and a color as #00ff00';
  }
  announce(this);
  return '';
}

// insert types without the browser's keys, which go to whichever frame has taken the focus.
async function insert(text) {
  const problem = focus.call(this);
  for (const key of problem ? '' : text) {
    let field = document.activeElement; // a row of boxes moves it on
    while (rootIn(field)?.activeElement) field = rootIn(field).activeElement;
    const send = (type) => field.dispatchEvent(new KeyboardEvent(type, { key, bubbles: true, cancelable: true, composed: true }));
    if (send('keydown')) document.execCommand('insertText', false, key);
    send('keyup');
    await new Promise((next) => setTimeout(next));
  }
  return problem;
}

// fieldAt reads a selector as PinchTab would. The listed nodes stand for those in shadow roots.
function fieldAt(selector) {
  const [, last, index, xpath, rest] = /^(?:(last):|nth:(\d+):|(xpath):)?(.*)/s.exec(selector);
  if (xpath) return find({ xpath: rest });
  return [...new Set([...document.querySelectorAll(rest), ...listed.values()])].filter((node) => node.matches?.(rest)).at(last ? -1 : index ?? 0) ?? null;
}
