// The trees behind the flame graph's views.

// `stacks` have their frames outermost first. One with negative bytes is subtracted.
function flameTree(name, stacks) {
  const nodeOf = (label, parent, category) => ({name: label, parent, category, bytes: 0, count: 0, children: new Map()});
  const root = nodeOf(name, null);
  for (const stack of stacks) {
    let node = root;
    for (const frame of stack.frames) {
      if (!node.children.has(frame)) node.children.set(frame, nodeOf(frame, node, stack.frames[0]));
      node = node.children.get(frame);
    }
    for (; node; node = node.parent) {
      node.bytes += stack.bytes;
      node.count += stack.count;
    }
  }
  return root;
}

// Largest first, and without those that shrank.
const calleesOf = node => [...node.children.values()].filter(child => child.bytes > 0).sort((a, b) => b.bytes - a.bytes);

// The frames that match, without those below another, so that no stack counts twice.
const matchesIn = (node, query) => calleesOf(node).flatMap(child => isMatch(child, query) ? [child] : matchesIn(child, query));
const isMatch = (node, query) => query !== '' && node.parent !== null && node.name.toLowerCase().includes(query);

// Those that the dumps can give.
function flameViews({flame, holders}) {
  const stacksOf = (key, sign = 1) => flame[key].map(({frames, bytes, count}) =>
    ({frames: frames.map(index => flame.names[index]), bytes: sign * bytes, count: sign * count}));
  const views = [
    {
      name: 'Live', root: flameTree('All committed memory', stacksOf('live')),
      remark: flame.native ? 'Java frames, and then native ones as far as it is certain which they called.' : 'By category and call stack.',
    },
    flame.first && {
      name: 'Grown', root: flameTree('All that grew', [...stacksOf(flame.first_is_like), ...stacksOf('first', -1)]),
      remark: 'Each frame\'s growth from the first dump to the last. What shrank is not drawn.', format: signed(formatSize),
    },
    holders && {
      name: 'Held by', root: flameTree('All that the search placed', holderStacks(holders)),
      remark: 'From a root to the object that has the address.',
    },
    flame.native && {name: 'Native', root: flameTree('All committed memory', stacksOf('native')), remark: 'Native call sites alone.'},
  ].filter(Boolean);
  for (const {root} of views) {
    root.bytes = sum(calleesOf(root), child => child.bytes);
    root.count = sum(calleesOf(root), child => child.count);
  }
  return views.filter(view => view.root.bytes > 0);
}
