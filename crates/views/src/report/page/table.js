// The table of functions.

const HEADINGS = {
  wave: 'Wave',
  size: 'Bytes',
  vgprs: 'VGPRs',
  agprs: 'AGPRs',
  sgprs: 'SGPRs',
  lds: 'LDS',
  scratch: 'Scratch',
  spills: 'Spills',
  occupancy: 'Occupancy',
};

/** Figures that are bad news unless they are zero. */
const COSTLY = ['scratch', 'spills'];

/** What `table.rs` writes. Its `heat` is `Latency` for a trace, and `Cost` for a run. */
const TABLE = JSON.parse(byId('table').textContent);

function readFunctions() {
  const { keys, names, objects, rows } = TABLE;
  const hasManyFiles = new Set(objects.map(object => object.file)).size > 1;
  const placeOf = object => (object.isPipeline ? object.parts.at(-1) : hasManyFiles ? object.file : '');
  return rows.map(([name, object, kind, isListed, latency, figures, limits, findings, isCeiling], id) => {
    const row = { id, name: names[name][0], symbol: names[name][1], object: objects[object], kind, isListed, latency };
    keys.forEach((key, column) => (row[key] = figures[column]));
    const [errors, warnings] = Array.isArray(findings) ? findings : [];
    return Object.assign(row, {
      target: row.object.target,
      place: placeOf(row.object),
      isCeiling,
      errors,
      warnings,
      limit: limits.map(limit => HEADINGS[limit] ?? limit).join(', ') || null,
      unchecked: errors === undefined && findings,
      // For sorting: an error outweighs any number of warnings.
      findings: errors === undefined ? null : errors + warnings / (warnings + 1),
    });
  });
}

class Table {
  constructor(functions) {
    this.functions = this.shown = functions;
    const totalHeat = sum(functions.map(row => row.latency));
    const figure = ([key, heading]) => ({
      key,
      heading,
      width: key === 'occupancy' ? '96px' : '72px',
      isWorstWhenLow: key === 'occupancy',
      cell: row =>
        html(
          'span',
          !row[key] ? 'faint' : COSTLY.includes(key) ? 'costly' : '',
          key === 'occupancy' && row.isCeiling && '≤',
          row[key] === null ? '–' : number(row[key]),
        ),
    });
    const badge = (count, severity) =>
      count > 0 && html('span', { class: `badge ${severity}`, title: counted(count, severity) }, number(count));
    this.columns = [
      {
        key: 'name',
        heading: 'Name',
        width: 'minmax(280px, 1fr)',
        isText: true,
        cell: row => [row.kind === 'function' && html('span', 'tag', 'function'), functionName(row.name)],
      },
      { key: 'place', heading: 'From', width: '200px', isText: true, cell: row => row.place },
      {
        key: 'target',
        heading: 'Target',
        width: `${8 * largest(functions.map(row => row.target.length)) + 20}px`,
        isText: true,
        cell: row => row.target,
      },
      {
        key: 'latency',
        heading: TABLE.heat === 'Latency' ? 'Time' : TABLE.heat,
        width: '110px',
        cell: row => row.latency > 0 && meter(row.latency / totalHeat, percent(row.latency, totalHeat)),
      },
      ...Object.entries(HEADINGS).map(figure),
      { key: 'limit', heading: 'Limited by', width: '116px', isText: true, cell: row => row.limit },
      {
        key: 'findings',
        heading: 'Findings',
        width: '96px',
        cell: row =>
          row.findings > 0
            ? [badge(row.errors, 'error'), badge(row.warnings, 'warning')]
            : html('span', { class: 'faint', title: row.unchecked || '' }, row.unchecked ? 'not checked' : '0'),
      },
    ].filter(column => ['name', 'findings'].includes(column.key) || functions.some(row => row[column.key]));
    byId('table-view').style.setProperty('--columns', this.columns.map(column => column.width).join(' '));
    const leastWidth = sum(this.columns.map(column => Number(/\d+/.exec(column.width))));
    byId('table-view').style.setProperty('--least-width', `${leastWidth + 28}px`);
    this.order = this.firstOrder = totalHeat > 0 ? { key: 'latency', sign: -1 } : { key: 'id', sign: 1 };
    this.rows = new Rows(byId('table-rows'), 32, at => this.row(this.shown[at]), { heading: byId('table-head') });
    byId('table-head').onscroll = ({ target }) => (byId('table-rows').scrollLeft = target.scrollLeft);
    byId('search').oninput = () => (this.refresh(), Link.update());
    byId('search').onkeydown = event => {
      if (event.key === 'Enter' && this.shown.length > 0) location.hash = this.linkTo(this.shown[0].id);
    };
    this.refresh();
  }

