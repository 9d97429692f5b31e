// The view of one function. It holds the selection, and keeps its four parts in step.

class KernelView {
  constructor() {
    this.listing = new Listing(this);
    this.graph = new Graph(this);
    this.pressure = new Pressure(this);
    this.find = new Find(this);
    byId('previous').onclick = () => this.stepFinding(-1);
    byId('next').onclick = () => this.stepFinding(1);
  }

  /** `code` is `null` for a function with no listing. */
  show(row, code) {
    Object.assign(this, { row, code, index: null, register: null, visited: null, relations: [], roles: new Map() });
    this.finding = null;
    showHeading(row, code);
    byId('pressure').hidden = byId('panes').hidden = !code;
    byId('unlisted').hidden = !!code;
    this.find.clear();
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
  }

  /** Its share of the link: the selected instruction, and the one that is shown if that is out of sight. */
  get parts() {
    const { code, index, listing } = this;
    if (!code?.length) return {};
    const isElsewhere = index === null ? byId('listing').scrollTop > 0 : !listing.shows(index);
    return { at: index !== null && code.addressOf(index), shown: isElsewhere && code.addressOf(listing.middle) };
  }

  /** `scrollTop` is known when Back leads here. */
  restore({ at, shown }, scrollTop) {
    if (!this.code) return;
    const [index, middle] = [at, shown ?? at].map(address => this.code.indexAt(address));
    if (scrollTop === undefined && middle !== null) this.listing.centre(middle);
    else byId('listing').scrollTop = scrollTop ?? 0;
    this.select(index);
    byId('listing').focus({ preventScroll: true });
  }

  /** Selects an instruction, or one of its registers; with `null`, nothing. */
  select(index, register = null) {
    Object.assign(this, { index, register, visited: null });
    this.listing.copying.start(this.listing.rowOf[index] ?? null);
    if (this.finding?.at !== index) this.finding = this.code.findingsAt.get(index)?.[0] ?? this.finding;
    this.relations = index === null ? [] : this.code.relationsOf(index, register);
    this.roles = new Map(
      this.relations.toReversed().flatMap(({ role, entries }) => entries.map(([other]) => [other, role])),
    );
    this.listing.rows.redraw();
    this.graph.rows.redraw();
    this.pressure.mark(index, this.roles);
    showSelection(this);
    showFindingPlace(this);
    Link.updateSoon();
  }

  go(index, isNear = false) {
    this.listing.reveal(index, isNear);
    this.select(index);
  }

  /** The same, so that Back returns. */
  jump(index) {
    if (index === this.index) this.go(index);
    else Link.jump(() => this.go(index));
  }

  /** Goes where a branch or a call leads, or else to the first instruction that has to do with this one. */
  follow(index) {
    if (index !== this.index) this.select(index);
    const [target, callee] = [this.code.targetOf(index), this.code.callees[index]];
    if (target === null && callee !== undefined) {
      Link.update();
      location.hash = table.linkTo(callee);
    } else {
      this.jump(target ?? this.relations[0]?.entries[0]?.[0] ?? index);
    }
  }

  /** Shows an instruction and keeps the selection. */
  visit(index) {
    this.visited = index;
    if (!this.listing.shows(index)) Link.jump(() => this.listing.reveal(index));
    this.listing.rows.redraw();
  }

  goToFinding(finding) {
    this.finding = finding;
    this.jump(finding.at);
  }

  /** Goes on from the last finding that was shown, wherever the selection has gone since. */
  stepFinding(direction) {
    const { findings } = this.code;
    const place = this.finding ? findings.indexOf(this.finding) + direction : Math.min(0, direction);
    if (findings.length > 0) this.goToFinding(findings.at(place % findings.length));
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
    Link.updateSoon();
  }

  /** Takes a key wherever the focus is, unless it has a meaning there. */
  pressed(event) {
    const { key, target } = event;
    const [step, hasCommand] = [{ ArrowUp: -1, ArrowDown: 1 }[key], event.ctrlKey || event.metaKey];
    if (!this.code?.length || event.altKey) return;
    if (target.matches('input') && !step) {
      if (key !== 'Escape') return;
      byId('listing').focus();
    } else if (hasCommand) {
      if (key !== 'a') return;
      this.listing.copying.select(0, this.listing.rows.count - 1);
    } else if (step) this.move(step, event.shiftKey);
    else if (key === 'n' || key === 'p') this.stepFinding(key === 'n' ? 1 : -1);
    else if (key === 'Enter' && this.index !== null && !target.matches('button, a')) this.follow(this.index);
    else if (key === 'Escape') this.select(null);
    else return;
    event.preventDefault();
  }

  /** Moves the selection, or takes in one more line for copying. */
  move(step, isExtending) {
    const { copying, rows, middle } = this.listing;
    if (isExtending && copying.anchor !== null) {
      const row = clamped((copying.focus ?? copying.anchor) + step, 0, rows.count - 1);
      copying.select(copying.anchor, row);
      rows.reveal(row, true);
    } else if (this.index === null) this.go(rows.scroller.scrollTop > 0 ? middle : 0);
    else this.go(clamped(this.index + step, 0, this.code.length - 1), true);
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
