// The view of one function. It holds the selection, and keeps its four parts in step.

class KernelView {
  constructor() {
    this.listing = new Listing(this);
    this.graph = new Graph(this);
    this.pressure = new Pressure(this);
    byId('listing').onkeydown = event => this.pressed(event);
    byId('find').oninput = () => this.find(0);
    byId('find').onkeydown = event => {
      if (event.key === 'Enter') this.find(event.shiftKey ? -1 : 1);
    };
  }

  show(row) {
    const code = row.isListed ? new Code(readData(`code-${row.id}`)) : null;
    Object.assign(this, { row, code, index: null, register: null, visited: null, relations: [], roles: new Map() });
    showHeading(row, code);
    byId('pressure').hidden = byId('panes').hidden = !code;
    byId('unlisted').hidden = !!code;
    byId('find').value = byId('found').textContent = '';
    if (!code) {
      setChildren(
        byId('unlisted'),
        'This page has no listing of it. For one that has, run ',
        html('code', {}, 'wavelens report'),
        ' with ',
        html('code', {}, '-k'),
        ' and this name:',
        html('pre', {}, row.symbol),
      );
      return;
    }
    this.pressure.show(code);
    this.graph.show(code);
    this.listing.show(code);
    showSelection(this);
    showOverview(this);
    byId('listing').focus();
  }

  /** Selects an instruction, or one of its registers; with `null`, nothing. */
  select(index, register = null) {
    Object.assign(this, { index, register, visited: null });
    this.relations = index === null ? [] : this.code.relationsOf(index, register);
    this.roles = new Map(
      this.relations.toReversed().flatMap(({ role, entries }) => entries.map(([other]) => [other, role])),
    );
    this.listing.rows.redraw();
    this.graph.rows.redraw();
    this.pressure.mark(index, this.roles);
    showSelection(this);
    history.replaceState(null, '', `#${this.row.id}${index === null ? '' : `:${index}`}`);
  }

  go(index, isNear = false) {
    this.listing.reveal(index, isNear);
    this.select(index);
  }

  /** Shows an instruction and keeps the selection. */
  visit(index) {
    this.visited = index;
    this.listing.reveal(index);
    this.listing.rows.redraw();
  }

  /** Whether a register of an instruction holds the value that is selected. */
  highlights(index, register) {
    if (!this.register || !overlap(register, this.register)) return false;
    const has = role => this.relations.some(it => it.role === role && it.entries.some(([other]) => other === index));
    const isChosen = index === this.index && register.at === this.register.at;
    return isChosen || (register.writes && has('defines')) || (register.reads && has('uses'));
  }

  scrolled(first, last) {
    if (!this.code) return;
    this.pressure.follow(first, last);
    this.graph.follow(first, last);
  }

  pressed(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const target =
      this.index === null ? null : (this.code.targetOf(this.index) ?? this.relations[0]?.entries[0]?.[0] ?? null);
    if (step && this.index !== null) this.go(Math.max(0, Math.min(this.code.length - 1, this.index + step)), true);
    else if (event.key === 'Enter' && target !== null) this.go(target);
    else if (event.key === 'Escape') this.select(null);
    else return;
    event.preventDefault();
  }

  /** Goes to the next match in a direction; with 0, the selected instruction may stay. */
  find(direction) {
    const { code } = this;
    const wanted = byId('find').value.trim().toLowerCase();
    const holds = text => text?.toLowerCase().includes(wanted);
    const lines = new Set(
      code.source.starts.filter(([, line]) => holds(code.source.lines[line][2])).map(([index]) => index),
    );
    const offset = /^(0x)?[0-9a-f]+$/.test(wanted)
      ? Number(BigInt(`0x${wanted.replace('0x', '')}`) - BigInt(code.address))
      : -1;
    const fits = index =>
      holds(code.texts[index]) || holds(code.labels[index]) || lines.has(index) || code.offsets[index] === offset;
    const matches = wanted ? [...code.texts.keys()].filter(fits) : [];
    const next = partitionPoint(matches, index => index < (this.index ?? 0) + Math.max(0, direction));
    const place = (next + Math.min(0, direction) + matches.length) % matches.length;
    byId('found').textContent = !wanted
      ? ''
      : matches.length > 0
        ? `${number(place + 1)} of ${number(matches.length)}`
        : 'no match';
    if (matches.length > 0) this.go(matches[place]);
  }
}

function showHeading(row, code) {
  setChildren(byId('name'), functionName(row.name));
  byId('name').title = `${row.name}\n${row.symbol}`;
  const tile = (classes, heading, ...value) => html('div', `tile ${classes}`, html('span', 'dim', heading), value);
  const figure = key =>
    row[key] !== null &&
    (row[key] > 0 || !['agprs', 'scratch'].includes(key)) &&
    tile(row[key] > 0 && COSTLY.includes(key) ? 'costly' : '', HEADINGS[key], html('b', {}, number(row[key])));
  const occupancy = code?.occupancy;
  const pips =
    occupancy && Array.from({ length: occupancy.most }, (_, wave) => html('i', wave < occupancy.waves ? 'on' : ''));
  setChildren(
    byId('figures'),
    ['vgprs', 'agprs', 'sgprs', 'lds', 'scratch', 'spills', 'size'].map(figure),
    occupancy ? tile('occupancy', occupancy.text, html('div', 'pips', pips)) : row.occupancy > 0 && figure('occupancy'),
    code && html('div', 'tile wide', mixLegend(code.mix), mixBar(code.mix)),
  );
}
