// The list of a document's controls, and the refs that stand for them.

const maxListed = 30_000;
const maxVisited = 300_000;
const maxListedChars = 1 << 20;
const menus = 'nav, header, footer, aside, [role=navigation], [role=menubar]';

// A ref is firstRef plus a count, and stays with its node.
let firstRef = 0;
let issued = 0;
let numbers = new WeakMap();
let listed = new Map();

// shownOnHover finds the elements that a style sheet shows only while the pointer is near.
function shownOnHover() {
  const found = new Set();
  let budget = 200;
  const scan = (rules) => {
    for (const rule of rules) {
      const shows = rule.style && (rule.style.visibility === 'visible' || rule.style.display && rule.style.display !== 'none');
      if (shows && rule.selectorText?.includes(':hover') && budget-- > 0) {
        const selectors = rule.selectorText.split(/,(?![^(]*\))/).filter((selector) => selector.includes(':hover') && !selector.includes('::'));
        if (selectors.length) for (const el of document.querySelectorAll(selectors.join().replaceAll(':hover', ':is(*)'))) found.add(el);
      } else if (rule.cssRules?.length && !rule.selectorText && (!rule.media || matchMedia(rule.media.mediaText).matches)) {
        scan(rule.cssRules);
      }
    }
  };
  for (const sheet of document.styleSheets) {
    try {
      scan(sheet.cssRules);
    } catch {
      // The rules of a sheet from another origin cannot be read.
    }
  }
  return found;
}

function scrolls(el, style, axis) {
  const [overflow, extra] = axis === 'x' ? [style.overflowX, () => el.scrollWidth - el.clientWidth] : [style.overflowY, () => el.scrollHeight - el.clientHeight];
  return (overflow === 'auto' || overflow === 'scroll') && extra() > 1;
}

// builtRole is for what a site builds without telling assistive technology.
function builtRole(el, style, around) {
  if (around.inControl || el.localName === 'html' || el.localName === 'body' || el.localName === 'label' && el.control) return '';
  if (scrolls(el, style, 'y') && el.scrollHeight > el.clientHeight + 40) return 'scrollable';
  const invites = style.cursor === 'pointer' && !around.pointer || el.hasAttribute('onclick') || attr(el, 'draggable') === 'true' ||
    (style.cursor === 'grab' || style.cursor === 'move') && !around.pointer || attr(el, 'tabindex') === '0' && el.childElementCount < 3;
  return invites && el.getClientRects().length ? 'clickable' : '';
}

function valueOf(el, role) {
  if (el.localName === 'select') return [...el.selectedOptions].map((option) => option.label).join(', ');
  if (isFileInput(el)) return [...el.files].map((file) => file.name).join(', ');
  if (el.localName === 'input' && (role === 'button' || isToggle(el))) return '';
  // An editor takes its keys by a text area that it clips away, and may leave any old text in it.
  if (el.localName === 'textarea' && el.parentElement?.offsetHeight === 0 && getComputedStyle(el.parentElement).overflow === 'hidden') return '';
  if (el.localName === 'input' || el.localName === 'textarea') {
    return el.value && (el.type === 'password' || /(current|new)-password/i.test(attr(el, 'autocomplete'))) ? '••••••••' : el.value;
  }
  if (isEditor(el) || role === 'textbox' || role === 'combobox') return el.innerText?.trim() ?? '';
  return attr(el, 'aria-valuetext') || attr(el, 'aria-valuenow');
}

function checkedOf(el) {
  if (isToggle(el)) return el.indeterminate ? 'mixed' : String(el.checked);
  if (el.localName === 'option') return el.closest('select')?.multiple ? String(el.selected) : '';
  return /^(true|false|mixed)$/.exec(attr(el, 'aria-checked') || attr(el, 'aria-pressed'))?.[0] ?? '';
}

// faultOf avoids the browser's words where they tell of the value, which may be a secret.
function faultOf(el) {
  if (el.validity.typeMismatch) return `not a valid ${el.type}`;
  return el.validity.tooShort ? `needs ${el.minLength} characters` : el.validationMessage.slice(0, 200);
}

