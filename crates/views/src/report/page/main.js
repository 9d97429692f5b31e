// Starts the page, and shows what the address names: `#3` is a function, and `#3:120` one of its instructions.

const functions = readFunctions();
const files = [...new Set(functions.map(row => row.object.file))];
const title = files.length === 1 ? files[0] : counted(files.length, 'file');
const [table, kernelView] = [new Table(functions), new KernelView()];

function route() {
  const [, id, index] = /^#(\d+)(?::(\d+))?$/.exec(location.hash) ?? [];
  const row = functions.length === 1 ? functions[0] : functions[id];
  byId('table-view').hidden = !!row;
  byId('kernel-view').hidden = !row;
  document.title = `${row?.name.slice(0, 80) || title} · wavelens`;
  const tags = row ? [row.object.isPipeline && row.object.parts.at(-1), row.target, `wave${row.wave}`, row.kind] : [];
  setChildren(
    byId('crumb'),
    tags.map(tag => tag && html('span', 'tag', tag)),
  );
  byId('crumb').title = row ? [row.object.file, ...row.object.parts].join(', ') : '';
  byId('home').textContent = row && functions.length > 1 ? `← ${title}` : title;
  if (!row) return byId('search').focus();
  kernelView.show(row);
  if (Number(index) < kernelView.code?.length) kernelView.go(Number(index));
}

addEventListener('hashchange', route);
addEventListener('keydown', event => {
  // The browser's own search would see only the rows in sight.
  const isSearch =
    event.key === 'f' ? event.ctrlKey || event.metaKey : event.key === '/' && event.target.tagName !== 'INPUT';
  if (!isSearch) return;
  event.preventDefault();
  byId(byId('table-view').hidden ? 'find' : 'search').select();
});
byId('theme').onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
};
route();
