// Where the memory is at the last dump: by category, by thread pool, and as the kernel sees it.

const RESIDENT_COLOURS = new Map([['allocator', '--worse'], ['unexplained', '--faint']]);

// The parts of a category peak at different times, so their peaks do not add up. This much was certainly in use.
function peakOf(category, timeline) {
  const parts = [category.malloc, category.arena, category.mmap, category.stack];
  const seen = timeline.flatMap(point => point.categories.filter(each => each.name === category.name));
  return Math.max(category.committed_bytes, largest(parts, part => part.peak_bytes), largest(seen, each => each.bytes));
}

function categoriesSection({dump}) {
  if (dump.categories.length === 0) return null;
  const hasPeaks = dump.timeline.length > 1 || dump.categories.some(category => category.malloc.peak_bytes > 0);
  const rows = dump.categories.map(category => ({...category, peak: peakOf(category, dump.timeline)}));
  return section('categories', 'Categories', hasPeaks && 'Peak is the most that is known to have been committed.',
      table(rows, [
        textColumn('Category', row => row.name, name => swatched(name)),
        barColumn('Committed', rows, row => row.committed_bytes, row => colourOf(row.name)),
        numberColumn('Peak', row => hasPeaks ? row.peak : null),
        numberColumn('Reserved', row => row.reserved_bytes),
        numberColumn('malloc', row => row.malloc.bytes || null),
        numberColumn('Blocks', row => row.malloc.count || null, formatCount),
        numberColumn('Arenas', row => row.arena.bytes || null),
        numberColumn('mmap', row => row.mmap.committed_bytes || null),
        numberColumn('Stacks', row => row.stack.committed_bytes || null),
      ], 'Committed'),
      titled('Thread pools', table(dump.thread_pools, [
        textColumn('Pool', pool => pool.name),
        numberColumn('Threads', pool => pool.threads, formatCount),
        numberColumn('Resident stacks', pool => pool.stack_resident_bytes),
        numberColumn('Live malloc', pool => pool.malloc_bytes || null),
        textColumn('Most of it', pool => pool.categories.length > 0 ? pool.categories[0].name : null, name => swatched(name)),
      ])));
}

// A library that is also mapped as a plain file, as for its symbols, has a row of each kind.
function residentRows({rows, unexplained_bytes: unexplainedBytes}) {
  const owners = new Map();
  for (const row of [...rows, {kind: 'unexplained', name: 'No known owner', bytes: unexplainedBytes}]) {
    if (row.kind === 'alias' || row.bytes === 0) continue;
    const name = row.name + (row.deleted ? ' (deleted)' : '');
    const key = `${row.kind === 'library' ? 'file' : row.kind} ${name}`;
    const known = owners.get(key);
    const colour = row.kind === 'category' ? colourOf(name) : RESIDENT_COLOURS.get(row.kind) || '--rest';
    owners.set(key, known ? {...known, kind: 'library', bytes: known.bytes + row.bytes} : {...row, name, colour});
  }
  return [...owners.values()].sort((a, b) => b.bytes - a.bytes);
}

function residentSection({dump, explanation}) {
  const {resident, cgroup} = dump;
  if (!resident.rss_bytes) return null;
  const aliasBytes = sum(resident.rows.filter(row => row.kind === 'alias'), row => row.bytes);
  const rows = residentRows(resident);
  const remark = [
    aliasBytes > 0 && `${formatSize(aliasBytes)} of RSS is not real memory, but pages that it counts more than once. ` +
        `Shares are of the other ${formatSize(resident.rss_bytes - aliasBytes)}.`,
    resident.swap_bytes > 0 && `Besides RSS, ${formatSize(resident.swap_bytes)} is swapped out.`,
  ];
  const footer = hidden => [
    hidden.length > 0 && {name: `${formatCount(hidden.length)} more`, bytes: sum(hidden, row => row.bytes), colour: '--rest'},
    aliasBytes > 0 && {name: 'Counted more than once', bytes: aliasBytes},
    {name: 'RSS', bytes: resident.rss_bytes},
  ].filter(Boolean);
  return section('resident', 'Resident memory', remark.filter(Boolean).join(' '),
      stackedBar(rows),
      table(rows, [
        textColumn('Owner', row => row.name, (name, row) => row.colour ? swatched(name, row.colour) : name),
        barColumn('Resident', rows, row => row.bytes, row => row.kind && row.colour),
        numberColumn('Share', row => row.colour && row.bytes, bytes => formatShare(bytes, resident.rss_bytes - aliasBytes)),
        textColumn('Kind', row => row.kind),
      ], 'Resident', {footer}),
      cgroup && !explanation.limit && chargeWithoutLimit(cgroup), outsiders(dump));
}