function describe(el, role, around) {
  const node = { role, name: nameOf(el, role), tag: el.localName };
  if (role === 'Iframe') return el.clientWidth > 1 && el.clientHeight > 1 ? { ...node, childFrameUrl: /^http.{0,2044}/.exec(el.src ?? el.data)?.[0] } : null;
  if (contextRoles.has(role)) return node.name ? node : null;
  return {
    ...node,
    type: el.localName === 'input' ? el.type : undefined,
    value: valueOf(el, role).slice(0, 64 << 10) || undefined,
    checked: checkedOf(el) || undefined,
    disabled: el.matches(':disabled') || attr(el, 'aria-disabled') === 'true' || undefined,
    readOnly: el.matches('input[readonly], textarea[readonly]') && role !== 'combobox' || undefined,
    invalid: el.willValidate && el.matches(':user-invalid') && faultOf(el) || undefined,
    hint: node.name ? undefined : hintAt(el),
    menuHref: role === 'link' && around.inMenu && /^([^#]|#!?\/)/.test(attr(el, 'href')) && el.protocol?.startsWith('http') ? el.href.slice(0, 2048) : undefined,
  };
}

// list gives the controls and what stands between them, in the page's order. With all, it gives the text too.
async function list(freshRef, span, all, maxText, parseWait) {
  if (document.readyState === 'loading') await new Promise((end) => (addEventListener('DOMContentLoaded', end), setTimeout(end, parseWait)));
  if (!firstRef || issued > span - maxListed - 2) [firstRef, issued, numbers] = [freshRef, 0, new WeakMap()];
  listed = new Map();
  const nodes = [];
  const unopened = [];
  let [visited, chars, onHover, text] = [0, 0, null, document.body?.innerText ?? ''];
  const full = () => nodes.length >= maxListed || visited > maxVisited || chars > maxListedChars;
  const add = (target, node) => {
    if (!numbers.has(target)) numbers.set(target, firstRef + issued++);
    listed.set(numbers.get(target), target);
    nodes.push({ ref: 'e' + numbers.get(target), ...node });
    chars += node.name.length + (node.value?.length ?? 0) + (node.menuHref?.length ?? 0);
  };
  const visit = (el, around) => {
    if (++visited, unrendered.has(el.localName) || el.hasAttribute('inert') || around.depth > 500) return;
    // A styled box or file field hides the real one, and leaves its label to be clicked.
    const standsIn = () => isToggle(el) && [...el.labels].some((label) => label.checkVisibility({ visibilityProperty: true })) || isFileInput(el);
    if (attr(el, 'aria-hidden') === 'true' && !standsIn()) return;
    const style = getComputedStyle(el);
    const hidden = style.display === 'none' || style.visibility !== 'visible';
    const revealed = hidden && (around.revealed && style.display !== 'none' || standsIn() || el.localName === 'area' || (onHover ??= shownOnHover()).has(el));
    if (style.display === 'none' && !revealed) return;
    const role = hidden && !revealed ? '' : roleOf(el) || builtRole(el, style, around);
    const node = role && (role !== 'image' || !around.inControl) && describe(el, role, around);
    if (node) add(el, node);
    if (el.localName.includes('-') && !rootIn(el) && !closedRoots.has(el) && el.matches(':defined')) unopened.push(el);
    for (const part of text.length <= maxText && rootIn(el)?.children || []) text += part.checkVisibility() && part.innerText ? `\n${part.innerText}` : '';
    const inside = {
      depth: around.depth + 1, revealed, pointer: ['pointer', 'grab', 'move'].includes(style.cursor), inMenu: around.inMenu || el.matches(menus),
      inControl: around.inControl || controlRoles.has(role) && namedByContent.has(role),
    };
    for (const child of el.localName === 'textarea' || role === 'Iframe' ? [] : childrenOf(el)) {
      if (full()) return;
      if (isElement(child)) visit(child, inside);
      else if (all && !hidden && child.nodeType === Node.TEXT_NODE && child.data.trim()) add(child, { role: 'StaticText', name: oneLine(child.data) });
    }
  };
  // Of several modal dialogs, the one on top has the backdrop that covers the corner.
  const root = document.elementFromPoint(0, 0)?.closest('dialog:modal') ?? [...document.querySelectorAll('dialog:modal')].pop() ?? document.documentElement;
  if (root) {
    add(document, { role: 'RootWebArea', name: '' });
    visit(root, { depth: 0 });
    const end = text.length > maxText ? Math.max(text.lastIndexOf('\n', maxText), text.lastIndexOf(' ', maxText), 0) : text.length;
    Object.assign(nodes[0], { text: text.slice(0, end), truncated: end < text.length });
  }
  hosts = unopened.slice(0, 16);
  return JSON.stringify({ url: location.href, title: oneLine(document.title), atAnchor: !!document.querySelector(':target'), firstRef, nodes, truncated: full(), hosts: hosts.length });
}

// hosts are custom elements that may have a closed shadow root, which only DevTools can tell.
let hosts = [];

function nextHost() {
  const host = hosts.pop();
  closedRoots.set(host, undefined);
  return host;
}

function adoptRoot() {
  closedRoots.set(this.host, this);
}

// find gives the node that a ref, an XPath or a CSS selector names, or null. A selector must name only one.
function find({ ref, xpath, css, field }) {
  try {
    if (field) return fieldAt(field);
    if (xpath) return document.evaluate(xpath, document, null, XPathResult.FIRST_ORDERED_NODE_TYPE).singleNodeValue;
    const matches = css ? document.querySelectorAll(css) : [listed.get(ref)];
    return matches.length === 1 ? matches[0] ?? null : null;
  } catch {
    return null; // PinchTab says what is wrong with it
  }
}

const elementOf = (node) => (isElement(node) ? node : node.documentElement ?? parentOf(node));

// inspect answers as PinchTab's route of that name does.
function inspect(target, route, name, maxChars, frameId) {
  const node = find(target);
  const el = node && elementOf(node);
  if (!el) return null;
  const facts = {
    html: () => ({ url: location.href, html: el.outerHTML.slice(0, maxChars), inFrame: window === top ? undefined : { id: frameId, path: pathOf(el) } }),
    text: () => ({ url: location.href, text: (el.innerText ?? el.textContent).slice(0, maxChars) }),
    value: () => ({ value: typeof el.value === 'string' ? el.value.slice(0, maxChars) : null }),
    attr: () => ({ value: el.getAttribute(name)?.slice(0, maxChars) ?? null }),
    checked: () => ({ checked: checkedOf(el) === 'true' }),
    visible: () => ({ visible: el.checkVisibility({ visibilityProperty: true, opacityProperty: true }) }),
    // A hidden box is where its label is.
    box: () => ({ box: ([el, ...isToggle(el) ? el.labels : []].find((part) => part.getClientRects().length) ?? el).getBoundingClientRect() }),
  };
  return JSON.stringify(facts[route]());
}

// pathOf is an XPath for an element in its document, or '' for one in a shadow root.
const pathOf = (el) => (el?.getRootNode() === document ? `xpath:(//*)[${[...document.querySelectorAll('*')].indexOf(el) + 1}]` : '');

// position is a selector by which PinchTab finds the node, or ''.
function position() {
  return window === top ? pathOf(elementOf(this)) : '';
}
