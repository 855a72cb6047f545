import { SlowLink } from './client/index.js';
import { byId, control } from './page.js';

/** The page's simulated latency, which the slider sets. */
export const link = new SlowLink();
export const SlowSocket = link.socketClass();

const slider = control('latency');
function readLatency() {
  link.roundTripMs = slider.valueAsNumber;
  byId('latency-ms').textContent = `${slider.value} ms`;
  slider.setAttribute('aria-valuetext', `${slider.value} ms`);
}
slider.addEventListener('input', readLatency);
readLatency();
