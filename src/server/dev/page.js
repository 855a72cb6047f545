// `tickshard dev` adds this to every page. It reloads the page when its files change, and shows errors over it.

const POLL_MS = 250;

const box = document.createElement('pre');
box.id = 'tickshard-errors';
box.role = 'alert';
box.title = 'Click to close';
box.style.cssText = `position: fixed; inset: auto 12px 12px; z-index: 2147483647; max-height: 50vh; overflow: auto;
  margin: 0; padding: 14px 18px; border: 1px solid #fb7185; border-radius: 10px; background: #2a0f16f2; color: #ffe4e6;
  font: 13px/1.5 ui-monospace, monospace; text-align: left; white-space: pre-wrap; overflow-wrap: anywhere`;

let pageError = '';
let closedText = '';
box.onclick = () => {
  if (!getSelection()?.isCollapsed) return;
  closedText = box.textContent ?? '';
  box.remove();
};
addEventListener('error', ({ message, filename }) => (pageError = `${message} in ${filename.split(/[/?]/)[3] ?? 'the page'}`));
addEventListener('unhandledrejection', ({ reason }) => (pageError = `Uncaught ${reason}`));

/** @param {string} text */
function show(text) {
  if (text !== box.textContent) box.textContent = text;
  if (!text) closedText = '';
  if (text === closedText) box.remove();
  else if (!box.isConnected) document.documentElement.append(box);
}

/**
 * A page that imports a shared module only with a query, as `rules.ts?5`, loads it again by itself.
 * @param {{ path: string, shared: boolean }} change
 */
const needsReload = ({ path, shared }) =>
  !shared || [path, path.replace(/\.ts$/, '.js')].some((name) => performance.getEntriesByName(new URL(`/${name}`, location.href).href).length > 0);

/** @type {{ run: string, number: number } | undefined} */
let loaded;
for (; ; await new Promise((resolve) => setTimeout(resolve, POLL_MS))) {
  const status = await fetch('/dev/status.json').then((response) => response.json()).catch(() => undefined);
  if (!status) continue;
  const { run, changes, errors, fault } = status;
  const since = (loaded ??= { run, number: changes.at(-1)?.number ?? 0 });
  const news = changes.filter((/** @type {{ number: number }} */ { number }) => number > since.number);
  // A page that is broken gains nothing from staying, and one that works would only break.
  if (errors.length === 0 && (run !== since.run || news.some(needsReload) || (pageError && news.length > 0))) {
    location.reload();
    break;
  }
  const failure = fault && `The ${fault.hook} hook of ${fault.room} failed, and was undone:\n${fault.message}`;
  const unloaded = errors.map((/** @type {string} */ error) => `The last save does not load:\n${error}`);
  show([...unloaded, failure, pageError].filter(Boolean).join('\n\n'));
}

export {};
