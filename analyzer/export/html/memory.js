// Where the memory is at the last dump: by category, by thread pool, and as the kernel sees it.

const RESIDENT_COLOURS = new Map([['allocator', '--worse'], ['unexplained', '--faint']]);

// The parts of a category peak at different times, so their peaks do not add up. This much was certainly in use.
function peakOf(category, timeline) {
  const parts = [category.malloc, category.arena, category.mmap, category.stack];
  const seen = timeline.flatMap(point => point.categories.filter(each => each.name === category.name));
  return Math.max(category.committed_bytes, largest(parts, part => part.peak_bytes), largest(seen, each => each.bytes));
}

function categoriesSection({dump}) {
  const rows = dump.categories.map(category => ({...category, peak: peakOf(category, dump.timeline)}));
  return section('categories', 'Categories', 'Peak is the most that is known to have been committed. Click a heading to sort.',
      table(rows, [
        textColumn('Category', row => row.name, name => swatched(name)),
        barColumn('Committed', rows, row => row.committed_bytes, row => colourOf(row.name)),
        numberColumn('Peak', row => row.peak),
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
        numberColumn('Live malloc', pool => pool.malloc_bytes),
        textColumn('Most of it', pool => pool.categories.length > 0 ? pool.categories[0].name : null, name => swatched(name)),
      ], 'Live malloc')));
}

function cgroupParts(cgroup) {
  const parts = [
    {name: 'This process', bytes: cgroup.process_bytes, colour: '--accent'},
    {name: 'Other processes', bytes: cgroup.other_processes_bytes, colour: '--faint'},
    {name: 'Page cache', bytes: cgroup.page_cache_bytes, colour: '--rest'},
    {name: 'Shared memory', bytes: cgroup.shared_memory_bytes, colour: '--better'},
    {name: 'Kernel', bytes: cgroup.kernel_bytes, colour: '--text'},
    {name: 'Left below the limit', bytes: cgroup.limit_bytes - cgroup.charge_bytes, colour: '--line'},
  ].filter(part => part.bytes > 0);
  return [
    element('h3', `The cgroup is charged ${formatSize(cgroup.charge_bytes)}`),
    stackedBar(parts),
    keyOf(parts.map(part => [part.name, part.colour, formatSize(part.bytes)])),
  ];
}

function residentSection({dump: {resident, cgroup}}) {
  if (!resident.rss_bytes) return null;
  const aliasBytes = sum(resident.rows.filter(row => row.kind === 'alias'), row => row.bytes);
  const realBytes = resident.rss_bytes - aliasBytes;
  const rows = [...resident.rows, {kind: 'unexplained', name: 'No known owner', bytes: resident.unexplained_bytes}]
      .filter(row => row.kind !== 'alias' && row.bytes !== 0)
      .map(row => ({...row, colour: row.kind === 'category' ? colourOf(row.name) : RESIDENT_COLOURS.get(row.kind) || '--rest'}))
      .sort((a, b) => b.bytes - a.bytes);
  const remark = [
    `RSS is ${formatSize(resident.rss_bytes)}.`,
    aliasBytes > 0 && `${formatSize(aliasBytes)} of it is not real memory, but pages that RSS counts more than once. ` +
        `This is the other ${formatSize(realBytes)}.`,
    resident.swap_bytes > 0 && `Another ${formatSize(resident.swap_bytes)} is swapped out.`,
  ];
  return section('resident', 'Resident memory', remark.filter(Boolean).join(' '),
      stackedBar(rows),
      table(rows, [
        textColumn('Owner', row => row.name, (name, row) => swatched(name + (row.deleted ? ' (deleted)' : ''), row.colour)),
        barColumn('Resident', rows, row => row.bytes, row => row.colour),
        numberColumn('Share', row => row.bytes, bytes => formatShare(bytes, realBytes)),
        textColumn('Kind', row => row.kind),
      ], 'Resident'),
      cgroup && cgroupParts(cgroup));
}
