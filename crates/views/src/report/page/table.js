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

/** The rows that `table.rs` writes. */
function readFunctions() {
  const { keys, names, objects, rows } = readData('table');
  const hasManyFiles = new Set(objects.map(object => object.file)).size > 1;
  const placeOf = object => (object.isPipeline ? object.parts.at(-1) : hasManyFiles ? object.file : '');
  return rows.map(([name, object, kind, isListed, latency, figures], id) => {
    const row = { id, name: names[name][0], symbol: names[name][1], object: objects[object], kind, isListed, latency };
    keys.forEach((key, column) => (row[key] = figures[column]));
    const { errors = 0, warnings = 0 } = isListed ? readData(`summary-${id}`) : {};
    return Object.assign(row, {
      target: row.object.target,
      place: placeOf(row.object),
      errors,
      warnings,
      findings: errors + warnings,
    });
  });
}

class Table {
  constructor(functions) {
    this.functions = this.shown = functions;
    const totalLatency = sum(functions.map(row => row.latency));
    const figure = ([key, heading]) => ({
      key,
      heading,
      width: key === 'occupancy' ? '92px' : '72px',
      cell: row =>
        html(
          'span',
          !row[key] ? 'faint' : COSTLY.includes(key) ? 'costly' : '',
          row[key] === null ? '–' : number(row[key]),
        ),
    });
    const badge = (count, severity) =>
      count > 0 && html('span', { class: `badge ${severity}`, title: counted(count, severity) }, number(count));
    this.columns = [
      {
        key: 'name',
        heading: 'Name',
        width: 'minmax(200px, 1fr)',
        isText: true,
        cell: row => [row.kind === 'function' && html('span', 'tag', 'function'), functionName(row.name)],
      },
      { key: 'place', heading: 'From', width: 'minmax(100px, 14%)', isText: true, cell: row => row.place },
      {
        key: 'target',
        heading: 'Target',
        width: `${largest(functions.map(row => row.target.length)) + 4}ch`,
        isText: true,
        cell: row => row.target,
      },
      {
        key: 'latency',
        heading: 'Time',
        width: '110px',
        cell: row => row.latency > 0 && meter(row.latency / totalLatency, percent(row.latency, totalLatency)),
      },
      ...Object.entries(HEADINGS).map(figure),
      {
        key: 'findings',
        heading: 'Findings',
        width: '84px',
        cell: row => [badge(row.errors, 'error'), badge(row.warnings, 'warning')],
      },
    ].filter(column => column.key === 'name' || functions.some(row => row[column.key]));
    byId('table-view').style.setProperty('--columns', this.columns.map(column => column.width).join(' '));
    this.order = totalLatency > 0 ? { key: 'latency', sign: -1 } : { key: 'id', sign: 1 };
    this.rows = new Rows(byId('table-rows'), 32, at => this.row(this.shown[at]));
    byId('search').oninput = () => this.refresh();
    byId('search').onkeydown = event => {
      if (event.key === 'Enter' && this.shown.length > 0) location.hash = this.shown[0].id;
    };
    this.refresh();
  }

  row(row) {
    const cells = this.columns.map(column => html('div', column.isText ? column.key : 'figure', column.cell(row)));
    return html('a', { class: row.isListed ? 'entry' : 'entry unlisted', href: `#${row.id}`, title: row.name }, cells);
  }

  sortBy({ key, isText }) {
    this.order = { key, sign: this.order.key === key ? -this.order.sign : isText ? 1 : -1 };
    this.refresh();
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
    this.shown = this.functions.filter(fits).sort((a, b) => sign * ((a[key] > b[key]) - (a[key] < b[key])));
    const all = counted(this.functions.length, 'function');
    byId('count').textContent = words.length > 0 ? `${number(this.shown.length)} of ${all}` : all;
    setChildren(
      byId('table-head'),
      this.columns.map(column =>
        html(
          'button',
          {
            class: `${column.isText ? '' : 'figure'} ${column.key === key ? 'sorted' : ''}`,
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
