// What the sections are built from. Text only ever becomes a text node or a property, never markup.

const ROWS_SHOWN = 12;
const PALETTE_SIZE = 9;

const isKnown = value => value !== undefined && value !== null;

// `selector` is a tag with classes, as "p.note". A child that is false, null or empty is left out.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children.flat(3)) {
    if (child) made.append(child);
  }
  return made;
}

function button(label, onclick) {
  return Object.assign(element('button', label), {onclick});
}

function section(id, title, remark, ...children) {
  const heading = element('header', element('h2', title), remark && element('p.note', remark));
  return Object.assign(element('section', heading, ...children), {id});
}

// The variables of style.css, by category. The largest get one each, which they keep all over the page.
const categoryColours = new Map();

function assignColours(names) {
  names.slice(0, PALETTE_SIZE).forEach((name, index) => categoryColours.set(name, `--series-${index + 1}`));
}

// The owners that are no category.
const OTHER_COLOURS = new Map([
  ['This Process', '--accent'], ['Other Processes', '--others'], ['Page Cache', '--cache'], ['Shared Memory', '--shared'],
  ['Kernel', '--faint'], ['Allocator', '--worse'], ['Libraries', '--libraries'],
]);

const colourOf = owner => categoryColours.get(owner) || OTHER_COLOURS.get(owner) || '--rest';

function coloured(made, colour) {
  made.style.setProperty('--colour', `var(${colour})`);
  return made;
}

const swatched = (label, colour = colourOf(label)) => [coloured(element('i.swatch'), colour), label];

function bar(part, whole, colour) {
  const filled = colour && coloured(element('i'), colour);
  if (filled) filled.style.width = formatShare(Math.abs(part), whole);
  return element('span.bar', filled);
}

// One bar of {name, bytes, colour}, end to end.
function stackedBar(parts) {
  const whole = sum(parts, part => part.bytes);
  return element('div.stacked', parts.filter(part => part.bytes > 0).map(part => {
    const piece = coloured(element('i', part.bytes > whole / 10 && element('span', part.name)), part.colour);
    piece.style.flexGrow = part.bytes / 1024;
    return Object.assign(piece, {title: `${part.name}: ${formatSize(part.bytes)}`});
  }));
}

// A column sorts by `value`, or by `rank` of it, and shows `show(value, row)`.
// One that has no value in any row is left out.
const textColumn = (title, value, show = text => text) => ({title, value, show, kind: 'text'});
const nameColumn = (title, value, show = text => text) => ({title, value, show, kind: 'name'});
const numberColumn = (title, value, show = formatSize) => ({title, value, show, kind: 'number'});

function barColumn(title, rows, value, colour, format = formatSize) {
  const whole = largest(rows, row => Math.abs(value(row)));
  return numberColumn(title, value, (amount, row) => [format(amount), bar(amount, whole, colour(row))]);
}

// At first the rows are in the order of the column titled `sortedBy`, or else as given.
// `most` rows are shown until all are asked for. `footer` is given the others, and gives rows that stay at the end.
function table(rows, allColumns, sortedBy, {most = ROWS_SHOWN, footer = () => []} = {}) {
  if (rows.length === 0) return null;
  const columns = allColumns.filter(column => rows.some(row => isKnown(column.value(row))));
  const sorted = [...rows];
  const body = element('tbody');
  const foot = element('tfoot');
  const headings = columns.map(column => element(`th.${column.kind}`, button(column.title, () => sort(column))));
  let shown = rows.length > most + 2 ? most : rows.length;
  const more = shown < rows.length && button(`Show all ${formatCount(rows.length)}`, () => {
    shown = rows.length;
    more.remove();
    fill();
  });

  // On a phone the cells wrap, each with its column's title.
  const line = row => element('tr', columns.map(column => {
    const value = column.value(row);
    const cell = element(`td.${column.kind}`, isKnown(value) && column.show(value, row));
    cell.dataset.title = column.title;
    return cell;
  }));

  function fill() {
    body.replaceChildren(...sorted.slice(0, shown).map(line));
    foot.replaceChildren(...footer(sorted.slice(shown)).map(line));
  }

  function sort(column) {
    const heading = headings[columns.indexOf(column)];
    const isNumber = column.kind === 'number';
    const order = heading.getAttribute('aria-sort');
    const descending = order ? order === 'ascending' : isNumber;
    for (const each of headings) each.removeAttribute('aria-sort');
    heading.setAttribute('aria-sort', descending ? 'descending' : 'ascending');
    const {rank = Number} = column;
    const compare = isNumber ? (a, b) => rank(a || 0) - rank(b || 0) : (a, b) => (a || '').localeCompare(b || '');
    sorted.sort((a, b) => (descending ? -1 : 1) * compare(column.value(a), column.value(b)));
    fill();
  }

  if (sortedBy) sort(columns.find(column => column.title === sortedBy));
  else fill();
  return element('div.table', element('div.scroller', element('table', element('thead', element('tr', headings)), body, foot)), more);
}

const titled = (title, content) => content && [element('h3', title), content];

const tile = (label, amount) => element('div.tile', element('span.note', label), element('b', amount));
const bullets = sentences => sentences.length > 0 && element('ul', sentences.map(each => element('li', each)));
const noteLines = notes => notes.map(note => element('p.note', note));

// Makes a picture of many items one stop for Tab, inside which keys call `move` with an item's index.
function steppable(made, label, {at, page, move, keys = {}}) {
  made.tabIndex = 0;
  made.setAttribute('role', 'application');
  made.setAttribute('aria-label', `${label}. The arrow keys step through it.`);
  made.onkeydown = event => {
    const step = {ArrowLeft: -1, ArrowRight: 1, ArrowUp: -page(), ArrowDown: page(), Home: -Infinity, End: Infinity}[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey || !step && !keys[event.key]) return;
    event.preventDefault();
    if (step) move(at() + step);
    else keys[event.key]();
  };
  return made;
}

// Says what colours mean. An entry is [name, colour, amount].
function keyOf(entries) {
  return element('div.key', entries.map(([name, colour, amount]) =>
    element('span', swatched(name, colour), amount && [' ', element('span.note', amount)])));
}
