// Where a cgroup's limit went, and the cgroup's charge where there is no limit.

// Smaller parts of the charge are summed, as `memstat explain` does.
const SMALLEST_PART = 0.02;

const partsWithKey = parts => [stackedBar(parts), keyOf(parts.map(part => [part.name, part.colour, formatSize(part.bytes)]))];

const limitName = ({limit_bytes: limitBytes}) => limitBytes ? 'limit' : 'memory.high';

const largeParts = limit => limit.parts.filter(part => part.bytes >= limit.charged_bytes * SMALLEST_PART);

function limitSection({explanation: {limit}, dump: {cgroup}, extras}) {
  if (!limit) return null;
  const parts = largeParts(limit).map(({owner, bytes}) => ({name: owner, bytes, colour: colourOf(owner)}));
  parts.push({name: 'Smaller parts', bytes: limit.charged_bytes - sum(parts, part => part.bytes), colour: '--rest'});
  parts.push({name: 'Free', bytes: limit.limit_bytes - limit.charged_bytes, colour: '--page'});
  const charge = `The cgroup is charged ${formatSize(limit.charged_bytes)}, ` +
      `${formatShare(limit.charged_bytes, limit.limit_bytes)} of its ${limitName(cgroup)} of ${formatSize(limit.limit_bytes)}.`;
  return section('limit', 'Where the limit went',
      'The charge is not RSS: it has the whole cgroup, and lacks file pages that are charged elsewhere.',
      extras.near_limit ?
        element('p.warning', `${charge} The kernel cannot drop ${formatSize(limit.unreclaimable_bytes)} of it.`) :
        element('p', charge),
      partsWithKey(parts.filter(part => part.bytes > 0)),
      element('p.outlook', limit.outlook.join(' ')));
}

function chargeWithoutLimit(cgroup) {
  return titled(`The cgroup is charged ${formatSize(cgroup.charge_bytes)}`, partsWithKey([
    ['This Process', cgroup.process_bytes],
    ['Other Processes', cgroup.other_processes_bytes],
    ['Page Cache', cgroup.page_cache_bytes],
    ['Shared Memory', cgroup.shared_memory_bytes],
    ['Kernel', cgroup.kernel_bytes],
  ].filter(([, bytes]) => bytes > 0).map(([name, bytes]) => ({name, bytes, colour: colourOf(name)}))));
}

// What can be charged to the cgroup and is in no process's RSS, or in another's.
function outsiders({cgroup, tmpfs_mounts: mounts, deleted_files: deleted}) {
  const files = (kind, group) => ({...group, kind, name: `${group.folder}, such as ${group.example}`});
  const rows = [
    ...(cgroup ? cgroup.other_processes : []).map(group => ({...group, kind: 'processes'})),
    ...mounts.flatMap(mount => mount.folders).map(group => files('files in a tmpfs', group)),
    ...deleted.filter(group => group.in_memory).map(group => files('deleted files, still open', group)),
  ];
  return titled('Outside the process', table(rows.filter(row => row.bytes > 0), [
    nameColumn('Name', row => row.name),
    numberColumn('Size', row => row.bytes),
    numberColumn('Count', row => row.count, formatCount),
    textColumn('Kind', row => row.kind),
  ], 'Size'));
}
