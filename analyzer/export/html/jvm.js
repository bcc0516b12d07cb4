// The JIT compilers and Shenandoah's regions.

// By the start of a state's name.
const REGION_COLOURS = [
  ['Empty Uncommitted', '--line'],
  ['Empty', '--rest'],
  ['Regular', '--series-2'],
  ['Humongous Start', '--series-4'],
  ['Humongous', '--series-7'],
  ['Collection Set', '--series-1'],
  ['Pinned', '--series-3'],
  ['Trash', '--worse'],
];

function compilationsSection({dump}) {
  const rows = [...dump.compilations, ...dump.running_compilations.map(row => ({...row, running: true}))];
  if (rows.length === 0) return null;
  const totals = dump.compiler_totals.map(each =>
    `${each.compiler}: ${counted(each.compilations, 'compilation')} in ${formatNanoseconds(each.duration_ns)}.`);
  const tags = row => [row.osr && element('span.tag', 'OSR'), row.running && element('span.tag', 'running')];
  return section('compilations', 'Largest compilations', totals.join(' '), table(rows, [
    nameColumn('Method', row => row.method, (method, row) => [method, ...tags(row)]),
    barColumn('Peak arena', rows, row => row.peak_arena_bytes, () => '--accent'),
    textColumn('Compiler', row => row.compiler),
    numberColumn('Started', row => row.start_ns, formatNanoseconds),
    numberColumn('Took', row => row.duration_ns, formatNanoseconds),
  ], 'Peak arena'));
}

function queuesSection({dump: {compiler_queues: queues}}) {
  if (queues.length === 0) return null;
  const count = (title, key) => numberColumn(title, queue => queue[key], formatCount);
  const remark = queues.some(queue => queue.estimated) && 'All but the lengths and the threads are estimates.';
  return section('queues', 'Compiler queues', remark, table(queues, [
    textColumn('Compiler', queue => queue.compiler),
    count('Length', 'queue_size'),
    count('Peak', 'peak_queue_size'),
    count('Added', 'total_added'),
    count('Removed', 'total_removed'),
    count('Added a second', 'added_per_second'),
    count('Removed a second', 'removed_per_second'),
    count('Threads', 'compiler_threads'),
  ]));
}

function regionsSection({dump: {heap_regions: regions}}) {
  if (regions.length === 0) return null;
  const colour = state => (REGION_COLOURS.find(([start]) => state.startsWith(start)) || [state, '--faint'])[1];
  const regionBytes = regions.length > 1 ? regions[1].start - regions[0].start : regions[0].used_bytes;
  const counts = new Map();
  const cells = regions.map(region => {
    counts.set(region.state, (counts.get(region.state) || 0) + 1);
    const cell = coloured(element('i'), colour(region.state));
    cell.style.setProperty('--used', region.state.startsWith('Empty') ? '100%' : formatShare(region.used_bytes, regionBytes));
    return Object.assign(cell, {title: `Region ${region.index}: ${region.state}, ${formatSize(region.used_bytes)} used`});
  });
  return section('regions', 'Shenandoah regions',
      `${counted(regions.length, 'region')} of ${formatSize(regionBytes)}, each filled as far as it is used.`,
      element('div.regions', cells),
      keyOf([...counts].map(([state, count]) => [state, colour(state), formatCount(count)])));
}
