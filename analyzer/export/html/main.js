// Puts the page together from the data that html.cpp wrote. A section that has nothing to show is left out.

function overview({dump, changes, explanation: {limit}, extras}) {
  const {process, resident, cgroup} = dump;
  const title = process ? `${process.program}, pid ${process.pid}` : dump.source === 'nmt' ? 'Native Memory Tracking' : 'Native memory';
  document.title = `${title} \u00b7 memstat`;
  const facts = !process ? [counted(extras.dumps.length, 'report')] : [
    process.main,
    process.jvm,
    // The kernel's word for a host that has no name.
    process.host !== '(none)' && process.host,
    clockOf(dump).moment(process.time_ns),
    counted(extras.dumps.length, 'dump'),
  ];
  const charge = limit && tile(`cgroup's charge, of its ${formatSize(limit.limit_bytes)} ${limitName(cgroup)}`,
      formatShare(limit.charged_bytes, limit.limit_bytes));
  if (charge) charge.classList.toggle('warning', extras.near_limit);
  return element('header.overview',
      element('div', element('h1', title), element('p.note', facts.filter(Boolean).join(' \u00b7 '))),
      element('div.tiles',
          charge,
          resident.rss_bytes > 0 && tile('RSS', formatSize(resident.rss_bytes)),
          dump.total.committed_bytes > 0 && tile('Committed', formatSize(dump.total.committed_bytes)),
          changes && tile('Committed since the first dump', signed(formatSize)(changes.total.change.committed_bytes))));
}

function notesSection({dump: {notes}}) {
  return notes.length > 0 && section('notes', 'Notes', 'Why a part of the dump is missing, coarse or estimated.',
      bullets(notes.map(note => `${note.feature}: ${note.reason}`)));
}

// The owners of findings and of the limit, and then the categories that were largest at any time.
function prominentCategories({dump, explanation}) {
  const peaks = new Map(dump.categories.map(category => [category.name, peakOf(category, [])]));
  // One that has gone is in no last dump.
  for (const {name, bytes} of dump.timeline.flatMap(point => point.categories)) peaks.set(name, Math.max(bytes, peaks.get(name) || 0));
  const bySize = [...peaks.keys()].sort((a, b) => peaks.get(b) - peaks.get(a));
  const owners = [...explanation.findings, ...explanation.limit ? largeParts(explanation.limit) : []].map(each => each.owner);
  return [...new Set([...owners, ...bySize])].filter(name => peaks.get(name) > 0);
}

function showReport(report) {
  assignColours(prominentCategories(report));
  const sections = [
    limitSection, findingsSection, holdersSection, timelineSection, changesSection, flameSection, residentSection,
    categoriesSection, jvmSection, compilationsSection, queuesSection, regionsSection, notesSection,
  ].map(make => make(report)).filter(Boolean);
  document.querySelector('main').append(overview(report), ...sections);
  document.querySelector('nav').append(...sections.map(({id}) =>
    Object.assign(element('a', id === 'jvm' ? 'JVM' : id[0].toUpperCase() + id.slice(1)), {href: `#${id}`})));
}

// Paper cannot be unfolded.
addEventListener('beforeprint', () => document.querySelectorAll('details').forEach(details => details.open = true));

showReport(JSON.parse(document.getElementById('data').textContent,
    (key, value) => typeof value === 'string' ? printable(value) : value));
