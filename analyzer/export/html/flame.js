// The flame graph with the root on top.

// Narrower frames are drawn once a zoom has widened them.
const NARROWEST_SHARE = 0.002;
// A narrower match has no room for its name, so a search zooms to it.
const LEGIBLE_SHARE = 0.1;

// A Java frame's package would fill its box. The line below the graph gives the whole name.
const withoutPackage = name => name.replace(/^([a-z]\w*\.)+(?=[A-Z])/, '');

// A finding gives a site as "deflateInit2_ in libz.so.1 < ...", and the graph has only the function.
const queryOf = text => text.trim().toLowerCase().split(/ in \S+(?: <|$)| < /)[0];

function showInFlameGraph(text) {
  const search = document.querySelector('#flame input');
  search.value = text;
  search.oninput();
  search.closest('section').scrollIntoView();
  search.focus({preventScroll: true});
}

function flameSection({extras}) {
  const views = flameViews(extras);
  if (views.length === 0) return null;
  const graph = element('div.flame');
  const remark = element('p.note');
  const pointed = element('p.pointed');
  const found = element('output.note');
  const search = Object.assign(element('input'), {type: 'search', placeholder: 'Search frames'});
  search.setAttribute('aria-label', 'Search frames');
  const tabs = views.map(each => button(each.name, () => show(each)));
  const next = button('Next match', () => goTo(matches[++matchNumber % matches.length]));
  const reset = button('Reset zoom', () => zoom(view.root));
  let view;
  let focus;
  let query = '';
  let matches = [];
  let matchNumber = 0;
  const sizeOf = node => (view.format || formatSize)(node.bytes);

  function describe(node) {
    pointed.textContent = `${node.name}: ${sizeOf(node)}, ${formatShare(node.bytes, view.root.bytes)} of all` +
        (node.count > 0 ? `, ${counted(node.count, 'block')}` : '');
  }

  function frame(node) {
    const made = button([withoutPackage(node.name), ' ', element('span', sizeOf(node))], () => zoom(node));
    made.onmouseenter = made.onfocus = () => describe(node);
    made.classList.toggle('match', isMatch(node, query));
    node.drawn = made;
    return coloured(made, colourOf(node.category));
  }

  // Where some callees shrank, the others can have grown by more than their caller.
  function branch(node, share) {
    const callees = calleesOf(node);
    const whole = Math.max(node.bytes, sum(callees, child => child.bytes));
    const wide = callees.filter(child => share * child.bytes / whole >= NARROWEST_SHARE);
    return element('div', frame(node), element('div.callees', wide.map(child => {
      const made = branch(child, share * child.bytes / whole);
      made.style.width = `${100 * child.bytes / whole}%`;
      return made;
    })));
  }

  function zoom(node) {
    const hadKeyboard = graph.contains(document.activeElement);
    focus = node;
    graph.replaceChildren(branch(focus, 1));
    for (let above = focus.parent; above; above = above.parent) graph.prepend(frame(above));
    reset.disabled = focus === view.root;
    describe(focus);
    if (hadKeyboard) focus.drawn.focus({preventScroll: true});
  }

  function goTo(match) {
    zoom(match.bytes >= view.root.bytes * LEGIBLE_SHARE ? view.root : match);
    if (!graph.contains(match.drawn)) zoom(match);
    graph.scrollTop = match.drawn.offsetTop - graph.clientHeight / 2;
    describe(match);
  }

  function show(chosen) {
    view = chosen;
    tabs.forEach((tab, index) => tab.setAttribute('aria-pressed', views[index] === view));
    remark.textContent = `${view.remark} Click a frame to zoom.`;
    matches = matchesIn(view.root, query).sort((a, b) => b.bytes - a.bytes);
    matchNumber = 0;
    const bytes = sum(matches, match => match.bytes);
    found.value = query && (bytes > 0 ? `${formatSize(bytes)} match, ${formatShare(bytes, view.root.bytes)} of all` : 'No match');
    next.hidden = matches.length < 2;
    if (matches.length > 0) goTo(matches[0]);
    else zoom(view.root);
  }

  // A site that could not be wholly joined to Java frames is whole in the native view.
  search.oninput = () => {
    query = queryOf(search.value);
    const matched = each => each ? sum(matchesIn(each.root, query), match => match.bytes) : 0;
    const native = views.find(each => each.name === 'Native');
    const isPartial = view.name === 'Live' && matched(view) < matched(native) * 0.9;
    show(isPartial ? native : [view, ...views].find(matched) || view);
  };
  search.onkeydown = ({key}) => key === 'Enter' && matches.length > 1 && next.click();
  show(views[0]);
  return section('flame', 'Flame graph', null,
      element('div.controls', tabs.length > 1 && element('div.tabs', tabs), search, next, found, reset), remark, graph, pointed);
}
