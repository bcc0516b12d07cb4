// What `memstat explain` and `memstat diff` have to say.

const FINDING_KINDS = new Map([
  ['growth', 'Growth'],
  ['awaiting-gc', 'Awaiting GC'],
  ['allocator-retention', 'Freed, but held'],
  ['past-peak', 'Past peak'],
  ['outside-process', 'Outside the process'],
  ['large', 'Large'],
]);

const bullets = sentences => sentences.length > 0 && element('ul', sentences.map(each => element('li', each)));
const noteLines = notes => notes.map(note => element('p.note', note));

function findingCard(finding, index) {
  const frames = finding.java_stack.map(frame => element(frame === finding.app_method ? 'mark' : 'div', `at ${frame}`));
  const card = element('details.finding',
      element('summary',
          element('b', finding.owner),
          element('span.tag', FINDING_KINDS.get(finding.kind) || finding.kind),
          finding.levelled && element('span.tag', 'Levelled off: no alarm'),
          element('span.amount', element('b', formatSize(finding.bytes)),
              finding.bytes_per_second && element('span.note', formatRate(finding.bytes_per_second))),
          element('p', finding.summary)),
      element('div.columns',
          element('div', titled('Evidence', bullets(finding.evidence)), titled('What to try', bullets(finding.advice))),
          frames.length > 0 && element('div', titled('Java stack', element('div.stack', frames)))));
  card.open = index === 0 && !finding.levelled;
  return coloured(card, colourOf(finding.owner));
}

function findingsSection({explanation: {findings, overview, notes}, dump}) {
  const nothing = dump.timeline.length < 2 ? 'Nothing stands out, but there is too little to go on.' :
      'No leak seen in what this input shows.';
  return section('findings', 'Findings', findings.length > 1 && 'Alarms first, and then by size.',
      dump.incomplete && element('p.warning', 'This dump is incomplete. The notes at the end say what it lacks.'),
      findings.every(finding => finding.levelled) && element('p', nothing), findings.map(findingCard),
      overview.map(sentence => element('p', sentence)), noteLines(notes));
}

function describeSite(site) {
  const nameOf = frame => frame.function.replace(/\(.*/, '') ||
      (frame.library ? `${frame.library}+0x${frame.offset.toString(16)}` : '[generated code]');
  return site.frames.map(nameOf).join(' \u2190 ');
}

function changeTable(rows, name, ...others) {
  const growth = row => row.change.committed_bytes;
  return table(rows, [
    name,
    barColumn('Change', rows, growth, row => growth(row) > 0 ? '--worse' : '--better', signed(formatSize)),
    numberColumn('Before', row => row.before.committed_bytes),
    numberColumn('After', row => row.after.committed_bytes),
    numberColumn('Blocks', row => row.change.blocks, signed(formatCount)),
    ...others,
  ], 'Change');
}

function changesSection({changes}) {
  if (!changes) return null;
  const {before, after, change} = changes.total;
  const categories = changes.categories.filter(row => row.change.committed_bytes || row.change.blocks);
  return section('changes', 'What changed',
      `From the first dump to the last, committed memory went from ${formatSize(before.committed_bytes)} to ` +
          `${formatSize(after.committed_bytes)} (${signed(formatSize)(change.committed_bytes)}).`,
      changeTable(categories, textColumn('Category', row => row.name, name => swatched(name))),
      titled('Call sites that grew most', changeTable(changes.sites, nameColumn('Call site', describeSite),
          textColumn('Category', site => site.category, name => swatched(name)))),
      titled('Compilations that grew', table(changes.compilations, [
        nameColumn('Method', row => row.method),
        textColumn('Compiler', row => row.compiler),
        numberColumn('Before', row => row.before_peak_arena_bytes),
        numberColumn('After', row => row.after_peak_arena_bytes),
      ])),
      noteLines(changes.notes));
}
