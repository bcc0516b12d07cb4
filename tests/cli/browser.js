// Usage: node browser.js CHROMIUM
// Drives headless Chromium over its DevTools pipe, with a new profile in the working directory.
// Each line of stdin is a step, and gets a line that starts with "= " on stdout:
//   open FILE | width PIXELS [HEIGHT] | click SELECTOR | type TEXT | text SELECTOR | eval EXPRESSION
//   key NAME | drag SELECTOR FROM TO, in shares of its width | screenshot FILE | print FILE
//   events    the console messages, exceptions and requests since the last such step
'use strict';
const {spawn} = require('child_process');
const {once, EventEmitter} = require('events');
const {writeFileSync} = require('fs');
const readline = require('readline');
const {pathToFileURL} = require('url');

const browser = spawn(process.argv[2], [
  '--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
  '--disable-component-update', '--disable-sync', '--disable-dev-shm-usage', '--remote-debugging-pipe',
  '--host-resolver-rules=MAP * ~NOTFOUND', `--user-data-dir=${process.cwd()}/profile`,
  // Chromium has no sandbox for root, and will not start without being told so.
  ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
  'about:blank',
], {stdio: ['ignore', 'ignore', 'inherit', 'pipe', 'pipe']});

const messages = new EventEmitter();
let unread = '';
browser.stdio[4].setEncoding('utf8').on('data', piece => {
  const texts = (unread + piece).split('\0');
  unread = texts.pop();
  for (const message of texts.map(text => JSON.parse(text))) {
    messages.emit(message.method || `reply ${message.id}`, message.params || message);
  }
});

let lastId = 0;
let sessionId;
async function call(method, params = {}) {
  browser.stdio[3].write(JSON.stringify({id: ++lastId, sessionId, method, params}) + '\0');
  const [{result, error}] = await once(messages, `reply ${lastId}`);
  if (error) throw new Error(`${method}: ${error.message}`);
  return result;
}

async function evaluate(expression) {
  const {result, exceptionDetails} = await call('Runtime.evaluate', {expression, returnByValue: true, awaitPromise: true});
  if (exceptionDetails) throw new Error(`${expression}: ${result.description}`);
  return result.value;
}

const events = [];
messages.on('Log.entryAdded', ({entry}) => events.push(`log ${entry.text}`));
messages.on('Runtime.consoleAPICalled', ({args}) => events.push(`console ${args.map(each => each.value)}`));
messages.on('Runtime.exceptionThrown', ({exceptionDetails}) => events.push(`exception ${JSON.stringify(exceptionDetails)}`));
messages.on('Network.requestWillBeSent', ({request}) => events.push(`request ${request.url}`));

const boxOf = selector => evaluate(`{
  const target = document.querySelector(${JSON.stringify(selector)});
  target.scrollIntoView({block: 'center', inline: 'center'});
  target.getBoundingClientRect().toJSON();
}`);

async function drag(selector, from, to) {
  const {x, y, width, height} = await boxOf(selector);
  for (const [type, share] of [['mousePressed', from], ['mouseMoved', to], ['mouseReleased', to]]) {
    await call('Input.dispatchMouseEvent', {type, x: x + width * share, y: y + height / 2, button: 'left', clickCount: 1});
  }
}

const save = async (file, method) => writeFileSync(file, (await call(method)).data, 'base64');

const steps = {
  async open(file) {
    await Promise.all([once(messages, 'Page.loadEventFired'), call('Page.navigate', {url: pathToFileURL(file).href})]);
  },
  async width(pixels) {
    const [width, height = 800] = pixels.split(' ').map(Number);
    await call('Emulation.setDeviceMetricsOverride', {width, height, deviceScaleFactor: 1, mobile: false});
  },
  click: selector => drag(selector, 0.5, 0.5),
  drag: words => drag(...words.split(' ')),
  async key(key) {
    for (const type of ['keyDown', 'keyUp']) await call('Input.dispatchKeyEvent', {type, key, code: key});
  },
  screenshot: file => save(file, 'Page.captureScreenshot'),
  print: file => save(file, 'Page.printToPDF'),
  async type(text) {
    await call('Input.insertText', {text});
  },
  text: selector => evaluate(`[...document.querySelectorAll(${JSON.stringify(selector)})]
      .map(each => each.textContent).join('|')`),
  eval: evaluate,
  events: () => evaluate('0').then(() => events.splice(0).join('|')),
};

async function main() {
  const {targetId} = await call('Target.createTarget', {url: 'about:blank'});
  ({sessionId} = await call('Target.attachToTarget', {targetId, flatten: true}));
  for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await call(`${domain}.enable`);
  for await (const line of readline.createInterface({input: process.stdin})) {
    const [name] = line.split(' ', 1);
    const result = await steps[name](line.slice(name.length + 1));
    console.log(`= ${result === undefined ? '' : result}`);
  }
  sessionId = undefined;
  call('Browser.close');
}

main();
