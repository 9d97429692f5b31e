// The panel beside the listing: the selected instruction, and below it the places that are worth a look.

/** A list grows by this many entries at a time. */
const PAGE_OF_ENTRIES = 40;

function section(title, classes, items, entry) {
  const heading = title && html('h3', {}, title, items.length > 1 && html('span', 'dim', number(items.length)));
  const element = html('section', classes, heading);
  const extend = from => {
    const end = from + PAGE_OF_ENTRIES;
    const more = html(
      'button',
      { class: 'more', onclick: () => (more.remove(), extend(end)) },
      `${number(items.length - end)} more`,
    );
    fill(element, {}, [items.slice(from, end).map(entry), end < items.length && more]);
  };
  extend(0);
  return element;
}

function instructionLink(code, index, onclick, tag) {
  const attributes = { class: 'link', 'data-index': index, title: code.texts[index], onclick };
  return html(
    'button',
    attributes,
    html('span', 'faint', code.addressOf(index)),
    html('span', 'text', instructionText(code, index)),
    tag && html('span', 'tag', tag),
  );
}

/** Messages have code between backticks. */
const withCode = message => message.split('`').map((piece, at) => (at % 2 ? html('code', {}, piece) : piece));

function findingCard({ severity, rule, message, help }, isFull) {
  return [
    html('b', {}, `${severity} `),
    html('span', 'dim', rule),
    html('p', {}, withCode(message)),
    isFull && help && html('p', 'help', html('b', {}, 'Repair: '), withCode(help)),
  ];
}

function showSelection(view) {
  const { code, index } = view;
  if (index === null) {
    setChildren(
      byId('selection'),
      html('p', 'hint', 'Click a register for its definitions and uses, or a wait for what it waits for.'),
    );
    return;
  }
  const [line, hits] = [code.source.lines[code.lineOf(index)], code.trace?.hits[index]];
  const cycles = total => `${counted(total, 'cycle')}, ${(total / hits).toFixed(1)} a hit`;
  const figure = key => code.trace?.[key]?.[index];
  const facts = [
    ['Address', html('code', {}, code.addressOf(index))],
    ['Words', html('code', {}, code.words[index])],
    ['Live', liveText(code, index)],
    code.remarks[index] && ['Reaches', code.remarks[index]],
    line && ['Source', `${line[0]}:${line[1]}`],
    hits > 0 && ['Hits', number(hits)],
    hits > 0 && code.trace.latency && ['Latency', cycles(figure('latency'))],
    hits > 0 && code.trace.stall && ['Stall', cycles(figure('stall'))],
    figure('lanes') > 0 && ['Lanes', `${percent(figure('active_lanes'), figure('lanes'))} active`],
    figure('conflicts') > 0 && ['Conflicts', cycles(figure('conflicts'))],
    figure('lines') > 0 && ['Lines', `${number(figure('lines'))} touched, ${number(figure('needed_lines'))} needed`],
  ];
  const link = ([other, tag]) => instructionLink(code, other, () => view.visit(other), tag);
  setChildren(
    byId('selection'),
    html(
      'section',
      {},
      html(
        'button',
        { class: 'chosen', title: 'Show in the listing', onclick: () => view.visit(index) },
        instructionText(code, index),
      ),
      html(
        'dl',
        {},
        facts.filter(Boolean).map(([name, value]) => [html('dt', {}, name), html('dd', {}, value)]),
      ),
      code.findingsAt.get(index)?.map(finding => html('div', `card ${finding.severity}`, findingCard(finding, true))),
    ),
    view.relations.map(({ title, role, entries }) => section(title, `relation ${role ?? ''}`, entries, link)),
  );
  byId('selection').scrollTop = 0;
}

function showOverview(view) {
  const { code } = view;
  const { findings } = code;
  const { unchecked } = view.row;
  const latency = code.heat ?? [];
  const hottest = [...latency.keys()]
    .filter(index => latency[index] > 0)
    .sort((a, b) => latency[b] - latency[a])
    .slice(0, 8);
  const loop = ({ header, depth, mix }) =>
    html(
      'button',
      { class: 'loop', style: `--depth:${Math.min(depth, 6)}`, onclick: () => view.jump(code.blocks[header].first) },
      html('code', {}, code.blockName(header)),
      html('span', 'dim', counted(sum(Object.values(mix)), 'instruction')),
      mixBar(mix),
      mixLegend(mix),
    );
  setChildren(
    byId('overview'),
    [unchecked, ...code.faults].map(
      fault => fault && html('section', {}, html('div', 'card warning', withCode(fault))),
    ),
    !unchecked &&
      section(findings.length === 0 && 'No findings', 'findings', findings, finding =>
        html(
          'button',
          { class: `card ${finding.severity}`, onclick: () => view.goToFinding(finding) },
          findingCard(finding, false),
        ),
      ),
    hottest.length > 0 &&
      html(
        'section',
        'hottest',
        html('h3', {}, `Most ${TABLE.heat.toLowerCase()}`),
        hottest.map(index =>
          instructionLink(code, index, () => view.jump(index), percent(latency[index], code.totalHeat)),
        ),
      ),
    code.loops.length > 0 && section('Loops', 'loop-list', code.loops, loop),
  );
  byId('overview').scrollTop = 0;
  showFindingPlace(view);
}

/** Marks the current finding in the list, which moves only if that has changed and is out of sight. */
function showFindingPlace({ code, finding }) {
  const [place, count] = [code.findings.indexOf(finding), code.findings.length];
  byId('stepper').hidden = count === 0;
  byId('finding-place').textContent = finding
    ? `Finding ${number(place + 1)} of ${number(count)}`
    : counted(count, 'finding');
  const [list, current] = ['.findings', '.current'].map(selector => byId('overview').querySelector(selector));
  if (!finding) return;
  const cards = list.getElementsByClassName('card');
  while (cards.length <= place) list.querySelector('.more').click();
  if (cards[place] === current) return;
  current?.classList.remove('current');
  cards[place].classList.add('current');
  cards[place].scrollIntoView({ block: 'nearest' });
}
