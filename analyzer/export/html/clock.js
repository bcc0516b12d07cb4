// A timeline's times as text. A time is in nanoseconds from the process's start.

const DAY_SECONDS = 86400;
const TIME_STEPS_SECONDS = [0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, DAY_SECONDS];

// The multiples of `step` from `min` to `max`.
function multiples(min, max, step) {
  const first = Math.ceil(min / step);
  return Array.from({length: Math.floor(max / step) - first + 1}, (_, index) => (first + index) * step);
}

// NMT's reports hold no time, and come numbered.
const REPORT_NUMBERS = {
  moment: number => `report ${number}`,
  ticks: (min, max, most) => multiples(min, max, Math.ceil((max - min) / most)).map(value => ({value, text: `Report ${value}`})),
};

// In UTC, so that all who read a ticket see the same.
function wallClock(startSeconds) {
  const iso = seconds => new Date(Math.round(seconds * 1000)).toISOString().replace('T', ' ');
  const secondsOf = ns => startSeconds + ns / SECOND_NS;
  return {
    moment: ns => `${iso(secondsOf(ns)).slice(0, 19)} UTC (up ${formatNanoseconds(ns)})`,
    ticks(min, max, most) {
      const least = (max - min) / SECOND_NS / most;
      const step = TIME_STEPS_SECONDS.find(each => each >= least) || DAY_SECONDS * Math.ceil(least / DAY_SECONDS);
      const end = step < 1 ? 22 : step < 60 ? 19 : 16;
      return multiples(secondsOf(min), secondsOf(max), step).map(seconds => ({
        value: (seconds - startSeconds) * SECOND_NS,
        text: seconds % DAY_SECONDS === 0 ? iso(seconds).slice(0, 10) : iso(seconds).slice(11, end),
      }));
    },
  };
}

const clockOf = ({process}) => process ? wallClock(process.start_unix_ns / SECOND_NS) : REPORT_NUMBERS;
