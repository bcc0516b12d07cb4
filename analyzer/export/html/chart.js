// Draws committed memory by category over time, against RSS and the cgroup's limit.

// A limit that is this many times the highest point would flatten the rest, so it starts hidden.
const DISTANT_LIMIT = 3;
// So few are drawn as dots, lest the lines between them pass for measurements.
const FEW_POINTS = 20;
const PIXELS_PER_TICK = 110;
// Above the plot lie two rows of marks.
const MARK_PIXELS = 9;

// Canvases know nothing of CSS variables, so Chart.js asks again at each update.
const themed = (colour, alpha = '') => () => getComputedStyle(document.body).getPropertyValue(colour).trim() + alpha;

function timelineDatasets({dump, explanation}) {
  const series = amountOf => dump.timeline.map(point => ({x: point.time_ns, y: amountOf(point)}));
  const area = (label, colour, includes) => ({
    label, colour, stack: 'committed', order: 1, borderWidth: 1,
    data: series(point => sum(point.categories.filter(each => includes(each.name)), each => each.bytes)),
  });
  const line = (label, colour, amountOf, borderDash) => ({
    label, colour, stack: label, borderWidth: 2, pointRadius: !borderDash && dump.timeline.length <= FEW_POINTS ? 3 : 0,
    borderDash, data: series(amountOf).filter(point => point.y),
  });

  // The steadiest lie lowest, where they do not bend the others.
  const swing = ({data}) => Math.abs(data[data.length - 1].y - data[Math.floor(data.length / 3)].y);
  const areas = [...categoryColours].map(([name, colour]) => area(name, colour, each => each === name));
  areas.push(area('The rest', '--rest', name => !categoryColours.has(name)));
  areas.sort((a, b) => swing(a) - swing(b));

  const limit = explanation.limit && explanation.limit.limit_bytes;
  const highest = largest(dump.timeline, point => Math.max(point.rss_bytes || 0, sum(point.categories, each => each.bytes)));
  const hidden = limit > DISTANT_LIMIT * highest;
  const isDrawn = ({data}) => data.some(point => point.y > 0);
  return [
    ...areas.filter(isDrawn).map((each, index) => ({...each, fill: index === 0 ? 'origin' : '-1'})),
    line('RSS', '--text', point => point.rss_bytes),
    {...line('cgroup charge', '--faint', point => limit && point.cgroup_charge_bytes, [2, 3]), hidden},
    {...line(limit && limitName(dump.cgroup) !== 'limit' ? 'memory.high' : 'Limit', '--worse', () => limit, [8, 4]), hidden},
  ].filter(isDrawn).map(each => ({...each, borderColor: themed(each.colour), backgroundColor: themed(each.colour, 'a8')}));
}

function timelineOptions(clock, points) {
  return {
    animation: false,
    maintainAspectRatio: false,
    events: [],
    layout: {padding: {top: 3 * MARK_PIXELS, right: MARK_PIXELS}},
    elements: {point: {radius: 0}},
    scales: {
      x: {
        type: 'linear', min: points[0].time_ns, max: points[points.length - 1].time_ns, grid: {display: false},
        ticks: {color: themed('--faint'), maxRotation: 0, callback: (value, index, ticks) => ticks[index].text},
        afterBuildTicks(axis) {
          axis.ticks = clock.ticks(axis.min, axis.max, Math.max(axis.chart.width / PIXELS_PER_TICK, 3));
        },
      },
      y: {
        stacked: true, min: 0, grid: {color: themed('--line'), drawBorder: false},
        ticks: {color: themed('--faint'), callback: bytes => formatSize(bytes).replace('.0', '')},
        // Round in powers of two.
        afterDataLimits(axis) {
          axis.options.ticks.stepSize = 2 ** Math.ceil(Math.log2(Math.max(axis.max, 8) / 8));
        },
      },
    },
    plugins: {legend: {display: false}, tooltip: {enabled: false}},
  };
}

// Each kind has `spans` of [from, to]. A collection is only known to lie between two points.
function timelineMarks({dump: {timeline}, extras: {dumps}}) {
  const rises = key => timeline.slice(1).flatMap((point, index) =>
    point[key] > timeline[index][key] ? [[timeline[index].time_ns, point.time_ns]] : []);
  const dumpsAt = isWanted => dumps.filter(isWanted).map(dump => [dump.time_ns, dump.time_ns]);
  return [
    {name: 'Dump', colour: '--accent', row: 0, spans: dumpsAt(dump => dump.trigger !== 'threshold')},
    {name: 'Dump at a threshold', colour: '--worse', row: 0, spans: dumpsAt(dump => dump.trigger === 'threshold')},
    {name: 'Collections', colour: '--rest', row: 1, spans: rises('gc_count')},
    {name: 'Collections of the old generation', colour: '--text', row: 1, spans: rises('old_gc_count')},
  ].filter(kind => kind.spans.length > 0);
}

// A plugin of Chart.js. `chosen` gives the [from, to] to shade, or nothing.
function marksPlugin(marks, chosen) {
  return {
    id: 'marks',
    afterDraw({ctx: canvas, chartArea: area, scales: {x: axis}}) {
      function fill([from, to], top, height, leastWidth) {
        if (to < axis.min || from > axis.max) return;
        const left = axis.getPixelForValue(Math.max(from, axis.min));
        const width = axis.getPixelForValue(Math.min(to, axis.max)) - left;
        const extra = Math.max(leastWidth - width, 0);
        canvas.fillRect(left - extra / 2, top, width + extra, height);
      }
      canvas.save();
      for (const {colour, row, spans} of marks) {
        canvas.fillStyle = themed(colour)();
        for (const span of spans) fill(span, row * (MARK_PIXELS + 3), row === 0 ? MARK_PIXELS : MARK_PIXELS / 2, 3);
      }
      const span = chosen();
      if (span) {
        canvas.fillStyle = themed('--text', span[0] === span[1] ? '' : '30')();
        fill(span, area.top, area.height, 1);
      }
      canvas.restore();
    },
  };
}
