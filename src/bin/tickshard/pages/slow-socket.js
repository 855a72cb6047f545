import { byId, control } from './page.js';

const slider = control('latency');
function showLatency() {
  byId('latency-ms').textContent = `${slider.value} ms`;
  slider.setAttribute('aria-valuetext', `${slider.value} ms`);
}
slider.addEventListener('input', showLatency);
showLatency();

/** Runs tasks in order, each half of the slider's round trip late. */
function delayLine() {
  let last = Promise.resolve();
  return (/** @type {() => void} */ task) => {
    const delayMs = slider.valueAsNumber / 2;
    const due = delayMs > 0 ? new Promise((resolve) => setTimeout(resolve, delayMs)) : undefined;
    last = last.then(() => due).then(task);
  };
}

/** A WebSocket that adds the page's simulated latency, and counts what it receives. */
export class SlowSocket extends WebSocket {
  static bytesReceived = 0;
  #outbound = delayLine();
  #inbound = delayLine();

  /** @param {string} text */
  send(text) {
    this.#outbound(() => this.readyState === WebSocket.OPEN && super.send(text));
  }

  /** @param {(event: MessageEvent) => void} listener */
  set onmessage(listener) {
    this.addEventListener('message', (event) => {
      SlowSocket.bytesReceived += event.data.byteLength ?? new TextEncoder().encode(event.data).length;
      this.#inbound(() => listener(event));
    });
  }

  /** @param {(event: CloseEvent) => void} listener */
  set onclose(listener) {
    this.addEventListener('close', (event) => this.#inbound(() => listener(event)));
  }
}
