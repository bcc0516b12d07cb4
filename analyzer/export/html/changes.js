// What `memstat diff` has to say.

function describeSite(site) {
  const nameOf = frame => frame.function.replace(/([\w>\]])\(.*/, '$1') ||
      (frame.library ? `${frame.library}+0x${frame.offset.toString(16)}` : '[generated code]');
  return site.frames.map(nameOf).join(' \u2190 ');
}

// A row has `before`, `after` and `change`, as in diff's JSON. The largest change comes first, up or down.
function changeTable(allRows, name, ...others) {
  const growth = row => row.change.committed_bytes;
  const rows = allRows.filter(growth);
  return table(rows, [
    name,
    {...barColumn('Change', rows, growth, row => growth(row) > 0 ? '--worse' : '--better', signed(formatSize)), rank: Math.abs},
    numberColumn('Before', row => row.before.committed_bytes),
    numberColumn('After', row => row.after.committed_bytes),
    numberColumn('Blocks', row => row.change.blocks, signed(formatCount)),
    ...others,
  ], 'Change');
}

const categoryChanges = rows => changeTable(rows, textColumn('Category', row => row.name, name => swatched(name)));

const fromTo = (before, after) => `from ${formatSize(before)} to ${formatSize(after)} (${signed(formatSize)(after - before)})`;

function changesSection({changes, extras: {dumps}}) {
  if (!changes) return null;
  const {before, after} = changes.total;
  const rss = [dumps[0].rss_bytes, dumps[dumps.length - 1].rss_bytes];
  return section('changes', 'What changed', 'From the first dump to the last.',
      element('p', `Committed memory went ${fromTo(before.committed_bytes, after.committed_bytes)}` +
          (rss.every(Boolean) ? `, and RSS ${fromTo(...rss)}.` : '. The change in RSS is not known.')),
      categoryChanges(changes.categories),
      titled('Call sites that changed most', changeTable(changes.sites, nameColumn('Call site', describeSite),
          textColumn('Category', site => site.category, name => swatched(name)))),
      titled('Compilations that grew', table(changes.compilations, [
        nameColumn('Method', row => row.method),
        textColumn('Compiler', row => row.compiler),
        numberColumn('Before', row => row.before_peak_arena_bytes),
        numberColumn('After', row => row.after_peak_arena_bytes),
      ])),
      noteLines(changes.notes));
}

// Between two points of the timeline. A category that a point lacks is at zero, unless a report was cut off.
function rangeChanges(from, to, hasCutReport) {
  const find = (point, name) => point.categories.find(each => each.name === name);
  const bytesAt = (point, name) => (find(point, name) || {bytes: 0}).bytes;
  const names = [...new Set([...from.categories, ...to.categories].map(each => each.name))]
      .filter(name => !hasCutReport || find(from, name) && find(to, name));
  const total = point => sum(names, name => bytesAt(point, name));
  const difference = key => isKnown(from[key]) && isKnown(to[key]) ? to[key] - from[key] : null;
  const sentences = [
    `${hasCutReport ? 'What both reports list' : 'Committed memory'} went ${fromTo(total(from), total(to))}.`,
    from.rss_bytes && to.rss_bytes && `RSS went ${fromTo(from.rss_bytes, to.rss_bytes)}.`,
    from.cgroup && to.cgroup &&
        `What the kernel cannot drop went ${fromTo(from.cgroup.unreclaimable_bytes, to.cgroup.unreclaimable_bytes)}.`,
    from.threads > 0 && to.threads > 0 && difference('threads') && `Threads: ${signed(formatCount)(difference('threads'))}.`,
    difference('classes') && `Classes: ${signed(formatCount)(difference('classes'))}.`,
    isKnown(difference('gc_count')) && `Collections: ${formatCount(difference('gc_count'))}.`,
  ];
  return [
    element('p', sentences.filter(Boolean).join(' ')),
    categoryChanges(names.map(name => ({
      name,
      before: {committed_bytes: bytesAt(from, name)},
      after: {committed_bytes: bytesAt(to, name)},
      change: {committed_bytes: bytesAt(to, name) - bytesAt(from, name)},
    }))),
  ];
}
