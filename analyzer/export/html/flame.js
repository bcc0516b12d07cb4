// The flame graph of live bytes, with the root on top.

// Narrower frames are drawn once a zoom has widened them.
const NARROWEST_SHARE = 0.002;

// A Java frame's package would fill its box. The line above the graph gives the whole name.
const withoutPackage = name => name.replace(/^([a-z]\w*\.)+(?=[A-Z])/, '');

function flameTree({names, stacks}) {
  const nodeOf = (name, parent) => ({name, parent, bytes: 0, count: 0, children: new Map()});
  const root = nodeOf('All committed memory', null);
  for (const stack of stacks) {
    let node = root;
    for (const index of stack.frames) {
      if (!node.children.has(index)) {
        node.children.set(index, {...nodeOf(names[index], node), category: names[stack.frames[0]]});
      }
      node = node.children.get(index);
    }
    for (; node; node = node.parent) {
      node.bytes += stack.bytes;
      node.count += stack.count;
    }
  }
  return root;
}

// Gives each node the bytes of its stacks that pass through a match. A stack with two matches counts once.
function markMatches(node, query) {
  node.matches = query !== '' && node.parent !== null && node.name.toLowerCase().includes(query);
  const below = sum([...node.children.values()], child => markMatches(child, query));
  node.matchedBytes = node.matches ? node.bytes : below;
  return node.matchedBytes;
}

function flameSection({flame}) {
  const root = flameTree(flame);
  if (root.bytes === 0) return null;
  const graph = element('div.flame');
  const pointed = element('p.pointed');
  const found = element('output.note');
  const search = Object.assign(element('input'), {type: 'search', placeholder: 'Search frames'});
  search.setAttribute('aria-label', 'Search frames');
  const reset = button('Reset zoom', () => zoom(root));
  let focus = root;

  function describe(node) {
    pointed.textContent = `${node.name}: ${formatSize(node.bytes)}, ${formatShare(node.bytes, root.bytes)} of all` +
        (node.count > 0 ? `, ${counted(node.count, 'block')}` : '');
  }

  function frame(node) {
    const made = button([withoutPackage(node.name), element('span', formatSize(node.bytes))], () => zoom(node));
    made.onmouseenter = made.onfocus = () => describe(node);
    made.classList.toggle('match', Boolean(node.matches));
    made.classList.toggle('dimmed', search.value.trim() !== '' && !node.matchedBytes);
    return coloured(made, colourOf(node.category));
  }

  function branch(node) {
    const children = [...node.children.values()].filter(child => child.bytes >= focus.bytes * NARROWEST_SHARE);
    const made = element('div', frame(node), element('div.callees', children.sort((a, b) => b.bytes - a.bytes).map(branch)));
    if (node !== focus) made.style.width = `${100 * node.bytes / node.parent.bytes}%`;
    return made;
  }

  function draw() {
    graph.replaceChildren(branch(focus));
    for (let node = focus.parent; node; node = node.parent) graph.prepend(frame(node));
    reset.disabled = focus === root;
    describe(focus);
  }

  function zoom(node) {
    const hadKeyboard = graph.contains(document.activeElement);
    focus = node;
    draw();
    if (hadKeyboard) graph.lastChild.firstChild.focus({preventScroll: true});
  }

  search.oninput = () => {
    const query = search.value.trim().toLowerCase();
    const bytes = markMatches(root, query);
    found.value = query && `${formatSize(bytes)} match, ${formatShare(bytes, root.bytes)} of all`;
    draw();
  };
  draw();
  return section('flame', 'Flame graph', 'Live bytes by category and call stack. Click a frame to zoom.',
      element('div.controls', search, found, reset), pointed, graph);
}
