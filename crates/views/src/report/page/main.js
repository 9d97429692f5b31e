// Starts the page, and shows what the link names.

const functions = readFunctions();
const files = [...new Set(functions.map(row => row.object.file))];
const title = files.length === 1 ? files[0] : counted(files.length, 'file');
const [table, kernelView] = [new Table(functions), new KernelView()];
byId('listing-head').querySelector('.heat').textContent = TABLE.heat;

/** Counts calls of `route`, so that one which was overtaken while it unpacked code gives way. */
let routes = 0;

/** What is shown: the parts of its link, and the `state` that only the history keeps. */
function currentPlace() {
  // While code is being unpacked, the link is ahead of the page.
  if (document.body.ariaBusy) return { parts: Link.read(), state: history.state };
  if (byId('kernel-view').hidden) return { parts: table.parts, state: null };
  const parts = { function: kernelView.row.id, ...kernelView.parts, ...table.parts };
  return { parts, state: { scrollTop: byId('listing').scrollTop } };
}

async function route() {
  const [parts, state, turn] = [Link.read(), history.state, ++routes];
  const row = functions.length === 1 ? functions[0] : functions[Number(parts.function)];
  const isNew = row && (row !== kernelView.row || byId('kernel-view').hidden);
  document.body.ariaBusy = 'true';
  const code = isNew && row.isListed ? new Code(await unpack(`code-${row.id}`)) : null;
  if (turn !== routes) return;
  document.body.ariaBusy = null;
  table.restore(parts);
  table.setHidden(!!row);
  byId('kernel-view').hidden = !row;
  showBar(row);
  if (!row) return byId('search').focus();
  if (isNew) kernelView.show(row, code);
  kernelView.restore(parts, state?.scrollTop);
}

function showBar(row) {
  document.title = `${row?.name.slice(0, 80) || title} · wavelens`;
  const tags = row ? [row.object.isPipeline && row.object.parts.at(-1), row.target, `wave${row.wave}`, row.kind] : [];
  setChildren(
    byId('crumb'),
    tags.map(tag => tag && html('span', 'tag', tag)),
  );
  byId('crumb').title = row ? [row.object.file, ...row.object.parts].join(', ') : '';
  byId('home').textContent = row && functions.length > 1 ? `← ${title}` : title;
}

addEventListener('popstate', route);
byId('home').onclick = () => {
  Link.update();
  byId('home').href = Link.of(table.parts);
};
// A click leaves the focus on a button or on nothing, where Enter and the keys that scroll would go astray.
addEventListener('click', ({ target, detail }) => {
  if (detail === 0 || target.matches('input') || byId('kernel-view').hidden || !getSelection().isCollapsed) return;
  byId(target.id === 'whole' ? 'find' : 'listing').focus({ preventScroll: true });
});
addEventListener('keydown', event => {
  // The browser's own search would see only the rows in sight.
  const isSearch =
    event.key === 'f' ? event.ctrlKey || event.metaKey : event.key === '/' && event.target.tagName !== 'INPUT';
  if (isSearch) {
    event.preventDefault();
    byId(byId('table-view').hidden ? 'find' : 'search').select();
  } else if (!byId('kernel-view').hidden) {
    kernelView.pressed(event);
  }
});
byId('theme').onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
};
route();
