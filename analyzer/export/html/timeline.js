// Committed memory by category over time, against RSS and the cgroup's limit.

const TIME_STEPS_SECONDS = [0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400];
// A limit that is this many times the highest point would flatten the rest, so it starts hidden.
const DISTANT_LIMIT = 3;

// Canvases know nothing of CSS variables, so Chart.js asks again at each update.
const themed = (colour, alpha = '') => () => getComputedStyle(document.body).getPropertyValue(colour).trim() + alpha;

function timelineDatasets(dump, timeOf) {
  const series = amountOf => dump.timeline.map(point => ({x: timeOf(point), y: amountOf(point)}));
  const area = (label, colour, includes) => ({
    label, colour, stack: 'committed', order: 1, borderWidth: 1,
    data: series(point => sum(point.categories.filter(each => includes(each.name)), each => each.bytes)),
  });
  const line = (label, colour, amountOf, borderDash) => ({
    label, colour, stack: label, borderWidth: 2, borderDash, data: series(amountOf).filter(point => point.y),
  });

  // The steadiest lie lowest, where they do not bend the others.
  const swing = ({data}) => Math.abs(data[data.length - 1].y - data[Math.floor(data.length / 3)].y);
  const areas = [...categoryColours].map(([name, colour]) => area(name, colour, each => each === name));
  areas.push(area('The rest', '--rest', name => !categoryColours.has(name)));
  areas.sort((a, b) => swing(a) - swing(b));

  const limit = dump.cgroup && dump.cgroup.limit_bytes;
  const highest = largest(dump.timeline, point => Math.max(point.rss_bytes || 0, sum(point.categories, each => each.bytes)));
  const hidden = limit > DISTANT_LIMIT * highest;
  const isDrawn = ({data}) => data.some(point => point.y > 0);
  return [
    ...areas.filter(isDrawn).map((each, index) => ({...each, fill: index === 0 ? 'origin' : '-1'})),
    line('RSS', '--text', point => point.rss_bytes),
    {...line('cgroup charge', '--faint', point => limit && point.cgroup_charge_bytes, [2, 3]), hidden},
    {...line('Limit', '--worse', () => limit, [8, 4]), hidden},
  ].filter(isDrawn);
}

function timelineOptions(times, formatTime) {
  const max = times[times.length - 1];
  const min = times[0] < max / 20 ? 0 : times[0];
  const step = TIME_STEPS_SECONDS.find(each => each >= (max - min) / 10) || 86400 * Math.ceil((max - min) / 864000);
  const grid = {color: themed('--line'), drawBorder: false};
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: {mode: 'nearest', axis: 'x', intersect: false},
    elements: {point: {radius: 0}},
    scales: {
      x: {
        type: 'linear', min, max, grid: {display: false},
        ticks: {color: themed('--faint'), stepSize: step, includeBounds: false, maxRotation: 0, callback: formatTime},
      },
      y: {
        stacked: true, min: 0, grid,
        ticks: {color: themed('--faint'), callback: bytes => formatSize(bytes).replace('.0', '')},
        // Round in powers of two.
        afterDataLimits(axis) {
          axis.options.ticks.stepSize = 2 ** Math.ceil(Math.log2(Math.max(axis.max, 8) / 8));
        },
      },
    },
    plugins: {
      legend: {display: false},
      tooltip: {
        itemSort: (a, b) => b.datasetIndex - a.datasetIndex,
        callbacks: {
          title: ([item]) => item ? formatTime(item.raw.x) : '',
          label: item => ` ${item.dataset.label}: ${formatSize(item.raw.y)}`,
        },
      },
    },
  };
}

function timelineSection({dump}) {
  if (dump.timeline.length < 2) return null;
  // Reports that hold no time come numbered.
  const timeOf = point => dump.process ? point.time_ns / SECOND_NS : point.time_ns;
  const formatTime = dump.process ? formatDuration : number => Number.isInteger(number) ? `Report ${number}` : '';
  const datasets = timelineDatasets(dump, timeOf).map(dataset => ({
    ...dataset, borderColor: themed(dataset.colour), backgroundColor: themed(dataset.colour, 'a8'),
  }));
  const canvas = element('canvas');
  canvas.setAttribute('role', 'img');
  canvas.setAttribute('aria-label', 'Committed memory by category over time');
  const holder = element('div.chart', canvas);
  const chart = new Chart(canvas, {
    type: 'line', data: {datasets}, options: timelineOptions(dump.timeline.map(timeOf), formatTime),
  });
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => chart.update());

  const legend = datasets.map((dataset, index) => {
    const now = element('span.note', formatSize(dataset.data[dataset.data.length - 1].y));
    const entry = button([...swatched(dataset.label, dataset.colour), now], () => {
      chart.setDatasetVisibility(index, !chart.isDatasetVisible(index));
      entry.setAttribute('aria-pressed', chart.isDatasetVisible(index));
      chart.update();
    });
    entry.setAttribute('aria-pressed', !dataset.hidden);
    entry.classList.toggle('line', !dataset.fill);
    return entry;
  });
  return section('timeline', 'Timeline', 'Committed memory, which need not be resident. Click a name to hide or show it.',
      element('div.timeline', holder, element('div.legend', legend.reverse())));
}