  /** Its share of the link. */
  get parts() {
    const { key, sign } = this.order;
    return { sort: this.order !== this.firstOrder && `${sign < 0 ? '-' : ''}${key}`, search: byId('search').value };
  }

  restore({ sort = '', search = '' }) {
    const [before, key] = [Link.of(this.parts), sort.replace(/^-/, '')];
    this.order = this.columns.some(it => it.key === key) ? { key, sign: sort === key ? 1 : -1 } : this.firstOrder;
    byId('search').value = search;
    if (Link.of(this.parts) !== before) this.refresh();
  }

  linkTo(id) {
    return Link.of({ function: id, ...this.parts });
  }

  /** An element that is hidden forgets how far it was scrolled. */
  setHidden(isHidden) {
    if (byId('table-view').hidden === isHidden) return;
    if (isHidden) this.scrollTop = byId('table-rows').scrollTop;
    byId('table-view').hidden = isHidden;
    if (!isHidden) byId('table-rows').scrollTop = this.scrollTop;
  }

  row(row) {
    const cell = ({ key, isText, cell }) => html('div', isText ? key : `figure of-${key}`, cell(row));
    const attributes = { class: row.isListed ? 'entry' : 'entry unlisted', href: this.linkTo(row.id), title: row.name };
    return html('a', attributes, this.columns.map(cell));
  }

  /** The first click puts the worst first. */
  sortBy({ key, isText, isWorstWhenLow }) {
    this.order = { key, sign: this.order.key === key ? -this.order.sign : isText || isWorstWhenLow ? 1 : -1 };
    this.refresh();
    Link.update();
  }

  refresh() {
    const words = byId('search').value.toLowerCase().split(/\s+/).filter(Boolean);
    // A library has each name again for every target.
    const holders = words.map(word => {
      const known = new Map();
      return text => known.get(text) ?? known.set(text, text.toLowerCase().includes(word)).get(text);
    });
    const fits = row => holders.every(holds => [row.name, row.symbol, row.target, row.place].some(holds));
    const { key, sign } = this.order;
    const blanksLast = (a, b) => (a === null) - (b === null) || sign * ((a > b) - (a < b));
    this.shown = this.functions.filter(fits).sort((a, b) => blanksLast(a[key], b[key]));
    this.scrollTop = 0;
    const all = counted(this.functions.length, 'function');
    byId('count').textContent = words.length > 0 ? `${number(this.shown.length)} of ${all}` : all;
    setChildren(
      byId('table-head'),
      this.columns.map(column =>
        html(
          'button',
          {
            class: `${column.isText ? column.key : 'figure'} ${column.key === key ? 'sorted' : ''}`,
            onclick: () => this.sortBy(column),
          },
          column.heading,
          column.key === key && (sign > 0 ? ' ↑' : ' ↓'),
        ),
      ),
    );
    this.rows.reset(this.shown.length);
  }
}

/** Text over a bar that is filled to `share`. */
function meter(share, text) {
  return html('span', { class: 'meter', style: `--share:${share}` }, text);
}
