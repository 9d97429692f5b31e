// Selects lines of the listing for copying. The browser's own selection cannot do that, since rows leave the document
// when they are out of sight. So it holds a hidden copy of the lines, and is left to itself only within one row.

class Copying {
  constructor(listing) {
    Object.assign(this, { listing, anchor: null, focus: null, pointer: null });
    byId('listing').onmousedown = event => this.pressed(event);
    addEventListener('mousemove', event => this.pointer !== null && this.dragged(event.clientY));
    addEventListener('mouseup', () => this.released());
  }

  /** Selects no lines. A later click with Shift selects from this row on. */
  start(row) {
    const hadLines = this.focus !== null;
    [this.anchor, this.focus] = [row, null];
    if (!hadLines) return;
    byId('copy').replaceChildren();
    getSelection().removeAllRanges();
    this.paint();
  }

  extend(row) {
    this.anchor ??= row;
    this.focus = row;
    this.paint();
  }

  has(row) {
    return this.focus !== null && (row - this.anchor) * (row - this.focus) <= 0;
  }

  paint() {
    const { inSight, first } = this.listing.rows;
    [...inSight.children].forEach((element, place) => element.classList.toggle('picked', this.has(first + place)));
  }

  /** Hands the lines to the browser's selection. */
  offer() {
    const [first, last] = [this.anchor, this.focus].sort((a, b) => a - b);
    const lines = Array.from({ length: last - first + 1 }, (_, place) => this.listing.plainText(first + place));
    byId('copy').textContent = `${lines.join('\n')}\n`;
    getSelection().selectAllChildren(byId('copy'));
  }

  select(anchor, focus) {
    this.anchor = anchor;
    this.extend(focus);
    this.offer();
  }

  rowAt(y) {
    const { scroller, count } = this.listing.rows;
    const within = clamped(y - scroller.getBoundingClientRect().top, 0, scroller.clientHeight - 1);
    return clamped(Math.floor((scroller.scrollTop + within) / ROW_HEIGHT), 0, count - 1);
  }

  pressed(event) {
    if (event.button !== 0 || !event.target.closest('.row')) return;
    this.pointer = event.clientY;
    if (event.shiftKey) {
      event.preventDefault();
      byId('listing').focus();
      this.extend(this.rowAt(event.clientY));
    } else {
      this.start(this.rowAt(event.clientY));
    }
    requestAnimationFrame(() => this.scrollPastEdge());
  }

  dragged(y) {
    this.pointer = y;
    if (this.focus === null && this.rowAt(y) === this.anchor) return;
    byId('listing').classList.add('picking');
    getSelection().removeAllRanges();
    this.extend(this.rowAt(y));
  }

  scrollPastEdge() {
    if (this.pointer === null) return;
    const { top, bottom } = byId('listing').getBoundingClientRect();
    const beyond = this.pointer - clamped(this.pointer, top, bottom);
    if (beyond !== 0) {
      byId('listing').scrollTop += Math.sign(beyond) * 4 + beyond / 2;
      this.dragged(this.pointer);
    }
    requestAnimationFrame(() => this.scrollPastEdge());
  }

  released() {
    if (this.pointer === null) return;
    this.pointer = null;
    byId('listing').classList.remove('picking');
    if (this.focus !== null) this.offer();
  }
}
