// The listing: instructions with labels, source lines and findings among them, and branch arrows beside them.

const ROW_HEIGHT = 20;
const LANE_WIDTH = 7;

/** The width to which the listing scrolls sideways at most, in characters. */
const LONGEST_ROW = 400;

/**
 * An instruction's text in colours. With `decorate`, each register goes through that; with `link`, the operand that
 * names where it leads.
 */
function instructionText(code, index, decorate, link) {
  const text = code.texts[index];
  const mnemonics = [...text.matchAll(/(?<=^|:: )\S+/g)].map(({ 0: name, index: at }) => ({
    name,
    at,
    isMnemonic: true,
  }));
  const parts = [];
  let done = 0;
  for (const word of [...mnemonics, ...(decorate ? code.registersOf(index) : [])].sort((a, b) => a.at - b.at)) {
    parts.push(
      text.slice(done, word.at),
      word.isMnemonic ? html('span', code.kindOf(index), word.name) : decorate(word),
    );
    done = word.at + word.name.length;
  }
  const [, rest, operand] = /^(.*?)(\S*)$/s.exec(text.slice(done));
  return [parts, rest, link && operand ? link(operand) : operand];
}

/** A listener for clicks that leaves alone those which select text. */
const whenPlain = listener => event => {
  if (event.shiftKey || !getSelection().isCollapsed) return;
  event.stopPropagation();
  listener();
};

class Listing {
  constructor(view) {
    this.view = view;
    this.arrows = svg('svg', 'arrows');
    this.rows = new Rows(byId('listing'), ROW_HEIGHT, row => this.row(row), {
      drawn: (first, end) => this.drawn(first, end),
      moved: (top, bottom) => this.moved(top, bottom),
      heading: byId('listing-head'),
    });
    this.copying = new Copying(this);
    this.rows.sheet.append(this.arrows);
  }

  show(code) {
    this.code = code;
    // Each row belongs to an instruction; `extras` has those that are not the instruction itself.
    this.owners = [];
    this.extras = new Map();
    this.rowOf = new Uint32Array(code.length);
    const add = (index, extra) => this.extras.set(this.owners.push(index) - 1, extra);
    const [lines, arrivals] = [new Map(code.source.starts), new Map()];
    for (let index = 0; index < code.length; index++) {
      if (index in code.labels) {
        arrivals.set(index, this.owners.length);
        add(index, { label: code.labels[index] });
      }
      if (lines.has(index)) add(index, { line: lines.get(index) });
      this.rowOf[index] = this.owners.push(index) - 1;
      code.findingsAt.get(index)?.forEach(finding => add(index, { finding }));
    }
    const arrival = index => arrivals.get(index) ?? this.rowOf[index];
    const branches = code.blocks.filter(block => block.taken !== null);
    const pairs = branches.map(block => [this.rowOf[block.last], arrival(code.blocks[block.taken].first)]);
    this.bundles = bundleArrows(pairs, this.owners.length, 8);
    this.gutter = 18 + LANE_WIDTH * largest(this.bundles.map(bundle => bundle.lane));
    const pane = byId('listing-pane');
    pane.classList.toggle('traced', !!code.trace);
    pane.style.setProperty('--gutter', `${this.gutter}px`);
    pane.style.setProperty('--address', `${7.5 * Math.max(8, code.addressOf(code.length).length + 1)}px`);
    const longest = largest(this.owners.map((_, row) => this.plainText(row).length));
    pane.style.setProperty('--longest', `${Math.min(LONGEST_ROW, longest)}ch`);
    this.copying.start(null);
    this.rows.reset(this.owners.length);
    this.rows.scroller.scrollLeft = 0;
  }

  /** A row as a line of assembly. All that is not code is a comment. */
  plainText(row) {
    const [index, extra] = [this.owners[row], this.extras.get(row)];
    if (extra?.label) return `${extra.label}:`;
    if (extra?.finding) return `    ; ${extra.finding.severity}: ${extra.finding.message}`;
    if (extra) {
      const [file, lineNumber, text] = this.code.source.lines[extra.line];
      return `    ; ${file}:${lineNumber} ${text}`.trimEnd();
    }
    const remark = this.remark(index);
    return `    ${this.code.texts[index]}${remark ? `  ; ${remark}` : ''}`;
  }

  row(row) {
    const element = this.plainRow(row);
    element.classList.toggle('picked', this.copying.has(row));
    this.view.find.highlight(element.lastChild);
    return element;
  }

