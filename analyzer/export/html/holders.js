// What points to the memory.

const BLOCK_STATES = new Map([
  ['held', {name: 'Held', colour: '--accent'}],
  ['awaiting-gc', {name: 'Awaiting GC', colour: '--better', meaning: 'Only a cleaner, a finalizer or a weak reference: it awaits a collection'}],
  ['lost', {name: 'Lost', colour: '--worse', meaning: 'Nothing: no pointer to it is left'}],
]);

const stateOf = row => BLOCK_STATES.get(row.state);

function holderTable(rows) {
  const shared = row => row.shared_bytes >= row.bytes / 10 && element('span.tag', `others reach ${formatSize(row.shared_bytes)} too`);
  return table(rows, [
    nameColumn('Held by', row => row.path || stateOf(row).meaning || 'Smaller holders', (path, row) => [path, ' ', shared(row)]),
    barColumn('Size', rows, row => row.bytes, row => stateOf(row).colour),
    numberColumn('Blocks', row => row.count, formatCount),
    textColumn('State', row => stateOf(row).name),
    textColumn('Category', row => row.category || null, name => swatched(name)),
  ], 'Size', {most: 5});
}

function poolPart(pool) {
  const handedOut = pool.handed_out_bytes === null ? '' : `, and has handed out ${formatSize(pool.handed_out_bytes)}`;
  return [element('h3', `${pool.name}'s pool has ${formatSize(pool.pooled_bytes)}${handedOut}`), holderTable(pool.rows)];
}

function holdersSection({dump, extras: {holders, dumps}}) {
  if (!holders) return null;
  const isEarlier = holders.time_ns < dumps[dumps.length - 1].time_ns;
  return section('holders', 'What holds the memory',
      `From a root to the object that has the address${isEarlier ? `, in the earlier dump of ${clockOf(dump).moment(holders.time_ns)}` : ''}.`,
      holders.partial && element('p.warning', `The search was partial: ${formatSize(holders.undecided_bytes)} is undecided, and nothing is called lost.`),
      holderTable(holders.rows), holders.pools.map(poolPart));
}

// As the flame graph takes them.
const holderStacks = ({rows}) => rows.map(row => ({
  ...row, frames: [row.category, `[${stateOf(row).name.toLowerCase()}]`, ...row.path.split(' > ').filter(Boolean)],
}));
