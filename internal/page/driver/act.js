// Aiming, scrolling and waiting. In a function that is about one node, that node is `this`.

function elementAt(x, y) {
  let hit = document.elementFromPoint(x, y);
  for (let inner; hit && (inner = rootIn(hit)?.elementFromPoint(x, y)) && inner !== hit;) hit = inner;
  return hit;
}

const holds = (outer, inner) => [...upFrom(inner)].includes(outer);
const partsOf = (el) => [el, ...el.localName === 'input' ? el.labels ?? [] : []];

// pointOn looks for a place where a click reaches the node. It avoids a control inside, such as a row's Delete button.
function pointOn(node, part) {
  const range = document.createRange();
  range.selectNodeContents(isElement(node) ? part : node);
  const rects = [...isElement(node) ? part.getClientRects() : [], ...range.getClientRects()].slice(0, 8);
  let [second, cover] = [null, null];
  for (const rect of rects) {
    const [left, top] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
    const [width, height] = [Math.min(rect.right, innerWidth) - left, Math.min(rect.bottom, innerHeight) - top];
    for (const [across, down] of width >= 1 && height >= 1 ? [[0.5, 0.5], [0.1, 0.5], [0.9, 0.5], [0.5, 0.1], [0.5, 0.9]] : []) {
      const point = { x: left + across * width, y: top + down * height };
      const room = { x: Math.min(across, 1 - across) * width, y: Math.min(down, 1 - down) * height };
      const path = [...upFrom(elementAt(point.x, point.y))];
      const depth = path.indexOf(part);
      if (depth < 0) cover ??= path[0] && !holds(path[0], part) ? path[0] : null;
      else if (!path.slice(0, depth).some((inner) => controlRoles.has(roleOf(inner)))) return { point, room };
      else second ??= point;
    }
  }
  return { point: second, cover };
}

// aimAtArea searches its picture, since a part of an image map has no box.
function aimAtArea(area) {
  const picture = [...document.images].find((image) => image.useMap === `#${area.closest('map')?.name}`);
  picture?.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  const [rect, lines] = [picture?.getBoundingClientRect(), 48];
  for (let i = 0; rect && i < lines * lines; i++) {
    const point = { x: rect.left + rect.width * (i % lines + 0.5) / lines, y: rect.top + rect.height * (Math.floor(i / lines) + 0.5) / lines };
    if (elementAt(point.x, point.y) === area) return { point, hovered: area.matches(':hover') };
  }
  return { problem: 'is hidden', final: true };
}

// aim scrolls the node into view and gives a point on it. Failing that it says why, and where the pointer might make it appear.
function aim(clicks) {
  const el = elementOf(this);
  if (!el?.isConnected) return { problem: 'is detached from the page', final: true };
  if (clicks && el.matches(':disabled')) return { problem: 'is disabled' };
  if (el.localName === 'area') return aimAtArea(el);
  // The text or the icon of a control may leave its clicks to that control.
  const through = getComputedStyle(el).pointerEvents === 'none' && !controlRoles.has(roleOf(el)) && [...upFrom(el)].find((up) => controlRoles.has(roleOf(up)));
  let cover = null;
  for (const block of window === top ? [null, 'center', 'end', 'start'] : ['nearest', 'center']) {
    for (const part of through ? [through] : partsOf(el)) {
      if (block) part.scrollIntoView({ block, inline: 'nearest', behavior: 'instant' });
      const found = pointOn(through || this, part);
      if (found.point) return { point: found.point, room: found.room, hovered: part.matches(':hover') };
      cover ??= found.cover;
    }
  }
  for (const outer of cover ? [] : [...upFrom(el)].slice(1, 8)) {
    outer.scrollIntoView({ block: 'nearest', behavior: 'instant' });
    const { point } = pointOn(outer, outer);
    if (point) return { problem: 'is hidden', near: point };
  }
  return { problem: cover ? `is occluded: top=${cover.localName}` : 'is hidden' };
}

