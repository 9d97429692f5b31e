// Routes arrows between rows, beside the listing and beside the blocks of the flow graph.

/**
 * Joins the `[from, to]` pairs that end at one row from one side into a bundle, and gives each bundle a lane. Short
 * ones get the inner lanes, and the last lane takes all that find no other.
 */
function bundleArrows(pairs, rowCount, mostLanes) {
  const sources = new Map();
  for (const [from, to] of pairs) addTo(sources, 2 * to + (to <= from), from);
  const bundles = [...sources].map(([key, rows]) => {
    const to = key >> 1;
    rows.sort((a, b) => a - b);
    return {
      to,
      sources: rows,
      isBackward: key % 2 === 1,
      low: Math.min(to, rows[0]),
      high: Math.max(to, rows.at(-1)),
    };
  });
  bundles.sort((a, b) => a.high - a.low - (b.high - b.low));
  const taken = Array.from({ length: mostLanes - 1 }, () => new Uint8Array(rowCount));
  for (const bundle of bundles) {
    const free = taken.findIndex(lane => !lane.subarray(bundle.low, bundle.high + 1).includes(1));
    taken[free]?.fill(1, bundle.low, bundle.high + 1);
    bundle.lane = free < 0 ? mostLanes - 1 : free;
  }
  return bundles;
}

/**
 * Draws what shows of the bundles in rows `first` to `end`. They leave from and point at `x`, and lie on the side of it
 * that `side` gives: -1 or 1. `leave` and `arrive` give a row's y.
 */
function drawArrows(bundles, first, end, { x, side, gap, spacing, leave, arrive, isActive }) {
  const inSight = bundles.filter(bundle => bundle.high >= first && bundle.low < end);
  const draw = bundle => {
    const clamp = row => Math.min(end + 1, Math.max(first - 2, row));
    const [lane, down, tip] = [
      x + side * (gap + spacing * bundle.lane),
      bundle.isBackward ? -4 : 4,
      arrive(clamp(bundle.to)),
    ];
    const [corner, rows] = [lane - 4 * side, new Set(bundle.sources.map(clamp))];
    const stubs = [...rows].map(leave).map(y => `M${x} ${y}H${corner}Q${lane} ${y} ${lane} ${y + down}`);
    const farthest = leave(clamp(bundle.sources.at(bundle.isBackward ? -1 : 0)));
    const trunk = `M${lane} ${farthest + down}V${tip - down}Q${lane} ${tip} ${corner} ${tip}H${x + 4 * side}`;
    return arrow(stubs.join('') + trunk, `M${x} ${tip}l${5 * side} -3v6z`, bundle.isBackward, isActive(bundle));
  };
  return inSight.sort((a, b) => isActive(a) - isActive(b)).map(draw);
}

function arrow(line, head, isBackward, isActive) {
  const classes = `arrow${isBackward ? ' backward' : ''}${isActive ? ' active' : ''}`;
  return svg('g', classes, svg('path', { d: line }), svg('path', { class: 'head', d: head }));
}
