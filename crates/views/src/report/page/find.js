// Finds text in the listing, and highlights it.

const ONE_REGISTER = /^([vsa])(\d+)$/;

class Find {
  constructor(view) {
    Object.assign(this, { view, wanted: '' });
    byId('find').oninput = () => this.search();
    byId('find').onkeydown = event => {
      if (event.key === 'Enter') this.step(event.shiftKey ? -1 : 1);
    };
    byId('whole').onclick = () => {
      byId('whole').setAttribute('aria-pressed', !this.isWhole);
      this.search();
    };
  }

  get isWhole() {
    return byId('whole').getAttribute('aria-pressed') === 'true';
  }

  clear() {
    this.wanted = byId('find').value = byId('found').textContent = '';
  }

  /** The `[start, end]` of each match in a text. A register is always a whole word, and is found in a range too. */
  matchesIn(text) {
    if (!this.wanted || !text) return [];
    return [...text.matchAll(this.pattern)]
      .filter(({ 1: low, 2: high }) => low === undefined || (low <= this.register && this.register <= high))
      .map(({ 0: found, index }) => [index, index + found.length]);
  }

  search() {
    const { code } = this.view;
    const wanted = (this.wanted = byId('find').value.trim().toLowerCase());
    const [, file, register] = ONE_REGISTER.exec(wanted) ?? [];
    const literal = wanted.replace(
      /[^\w ]/g,
      character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
    const [before, after] = [/^\w/, /\w$/].map(edge => (this.isWhole && edge.test(wanted) ? '\\b' : ''));
    const source = file ? `\\b${file}(?:${register}\\b|\\[(\\d+):(\\d+)\\])` : before + literal + after;
    [this.pattern, this.register] = [new RegExp(source, 'gi'), Number(register)];

    const holds = text => this.matchesIn(text).length > 0;
    const lines = new Set(
      code.source.starts.filter(([, line]) => holds(code.source.lines[line][2])).map(([index]) => index),
    );
    const addressed = file ? null : code.indexAt(wanted);
    const fits = index =>
      index === addressed || lines.has(index) || [code.texts, code.labels, code.remarks].some(it => holds(it[index]));
    this.matches = wanted ? [...code.texts.keys()].filter(fits) : [];
    this.step(0);
    this.view.listing.rows.redraw();
  }

  /** Goes to the next match in a direction; with 0, the selected instruction may stay. */
  step(direction) {
    const { matches, view } = this;
    if (!this.wanted || matches.length === 0) return void (byId('found').textContent = this.wanted && 'no match');
    const next = partitionPoint(matches, index => index < (view.index ?? 0) + Math.max(0, direction));
    const place = (next + Math.min(0, direction) + matches.length) % matches.length;
    byId('found').textContent = `${number(place + 1)} of ${number(matches.length)}`;
    view.go(matches[place]);
  }

  /** Puts a `mark` around the matches in an element. One may run through several of its text nodes. */
  highlight(element) {
    const matches = this.matchesIn(element.textContent);
    if (matches.length === 0) return;
    const [walker, nodes] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), []];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    let offset = 0;
    for (const node of nodes) {
      const { data } = node;
      const cuts = [0, ...matches.flat().map(at => clamped(at - offset, 0, data.length)), data.length];
      const pieces = cuts.slice(1).map((end, place) => data.slice(cuts[place], end));
      node.replaceWith(...pieces.map((piece, place) => (place % 2 && piece ? html('mark', {}, piece) : piece)));
      offset += data.length;
    }
  }
}