// fence keeps the next press from any element but this one, since the page can move between aiming and pressing.
let fenced = null;

function fence() {
  unfence();
  const el = elementOf(this);
  const state = (fenced = { missed: false, end: new AbortController() });
  const signal = AbortSignal.any([state.end.signal, AbortSignal.timeout(10_000)]);
  for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'dblclick', 'auxclick', 'contextmenu']) {
    addEventListener(type, (event) => {
      if (!event.isTrusted) return;
      const hit = elementAt(event.clientX, event.clientY);
      const reaches = partsOf(el).some((part) => holds(part, hit)) || getComputedStyle(el).pointerEvents === 'none' && holds(hit, el);
      if (type === 'pointerdown' && reaches) return state.end.abort();
      state.missed ||= type === 'pointerdown';
      if (!state.missed) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    }, { capture: true, signal });
  }
}

// unfence reports whether a press was kept from another element.
function unfence() {
  fenced?.end.abort();
  const missed = fenced?.missed === true;
  fenced = null;
  return missed;
}

function stateOf() {
  const el = elementOf(this);
  return { option: el.localName === 'option' && el.closest('select') !== null, native: isToggle(el), checked: el.isConnected ? checkedOf(el) : '' };
}

const announce = (el) => ['input', 'change'].forEach((type) => el.dispatchEvent(new Event(type, { bubbles: true, composed: type === 'input' })));

// choose sets an option of the browser's own list, which has no place to click while it is closed.
function choose(selected) {
  const list = this.closest('select');
  if (this.matches(':disabled') || list.matches(':disabled')) return 'is disabled';
  this.selected = selected;
  announce(list);
  return '';
}

// select takes an option's position from 1 or else, as PinchTab does, its value or its text.
function select(wanted, position) {
  const [options, loosely] = [[...this.options ?? []], (text) => text.trim().toLowerCase()];
  const option = options[position - 1] ?? options.find((o) => o.value === wanted) ?? options.find((o) => loosely(o.text) === loosely(wanted)) ??
    options.find((o) => loosely(o.text).includes(loosely(wanted)));
  return option ? choose.call(option, true) : 'has no such option';
}

// paste offers text to an editor as a paste does, since some drop or double the line breaks of any other insertion, and some indent after them.
// Text that is meant as keys is not pasted into a hidden field, which may be a terminal's.
async function paste(text, asKeys) {
  const [el, clipboardData] = [elementOf(this), new DataTransfer()];
  const takesCode = el.editContext || el.localName === 'textarea' && (el.offsetHeight <= 19 || el.offsetWidth <= 2); // one that sits at the caret
  if (!(takesCode && !asKeys) && !(el.isContentEditable && text.includes('\n'))) return 'takes no paste';
  if (asKeys) el.focus();
  clipboardData.setData('text/plain', text);
  let changed = false;
  const observer = new MutationObserver(() => changed = true);
  observer.observe(el, { subtree: true, childList: true, characterData: true });
  const heard = !el.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true, composed: true }));
  if (!heard) await new Promise((next) => setTimeout(next, 30)); // some let it pass, and put the text in on a timer
  observer.disconnect();
  const unspaced = (lines) => lines.replace(/\s/g, '');
  return heard || changed && unspaced(el.textContent).includes(unspaced(text)) ? '' : 'takes no paste';
}

// scrollPane moves the pane around the node. Without a node it moves the page or, if that is fixed, its largest pane.
function scrollPane(dx, dy, point) {
  const axis = dy ? 'y' : 'x';
  const page = document.scrollingElement ?? document.documentElement;
  const movable = (el) => (el.contentDocument ? el.contentDocument.scrollingElement : el !== page && scrolls(el, getComputedStyle(el), axis) && el);
  const start = point ? elementAt(point.x, point.y) : this instanceof Node && elementOf(this);
  let pane = start && [...upFrom(start)].map(movable).find(Boolean);
  if (!start && (dy ? page.scrollHeight <= innerHeight + 1 : page.scrollWidth <= innerWidth + 1)) {
    const area = (el) => el.clientWidth * el.clientHeight;
    pane = [...document.querySelectorAll('*')].slice(0, maxVisited).map(movable).filter(Boolean).sort((a, b) => area(b) - area(a))[0];
  }
  pane ||= page;
  const before = [pane.scrollLeft, pane.scrollTop].join();
  pane.scrollBy({ left: dx, top: dy, behavior: 'instant' });
  return before !== [pane.scrollLeft, pane.scrollTop].join();
}

