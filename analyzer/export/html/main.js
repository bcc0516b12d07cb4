// Puts the page together from the data that html.cpp wrote. A section that has nothing to show is left out.

const tile = (label, amount) => element('div.tile', element('span.note', label), element('b', amount));

function overview({dump, dump_count: dumpCount, changes}) {
  const {process, resident, cgroup} = dump;
  const title = process ? `${process.program}, pid ${process.pid}` : 'Native Memory Tracking';
  document.title = `${title} \u00b7 memstat`;
  const facts = !process ? [counted(dumpCount, 'report')] : [
    process.jvm,
    process.host,
    `${new Date((process.start_unix_ns + process.time_ns) / 1e6).toISOString().slice(0, 19).replace('T', ' ')} UTC`,
    `up ${formatNanoseconds(process.time_ns)}`,
    counted(dumpCount, 'dump'),
  ];
  return element('header.overview',
      element('div', element('h1', title), element('p.note', facts.filter(Boolean).join(' \u00b7 '))),
      element('div.tiles',
          resident.rss_bytes > 0 && tile('RSS', formatSize(resident.rss_bytes)),
          tile('Committed', formatSize(dump.total.committed_bytes)),
          changes && tile('Since the first dump', signed(formatSize)(changes.total.change.committed_bytes)),
          cgroup && cgroup.limit_bytes > 0 &&
              tile(`Of the ${formatSize(cgroup.limit_bytes)} limit`, formatShare(cgroup.charge_bytes, cgroup.limit_bytes))));
}

function notesSection({dump: {notes}}) {
  return notes.length > 0 && section('notes', 'Notes', 'Why a part of the dump is missing, coarse or estimated.',
      bullets(notes.map(note => `${note.feature}: ${note.reason}`)));
}

// The owners of findings, and then the categories that were largest at any time.
function prominentCategories({dump, explanation}) {
  const peaks = new Map(dump.categories.map(category => [category.name, peakOf(category, dump.timeline)]));
  const bySize = [...peaks.keys()].sort((a, b) => peaks.get(b) - peaks.get(a));
  return [...new Set([...explanation.findings.map(finding => finding.owner), ...bySize])].filter(name => peaks.get(name) > 0);
}

function showReport(report) {
  assignColours(prominentCategories(report));
  const sections = [
    findingsSection, timelineSection, changesSection, residentSection, categoriesSection, flameSection,
    compilationsSection, queuesSection, regionsSection, notesSection,
  ].map(make => make(report)).filter(Boolean);
  document.querySelector('main').append(overview(report), ...sections);
  document.querySelector('nav').append(...sections.map(({id}) =>
    Object.assign(element('a', id[0].toUpperCase() + id.slice(1)), {href: `#${id}`})));
}

showReport(JSON.parse(document.getElementById('data').textContent,
    (key, value) => typeof value === 'string' ? printable(value) : value));