  plainRow(row) {
    const { code, view } = this;
    const [index, extra] = [this.owners[row], this.extras.get(row)];
    const block = code.blocks[code.blockOf(index)];
    const nesting = html('span', { class: 'nesting', style: `--depth:${Math.min(6, code.loopDepth(index))}` });
    const line = (classes, margin, ...text) =>
      html(
        'div',
        {
          class: `row ${classes}${block.runs ? '' : ' dead'}`,
          'data-index': index,
          onclick: whenPlain(() => (view.select(index), this.copying.start(row), Link.update())),
        },
        html('span', 'margin', margin),
        nesting,
        html('span', 'text', text),
      );

    if (extra?.label) {
      const loop = code.loops[block.loop];
      const isHeader = loop && code.blocks[loop.header].first === index;
      return line(
        'label',
        [],
        `${extra.label}:`,
        isHeader && html('span', 'remark', `  ; loop of ${counted(sum(Object.values(loop.mix)), 'instruction')}`),
      );
    }
    if (extra?.finding) {
      const { severity, message } = extra.finding;
      return fill(line(`finding ${severity}`, [], html('b', {}, `${severity} `), message), { title: message }, []);
    }
    if (extra) {
      const [file, lineNumber, text] = code.source.lines[extra.line];
      const isCurrent = view.index !== null && code.lineOf(view.index) === extra.line;
      return line(isCurrent ? 'source current' : 'source', [], html('span', 'place', `${file}:${lineNumber} `), text);
    }
    const role = view.roles.get(index) ?? '';
    const register = it =>
      html(
        'span',
        {
          class: view.highlights(index, it) ? `register ${it.writes ? 'defines' : 'uses'}` : 'register',
          onclick: whenPlain(() => (view.select(index, it), Link.update())),
        },
        it.name,
      );
    const classes = `instruction ${role}${index === view.index ? ' selected' : ''}${index === view.visited ? ' visited' : ''}`;
    const leads = code.targetOf(index) !== null || index in code.callees;
    const link = text => html('a', { class: 'target', onclick: whenPlain(() => view.follow(index)) }, text);
    const [remark, isInRemark] = [this.remark(index), index in code.remarks];
    return line(
      classes,
      this.margin(index),
      instructionText(code, index, register, leads && !isInRemark && link),
      remark && html('span', 'remark', '  ; ', leads && isInRemark ? link(remark) : remark),
    );
  }

  margin(index) {
    const { code } = this;
    const [hits, heat, live] = [code.trace?.hits[index], code.heat?.[index], code.vectors[index]];
    return [
      html('span', 'hits', hits > 0 && number(hits)),
      html('span', 'heat', hits > 0 && meter(heat / (code.mostHeat || 1), number(heat))),
      html('span', 'address', code.addressOf(index)),
      html(
        'span',
        live > 0 && live === code.mostVectors ? 'live peak' : 'live',
        meter(live / (code.mostVectors || 1), live),
      ),
    ];
  }

  remark(index) {
    const { code } = this;
    const operations = [...new Set(code.waits[index]?.map(([operation]) => operation))];
    const more = operations.length > 1 ? ` and ${operations.length - 1} more` : '';
    return operations.length > 0 ? `← ${code.texts[operations[0]].split(' ')[0]}${more}` : code.remarks[index];
  }

  drawn(first, end) {
    if (!this.code) return;
    const y = row => (row - first + 0.5) * ROW_HEIGHT + 0.5;
    const { index } = this.view;
    const isActive = bundle =>
      index !== null && (this.owners[bundle.to] === index || bundle.sources.includes(this.rowOf[index]));
    const shape = { x: this.gutter - 2.5, side: -1, gap: 10, spacing: LANE_WIDTH, leave: y, arrive: y, isActive };
    fill(this.arrows, { height: (end - first) * ROW_HEIGHT, style: `top:${first * ROW_HEIGHT}px` }, []);
    setChildren(this.arrows, drawArrows(this.bundles, first, end, shape));
  }

  moved(top, bottom) {
    const owner = row => this.owners[Math.min(this.owners.length - 1, Math.floor(row))] ?? 0;
    if (this.code) this.view.scrolled(owner(top), owner(bottom));
  }

  /** The instruction in the middle of those in sight. */
  get middle() {
    const { scrollTop, clientHeight } = this.rows.scroller;
    return this.owners[Math.min(this.owners.length - 1, Math.round((scrollTop + clientHeight / 2) / ROW_HEIGHT))];
  }

  shows(index) {
    const { scrollTop, clientHeight } = this.rows.scroller;
    const middle = (this.rowOf[index] + 0.5) * ROW_HEIGHT;
    return scrollTop <= middle && middle <= scrollTop + clientHeight;
  }

  centre(index) {
    this.rows.centre(this.rowOf[index]);
  }

  reveal(index, isNear) {
    this.rows.reveal(this.rowOf[index], isNear);
  }
}