// reveal scrolls the page to a point above or below the window, and gives where that then is.
function reveal({ x, y }) {
  const before = scrollY;
  if (y < 0 || y >= innerHeight) scrollBy({ top: y - innerHeight / 2, behavior: 'instant' });
  return { x, y: y + before - scrollY };
}

// address is the document's, or that of the origin which it has from its parent. A sandboxed frame may have neither.
const address = () => [location.href, origin].find((text) => text.startsWith('http'))?.slice(0, 2048) ?? '';

// attach puts files into the node, or into the one file field that it labels or holds. It returns what kept it from that.
function attach(files, byChooser, judged) {
  const el = elementOf(this);
  const inside = el.querySelectorAll('input[type=file]');
  const input = [el, el.control, inside.length === 1 && inside[0]].find((field) => field && isFileInput(field));
  if (!input || byChooser && window !== top && !(judged && judged === address())) return 'no field';
  if (input.matches(':disabled')) return 'the file field is disabled';
  if (files.length > 1 && !input.multiple) return 'the field takes only one file';
  const transfer = new DataTransfer();
  for (const { name, type, data } of files) transfer.items.add(new File([Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0))], name, { type }));
  input.files = transfer.files;
  announce(input);
  return '';
}

// changes counts what has happened in the document since watch.
let changes = null;

function watch() {
  changes?.stop();
  const state = (changes = { count: 0, at: performance.now() });
  const note = () => Object.assign(state, { count: state.count + 1, at: performance.now() });
  const [observer, end] = [new MutationObserver(note), new AbortController()];
  observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  for (const type of ['input', 'scroll']) addEventListener(type, note, { capture: true, signal: end.signal });
  addEventListener('focusin', (event) => event.target.matches?.('input, textarea, select, [contenteditable]') && note(), { signal: end.signal });
  const timer = setTimeout(() => state.stop(), 60_000);
  state.stop = () => (observer.disconnect(), end.abort(), clearTimeout(timer));
}

// quiet ends once the document has stood still for two frames, or after limit. It gives a first change up to firstWithin to come.
async function quiet(firstWithin, limit) {
  if (!changes) watch();
  const [state, began, frame] = [changes, performance.now(), 16];
  const moving = () => document.getAnimations().some((a) => a.playState === 'running' && a.effect?.getComputedTiming().endTime <= 2 * limit);
  for (let firstAt = 0; ;) {
    // The timer is for a tab that draws no frames.
    await new Promise((next) => (requestAnimationFrame(() => setTimeout(next)), setTimeout(next, 3 * frame)));
    const now = performance.now();
    if (state.count === 0 && now - began < firstWithin) continue;
    firstAt ||= now;
    if (now - firstAt > limit || now - state.at >= 2 * frame && !moving()) break;
  }
  state.stop();
  changes = null;
}

// whereabouts gives the HTML too if maxHTML is set, and null if that is longer.
function whereabouts(maxHTML) {
  const html = maxHTML ? document.documentElement?.outerHTML ?? '' : '';
  return html.length > maxHTML || location.href.length > 64 << 10 ? null : { url: location.href, title: oneLine(document.title), html };
}

const world = () => globalThis;

return {
  list, nextHost, adoptRoot, find, inspect, position, fromFrame, focus, fill, insert, select,
  aim, fence, unfence, stateOf, choose, paste, scrollPane, reveal, address, attach, watch, quiet, whereabouts, world,
};
