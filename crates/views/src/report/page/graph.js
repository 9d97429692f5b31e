// The flow graph. Blocks stand in one column, so that it scrolls with the listing at any size: the blocks of each loop
// together in a frame, branches forward on the right, and branches back on the left.

const NODE = { pitch: 62, top: 21, height: 34, left: 52, width: 136, sheet: 240 };

/** The blocks by address, but with each loop's together; and the first and last place of each loop. */
function orderBlocks({ blocks, loops }) {
  const [members, isPlaced] = [new Map(), new Set()];
  blocks.forEach(({ loop }, block) => {
    addTo(members, loop, { block });
    for (; loop !== null && !isPlaced.has(loop); loop = loops[loop].parent) {
      isPlaced.add(loop);
      addTo(members, loops[loop].parent, { opens: loop });
    }
  });
  const [order, frames] = [[], []];
  const due = members.get(null)?.reverse() ?? [];
  while (due.length > 0) {
    const { block, opens, closes } = due.pop();
    if (block !== undefined) {
      order.push(block);
    } else if (opens !== undefined) {
      frames[opens] = { ...loops[opens], first: order.length };
      due.push({ closes: opens });
      members
        .get(opens)
        .reverse()
        .forEach(member => due.push(member));
    } else {
      frames[closes].last = order.length - 1;
    }
  }
  return { order, frames };
}

class Graph {
  constructor(view) {
    this.view = view;
    this.drawing = svg('svg', { width: NODE.sheet });
    this.rows = new Rows(byId('graph'), NODE.pitch, place => this.node(place), {
      drawn: (first, end) => this.drawn(first, end),
    });
    this.rows.sheet.prepend(this.drawing);
  }

  show(code) {
    Object.assign(this, { code, placeOf: [], inSight: [0, 0] }, orderBlocks(code));
    this.order.forEach((block, place) => (this.placeOf[block] = place));
    const edges = code.blocks.flatMap(({ next, taken }, block) =>
      [...new Set([next, taken])].filter(to => to !== null).map(to => [this.placeOf[block], this.placeOf[to]]),
    );
    this.steps = new Set(edges.filter(([from, to]) => to === from + 1).map(([from]) => from));
    this.forward = bundleArrows(
      edges.filter(([from, to]) => to > from + 1),
      this.order.length,
      4,
    );
    this.backward = bundleArrows(
      edges.filter(([from, to]) => to <= from),
      this.order.length,
      4,
    );
    this.heats = code.trace && code.blocks.map(({ first, last }) => sum(code.heat.slice(first, last + 1)));
    this.mostHeat = largest(this.heats ?? []);
    byId('graph-count').textContent = `${counted(code.blocks.length, 'block')}, ${counted(code.loops.length, 'loop')}`;
    this.rows.reset(this.order.length);
  }

  node(place) {
    const { code, view } = this;
    const block = this.order[place];
    const { first, last, runs, ends } = code.blocks[block];
    const mix = {};
    for (let index = first; index <= last; index++) mix[code.kindOf(index)] = (mix[code.kindOf(index)] ?? 0) + 1;
    const heat = this.heats?.[block];
    const isSelected = view.index !== null && first <= view.index && view.index <= last;
    return html(
      'div',
      'place',
      html(
        'button',
        {
          class: `node${runs ? '' : ' dead'}${ends ? ' end' : ''}${isSelected ? ' selected' : ''}`,
          style: `--share:${heat / this.mostHeat || 0}`,
          title: `${code.blockName(block)}: ${counted(last - first + 1, 'instruction')}${runs ? '' : ' that cannot run'}`,
          onclick: () => view.jump(first),
        },
        html('b', {}, code.blockName(block)),
        html('span', 'dim', heat ? percent(heat, code.totalHeat) : number(last - first + 1)),
        mixBar(mix),
      ),
    );
  }

  drawn(first, end) {
    if (!this.code) return;
    const y = offset => place => (place - first) * NODE.pitch + NODE.top + offset;
    const selected = this.view.index === null ? -1 : this.placeOf[this.code.blockOf(this.view.index)];
    const isActive = bundle => bundle.to === selected || bundle.sources.includes(selected);
    const shape = { gap: 12, spacing: 7, leave: y(NODE.height - 8.5), arrive: y(8.5), isActive };
    const frame = ({ first: top, last: bottom, depth }) => {
      const inset = 2 * Math.min(depth - 1, 3);
      const [above, below] = [
        y(-17 + inset)(Math.max(top, first - 2)),
        y(NODE.height + 7 - inset)(Math.min(bottom, end + 1)),
      ];
      const [x, width] = [5 + 2 * inset, NODE.sheet - 10 - 4 * inset];
      return svg('rect', { class: 'frame', x, y: above, width, height: below - above, rx: 8 });
    };
    const middle = NODE.left + NODE.width / 2 + 0.5;
    const step = from => {
      const tip = y(0)(from + 1);
      const isActive = from === selected || from + 1 === selected;
      return arrow(`M${middle} ${y(NODE.height)(from)}V${tip - 4}`, `M${middle} ${tip}l-3 -5h6z`, false, isActive);
    };
    const frames = this.frames.filter(it => it.last >= first && it.first < end);
    const titles = new Map(frames.filter(it => it.first >= first).map(it => [it.first, it.depth]));
    const title = ([top, depth]) =>
      svg('text', { x: NODE.left, y: y(-3.5)(top) }, depth > 1 ? `loop, depth ${depth}` : 'loop');
    const places = Array.from({ length: end - first }, (_, at) => first + at);
    fill(this.drawing, { height: (end - first) * NODE.pitch, style: `top:${first * NODE.pitch}px` }, []);
    setChildren(
      this.drawing,
      frames.filter(it => it.depth <= 16).map(frame),
      [...titles].map(title),
      places.filter(place => this.steps.has(place)).map(step),
      drawArrows(this.forward, first, end, { ...shape, x: NODE.left + NODE.width + 0.5, side: 1 }),
      drawArrows(this.backward, first, end, { ...shape, x: NODE.left - 0.5, side: -1 }),
    );
    this.markInSight();
  }

  /** Keeps up with the instructions that the listing shows. */
  follow(first, last) {
    if (this.code.length === 0 || (first === this.inSight[0] && last === this.inSight[1])) return;
    this.inSight = [first, last];
    const middle = this.code.blockOf((first + last) >> 1);
    const block = this.code.blocks[middle];
    this.rows.centre(this.placeOf[middle] + ((first + last) / 2 - block.first) / (block.last + 1 - block.first));
    this.markInSight();
  }

  markInSight() {
    [...this.rows.inSight.children].forEach((element, at) => {
      const { first, last } = this.code.blocks[this.order[this.rows.first + at]];
      element.classList.toggle('listed', last >= this.inSight[0] && first <= this.inSight[1]);
    });
  }
}
