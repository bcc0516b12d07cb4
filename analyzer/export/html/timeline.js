// The timeline's section: a cursor that reads the chart, and the choice of a range.

// Its amounts are those at the time that `show` was last given.
function timelineLegend(chart, datasets) {
  const amounts = datasets.map(() => element('span.note'));
  const entries = datasets.map((dataset, index) => {
    const entry = button([...swatched(dataset.label, dataset.colour), ' ', amounts[index]], () => {
      chart.setDatasetVisibility(index, !chart.isDatasetVisible(index));
      entry.setAttribute('aria-pressed', chart.isDatasetVisible(index));
      chart.update();
    });
    entry.setAttribute('aria-pressed', !dataset.hidden);
    entry.classList.toggle('line', !dataset.fill);
    return entry;
  });
  return {
    view: element('div.legend', entries.reverse()),
    show: time => datasets.forEach(({data}, index) => {
      const point = data.find(each => each.x === time);
      amounts[index].textContent = point ? formatSize(point.y) : 'not known';
    }),
  };
}

function timelineSection(report) {
  const points = report.dump.timeline;
  if (points.length < 2) return null;
  const clock = clockOf(report.dump);
  const timeAt = index => points[index].time_ns;
  const last = points.length - 1;
  // Indices of points. `anchor` is the first end of a range that is being chosen.
  let shown = [0, last];
  let cursor = null;
  let anchor = null;
  const chosen = () => [anchor === null ? cursor : anchor, cursor].sort((a, b) => a - b);

  const canvas = element('canvas');
  const holder = steppable(element('div.chart', canvas), 'Committed memory by category over time', {
    at: () => cursor === null ? shown[1] : cursor,
    page: () => Math.ceil((shown[1] - shown[0]) / 10),
    move: index => point(Math.min(Math.max(index, shown[0]), shown[1])),
    keys: {Enter: () => anchor === null ? begin() : finish(), Escape: showAll},
  });
  const datasets = timelineDatasets(report);
  const marks = timelineMarks(report);
  const chart = new Chart(canvas, {
    type: 'line', data: {datasets}, options: timelineOptions(clock, points),
    plugins: [marksPlugin(marks, () => cursor !== null && chosen().map(timeAt))],
  });
  const legend = timelineLegend(chart, datasets);
  const moment = element('output');
  const changes = element('div.range');
  const reset = button('Whole timeline', showAll);

  function point(index) {
    cursor = index;
    const time = timeAt(index === null ? shown[1] : index);
    moment.value = `At ${clock.moment(time)}`;
    legend.show(time);
    chart.draw();
  }

  function begin() {
    if (cursor === null) point(shown[1]);
    anchor = cursor;
  }

  function finish() {
    const [from, to] = chosen();
    anchor = null;
    if (from === to) return;
    zoom(from, to);
    reset.disabled = false;
    changes.replaceChildren(element('div',
        element('h3', `From ${clock.moment(timeAt(from))} to ${clock.moment(timeAt(to))}`),
        rangeChanges(points[from], points[to], report.extras.dumps.some(dump => dump.cut))));
  }

  function showAll() {
    zoom(0, last);
    reset.disabled = true;
    changes.replaceChildren();
  }

  function zoom(from, to) {
    shown = [from, to];
    anchor = null;
    Object.assign(chart.options.scales.x, {min: timeAt(from), max: timeAt(to)});
    chart.update();
    point(null);
  }

  function follow(event) {
    const time = chart.scales.x.getValueForPixel(event.clientX - canvas.getBoundingClientRect().left);
    let index = shown[0];
    while (index < shown[1] && time > (timeAt(index) + timeAt(index + 1)) / 2) index++;
    point(index);
  }

  holder.onpointermove = follow;
  holder.onpointerdown = event => {
    if (event.button !== 0) return;
    holder.setPointerCapture(event.pointerId);
    follow(event);
    begin();
  };
  holder.onpointerup = () => anchor !== null && finish();
  holder.onpointercancel = () => anchor = null;
  holder.onpointerleave = event => event.pointerType === 'mouse' && anchor === null && point(null);
  matchMedia('screen and (prefers-color-scheme: dark)').addEventListener('change', () => chart.update());
  showAll();

  return section('timeline', 'Timeline', 'Committed memory, which need not be resident.',
      element('div.controls', moment,
          element('span.note', 'Drag across a range, or use the arrows and press Enter at each end.'), reset),
      element('div.timeline', element('div', holder, keyOf(marks.map(kind => [kind.name, kind.colour]))), legend.view),
      changes);
}
