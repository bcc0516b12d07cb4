// What `memstat explain` has to say.

const FINDING_KINDS = new Map([
  ['growth', 'Growth'],
  ['awaiting-gc', 'Awaiting GC'],
  ['allocator-retention', 'Freed, but held'],
  ['past-peak', 'Past peak'],
  ['outside-process', 'Outside the process'],
  ['large', 'Large'],
]);

function holderOf({state, held_by: heldBy, owner}, holders) {
  if (!heldBy) return state && state !== 'held' && BLOCK_STATES.get(state).meaning;
  const rows = holders ? [...holders.pools.flatMap(pool => pool.rows), ...holders.rows] : [];
  const row = rows.find(each => each.held_by === heldBy && (each.category === owner || !each.category));
  return row ? row.path : heldBy;
}

// For blocks from before an attach, a remark in brackets stands in for the site.
const siteOf = ({site}) => site && !/^\(.*\)$/.test(site) && site;

// Those that are known, each as [label, text].
const leadsOf = (finding, holders) => [
  ['Your line', finding.app_method],
  ['Held by', holderOf(finding, holders)],
  ['Native site', siteOf(finding)],
].filter(([, text]) => text);

function findingAsText(finding, heading, leads) {
  return [
    heading,
    finding.summary,
    ...leads.map(([label, text]) => `${label}: ${text}`),
    ...finding.evidence.map(sentence => `- ${sentence}`),
    ...finding.java_stack.map(frame => `    at ${frame}`),
    ...finding.advice.map(sentence => `Try: ${sentence}`),
  ].join('\n');
}

// navigator.clipboard is missing where a CI server sends the page over plain HTTP.
function copyButton(text) {
  const made = button('Copy', () => {
    const fill = event => {
      event.clipboardData.setData('text/plain', text);
      event.preventDefault();
    };
    document.addEventListener('copy', fill);
    made.textContent = document.execCommand('copy') ? 'Copied' : 'Cannot copy';
    document.removeEventListener('copy', fill);
  });
  made.onblur = () => made.replaceChildren('Copy');
  return made;
}

function findingCard(finding, isOpen, {holders}) {
  const leads = leadsOf(finding, holders);
  const remark = finding.levelled ? 'levelled off: no alarm' : finding.bytes_per_second && formatRate(finding.bytes_per_second);
  const heading = element('h3', `${finding.owner}: `, element('span.tag', FINDING_KINDS.get(finding.kind) || finding.kind),
      ` ${formatSize(finding.bytes)}`, remark && element('span.note', ` (${remark})`));
  const frames = finding.java_stack.map(frame => element(frame === finding.app_method ? 'mark' : 'div', `at ${frame}`));
  const details = element('details', element('summary', 'Evidence, and what to try'),
      element('div.columns',
          element('div', bullets(finding.evidence), titled('What to try', bullets(finding.advice))),
          frames.length > 0 && element('div.stack', frames)));
  details.open = isOpen;
  const sought = finding.app_method || siteOf(finding) || finding.held_by && holderOf(finding, holders).split(' > ')[0];
  return coloured(element('article.finding',
      element('header', heading, element('div.controls',
          sought && button('Show in the flame graph', () => showInFlameGraph(sought)),
          copyButton(findingAsText(finding, heading.textContent, leads)))),
      element('p', finding.summary),
      leads.length > 0 && element('dl', leads.map(([label, text]) => [element('dt', label), element('dd', text)])),
      details), colourOf(finding.owner));
}

function findingsSection({explanation: {findings, overview, notes}, dump, changes, extras}) {
  const incomplete = extras.dumps.filter(dump => dump.incomplete).length;
  const nothing = dump.categories.length === 0 ? 'This dump has no categories, so it cannot show a cause.' :
    extras.one_moment || incomplete > 0 ? 'Nothing stands out, but there is too little to go on.' : 'No leak seen in what this input shows.';
  const alarms = findings.filter(finding => !finding.levelled);
  return section('findings', 'Findings', findings.length > 1 && 'Alarms first, and then by size.',
      incomplete > 0 && element('p.warning', extras.dumps.length === 1 ? 'This dump is incomplete.' :
          `Incomplete: ${incomplete} of the ${extras.dumps.length} dumps.`, ' Amounts may be too low.'),
      alarms.length === 0 && element('p', element('b', nothing)),
      findings.map(finding => findingCard(finding, alarms.length === 1 && !finding.levelled, extras)),
      // Other sections say the same, where they are there.
      !changes && !dump.resident.rss_bytes && element('p.outlook', overview.join(' ')), noteLines(notes));
}
