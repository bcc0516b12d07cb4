// Amounts and names as text.

const SECOND_NS = 1e9;

function formatSize(bytes) {
  const units = ['B', 'KB', 'MB', 'GB', 'TB'];
  let unit = 0;
  let amount = bytes;
  for (; Math.abs(amount) >= 1023.95 && unit + 1 < units.length; unit++) amount /= 1024;
  return `${amount.toFixed(unit === 0 ? 0 : 1)}${units[unit]}`;
}

const formatCount = count => count.toLocaleString('en-US', {maximumFractionDigits: 1});
const formatShare = (part, whole) => `${(100 * part / (whole || 1)).toFixed(1)}%`;
const signed = format => amount => (amount > 0 ? '+' : '') + format(amount);
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

function formatDuration(seconds) {
  if (seconds > 0 && seconds < 1) return `${+(seconds * 1000).toPrecision(3)}ms`;
  if (seconds < 60) return `${+seconds.toFixed(1)}s`;
  const [large, small, largeName, smallName] =
      seconds < 3600 ? [60, 1, 'm', 's'] : seconds < 86400 ? [3600, 60, 'h', 'm'] : [86400, 3600, 'd', 'h'];
  const rest = Math.floor(seconds % large / small);
  return `${Math.floor(seconds / large)}${largeName}${rest ? ` ${rest}${smallName}` : ''}`;
}

const formatNanoseconds = ns => formatDuration(ns / SECOND_NS);

// In the shortest unit that makes it a megabyte, as `memstat explain` does.
function formatRate(bytesPerSecond) {
  const [seconds, unit] = [[1, 'a second'], [60, 'a minute']].find(([each]) => bytesPerSecond * each >= 2 ** 20) ||
      [3600, 'an hour'];
  return `${formatSize(bytesPerSecond * seconds)} ${unit}`;
}

// Control characters would be invisible, and direction overrides would reorder the text around them.
function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, character => {
    const hex = character.charCodeAt(0).toString(16);
    return {'\n': '\\n', '\r': '\\r', '\t': '\\t'}[character] ||
        (character < '\x80' ? `\\x${hex.padStart(2, '0')}` : `\\u${hex.padStart(4, '0')}`);
  });
}

const sum = (items, amountOf) => items.reduce((total, item) => total + amountOf(item), 0);
const largest = (items, amountOf) => items.reduce((most, item) => Math.max(most, amountOf(item) || 0), 0);
