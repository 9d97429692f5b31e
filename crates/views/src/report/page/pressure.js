// Live registers along the whole function, with its loops, findings and heat. It is also the listing's scroll bar.

const FILES = [
  ['sgprs', 'SGPRs'],
  ['agprs', 'AGPRs'],
  ['vgprs', 'VGPRs'],
];

/** The chart has no more columns than this, each with the most of its instructions. */
const MOST_COLUMNS = 1600;

class Pressure {
  constructor(view) {
    const chart = byId('chart');
    const indexAt = event => {
      const { left, width } = chart.getBoundingClientRect();
      return Math.max(
        0,
        Math.min(this.code.length - 1, Math.floor(((event.clientX - left) / width) * this.code.length)),
      );
    };
    chart.onpointerdown = event => {
      chart.setPointerCapture(event.pointerId);
      view.listing.centre(indexAt(event));
    };
    chart.onpointermove = event => {
      this.describe(indexAt(event));
      if (chart.hasPointerCapture(event.pointerId)) view.listing.centre(indexAt(event));
    };
    this.view = view;
  }

  show(code) {
    this.code = code;
    this.columns = Math.max(1, Math.min(code.length, MOST_COLUMNS));
    const peaks = FILES.map(([key, name]) => ({ key, name, peak: largest(code[key]) })).filter(file => file.peak > 0);
    const top = largest(peaks.map(file => file.peak));
    const steps = (values, y) =>
      this.reduce(values)
        .map((value, column) => `V${y(value).toFixed(1)}H${column + 1}`)
        .join('');
    const curve = ({ key }) => {
      const line = steps(code[key], count => 88 - (82 * count) / top);
      return svg(
        'g',
        key,
        svg('path', { class: 'area', d: `M0 88${line}V88z` }),
        svg('path', { class: 'line', d: `M0 88${line}` }),
      );
    };
    const depths = new Uint8Array(code.length);
    for (const { first, last, loop } of code.blocks)
      depths.fill(Math.min(4, code.loops[loop]?.depth ?? 0), first, last + 1);
    const loops = [1, 2, 3, 4].map(level =>
      svg('path', { class: 'loops', d: `M0 88${steps(depths, depth => (depth < level ? 88 : 0))}V88z` }),
    );
    const heat =
      code.trace &&
      this.reduce(code.heat).map(
        (latency, x) =>
          latency > 0 &&
          svg('rect', {
            class: 'hot',
            x,
            y: 91,
            width: 1,
            height: 9,
            opacity: 0.1 + 0.9 * Math.sqrt(latency / code.mostHeat),
          }),
      );
    const findings = ['warning', 'error'].map(severity =>
      this.ticks(
        code.findings.filter(it => it.severity === severity).map(it => it.at),
        severity,
        0,
        14,
      ),
    );
    this.marks = svg('g', {});
    this.window = html('div', 'window');
    this.readout = html('div', 'readout');
    const drawing = svg(
      'svg',
      { viewBox: `0 0 ${this.columns} ${code.trace ? 100 : 89}`, preserveAspectRatio: 'none' },
      loops,
      peaks.map(curve),
      heat,
      findings,
      this.marks,
    );
    setChildren(byId('chart'), drawing, this.window, this.readout);
    setChildren(
      byId('peaks'),
      peaks
        .reverse()
        .map(({ key, name, peak }) =>
          html(
            'button',
            { class: key, title: 'Go to the peak', onclick: () => this.view.jump(code[key].indexOf(peak)) },
            `${name} peak at `,
            html('b', {}, peak),
          ),
        ),
      code.loops.length > 0 && html('span', 'loops', 'loops'),
      code.trace && html('span', 'hot', TABLE.heat.toLowerCase()),
    );
  }

  columnOf(index) {
    return Math.floor((index * this.columns) / this.code.length);
  }

  reduce(values) {
    const most = new Array(this.columns).fill(0);
    values.forEach((value, index) => (most[this.columnOf(index)] = Math.max(most[this.columnOf(index)], value)));
    return most;
  }

  ticks(indices, classes, top, bottom) {
    const columns = new Set(indices.map(index => this.columnOf(index)));
    return svg('path', {
      class: `tick ${classes}`,
      d: [...columns].map(column => `M${column + 0.5} ${top}V${bottom}`).join(''),
    });
  }

  /** Shows where the selected instruction lies, and those that have to do with it. */
  mark(index, roles) {
    const byRole = new Map();
    roles.forEach((role, other) => addTo(byRole, role, other));
    setChildren(
      this.marks,
      [...byRole].map(([role, all]) => this.ticks(all, role, 72, 88)),
      index !== null && this.ticks([index], 'selected', 0, 88),
    );
  }

  follow(first, last) {
    this.window.style.cssText = `left:${(100 * first) / this.code.length}%;width:${(100 * (last + 1 - first)) / this.code.length}%`;
  }

  describe(index) {
    if (this.code.length === 0) return;
    const share = index / this.code.length;
    this.readout.textContent = `${this.code.addressOf(index)}: ${liveText(this.code, index)}`;
    this.readout.style.cssText = `left:${100 * share}%;translate:${share > 0.5 ? 'calc(-100% - 12px)' : '12px'}`;
  }
}

function liveText(code, index) {
  const shown = FILES.filter(([key]) => key !== 'agprs' || code.agprs[index] > 0);
  return shown
    .reverse()
    .map(([key, name]) => counted(code[key][index], name.slice(0, -1)))
    .join(', ');
}
