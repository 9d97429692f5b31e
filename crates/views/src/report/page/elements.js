// Builds elements. Text always goes in as text nodes, so no name from a file can become markup.

const byId = id => document.getElementById(id);
const number = value => value.toLocaleString('en-US');
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;
const clamped = (value, least, most) => Math.max(least, Math.min(most, value));
const largest = values => values.reduce((most, value) => Math.max(most, value), 0);
const sum = values => values.reduce((total, value) => total + value, 0);

/** The JSON that `html.rs` has compressed into an element. */
function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream('deflate'))).json();
}

/** Attributes whose names start with `on` are listeners. Children may be lists, and `false` or `null` for none. */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? { class: attributes } : attributes)) {
    if (name.startsWith('on')) element[name] = value;
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function setChildren(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

function addTo(map, key, value) {
  if (map.has(key)) map.get(key).push(value);
  else map.set(key, [value]);
}

/** The first index at which `isBefore` stops holding. */
function partitionPoint(items, isBefore) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A C++ name with all but its own word dimmed. */
function functionName(name) {
  const [, own, rest] = /^(?:void )?((?:\(anonymous namespace\)|[^<(])*)(.*)$/s.exec(name);
  return own ? [html('b', {}, own), html('span', 'dim', rest)] : [name || '(code with no name)'];
}

/** A bar divided by kinds of instruction. */
function mixBar(mix) {
  const part = ([kind, count]) => html('i', { class: kind, style: `flex:${count}`, title: `${number(count)} ${kind}` });
  return html('div', 'mix', byCount(mix).map(part));
}

function mixLegend(mix) {
  return html(
    'div',
    'legend',
    byCount(mix).map(([kind, count]) => html('span', kind, `${number(count)} ${kind}`)),
  );
}

const byCount = mix => Object.entries(mix).sort((a, b) => b[1] - a[1]);

/** A scrolling list of rows of one height, of which only those in sight are in the document. */
class Rows {
  static SPARE = 8;

  /**
   * `drawn(first, end)` is called when rows have come or gone, and `moved(top, bottom)` with the rows at the edges. The
   * element `heading` scrolls sideways with the rows.
   */
  constructor(scroller, height, makeRow, { drawn, moved, heading } = {}) {
    Object.assign(this, { scroller, height, makeRow, drawn, moved, count: 0, first: 0, end: 0 });
    this.inSight = html('div', 'in-sight');
    this.sheet = html('div', 'sheet', this.inSight);
    scroller.replaceChildren(this.sheet);
    scroller.addEventListener('scroll', () => {
      if (heading) heading.scrollLeft = scroller.scrollLeft;
      this.update();
    });
    new ResizeObserver(() => this.update()).observe(scroller);
  }

  reset(count) {
    this.count = count;
    this.sheet.style.height = `${count * this.height}px`;
    this.scroller.scrollTop = 0;
    this.redraw();
  }

  redraw() {
    this.inSight.replaceChildren();
    this.first = this.end = -1;
    this.update();
  }

  update() {
    const { scrollTop, clientHeight } = this.scroller;
    const end = Math.min(this.count, Math.ceil((scrollTop + clientHeight) / this.height) + Rows.SPARE);
    const first = Math.min(end, Math.max(0, Math.floor(scrollTop / this.height) - Rows.SPARE));
    // Before the document changes, so that nothing has to be laid out twice.
    this.moved?.(scrollTop / this.height, (scrollTop + clientHeight) / this.height);
    if (first === this.first && end === this.end) return;
    if (first >= this.end || end <= this.first) {
      this.inSight.replaceChildren();
      this.first = this.end = first;
    }
    for (; this.first < first; this.first++) this.inSight.firstChild.remove();
    for (; this.end > end; this.end--) this.inSight.lastChild.remove();
    while (this.first > first) this.inSight.prepend(this.makeRow(--this.first));
    while (this.end < end) this.inSight.append(this.makeRow(this.end++));
    this.inSight.style.top = `${first * this.height}px`;
    this.drawn?.(first, end);
  }

  centre(row) {
    this.scroller.scrollTop = row * this.height - this.scroller.clientHeight / 2;
  }

  /** Scrolls a row to the middle, or by as little as will do, unless it is in sight. */
  reveal(row, isNear = false) {
    const { scrollTop, clientHeight } = this.scroller;
    const [highest, lowest] = [row * this.height, (row + 1) * this.height - clientHeight];
    if (scrollTop > highest || scrollTop < lowest) {
      this.scroller.scrollTop = isNear ? Math.min(highest, Math.max(lowest, scrollTop)) : (highest + lowest) / 2;
      this.update();
    }
  }
}
