// The JVM's ceilings and classes, the JIT compilers, and Shenandoah's regions.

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

function jvmSection({dump: {jvm_sizing: sizing, class_loaders: loaders, class_groups: groups}}) {
  if (!sizing && loaders.length === 0) return null;
  const ceilings = !sizing ? [] : [
    [sizing.max_heap_was_given === false ? 'Heap, as the JVM chose' : 'Heap', sizing.max_heap_bytes],
    ['Direct buffers', sizing.max_direct_bytes],
    ['Metaspace', sizing.max_metaspace_bytes],
    ['Code cache', sizing.max_code_cache_bytes],
    ['Each thread\'s stack', sizing.thread_stack_bytes],
  ].filter(([, bytes]) => bytes > 0);
  const count = (title, key) => numberColumn(title, row => row[key], formatCount);
  return section('jvm', 'The JVM', null,
      titled('What it may grow to', ceilings.length > 0 && element('div.tiles', ceilings.map(([name, bytes]) => tile(name, formatSize(bytes))))),
      titled('Class loaders', table(loaders, [
        nameColumn('Type', row => row.type),
        count('Loaders', 'loaders'),
        count('Classes', 'classes'),
        count('Hidden classes', 'hidden_classes'),
      ], 'Classes')),
      titled('Classes that differ only in a number', table(groups, [
        nameColumn('Name', row => row.name),
        count('Classes', 'classes'),
        textColumn('Loader', row => row.loader_type, type => type.replace(/.*\./, '')),
      ], 'Classes')));
}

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
    cell.style.setProperty('--used', formatShare(region.used_bytes, regionBytes));
    return cell;
  });
  const pointed = element('output.pointed');
  let current = 0;
  function point(index) {
    cells[current].classList.remove('current');
    current = Math.min(Math.max(index, 0), cells.length - 1);
    cells[current].classList.add('current');
    const region = regions[current];
    pointed.value = `Region ${region.index}: ${region.state}, ${formatSize(region.used_bytes)} used`;
  }
  const grid = steppable(element('div.regions', cells), 'The regions', {
    at: () => current,
    page: () => cells.filter(cell => cell.offsetTop === cells[0].offsetTop).length,
    move: point,
  });
  grid.onpointerover = ({target}) => target !== grid && point(cells.indexOf(target));
  point(0);
  return section('regions', 'Shenandoah regions',
      `${counted(regions.length, 'region')} of ${formatSize(regionBytes)}, each filled as far as it is used.`,
      keyOf([...counts].map(([state, count]) => [state, colour(state), formatCount(count)])), pointed, grid);
}
