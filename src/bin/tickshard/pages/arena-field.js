// Draws the arena, and turns pointer and keys into places in it.

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {Point & { id: string, label: string, you: boolean, away: boolean }} Figure */

export const SIZE = 400;
const MARGIN = 14;
const TRAIL_MS = 450;
/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_REACH = 60;
/** A label's baseline, from the middle of its dot. */
const LABEL_ABOVE = -21;
const LABEL_BELOW = 30;
const LABEL_HEIGHT = 16;
/** The gap that a label keeps from the sides, which also clears the rounded corners. */
const LABEL_MARGIN = 8;

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string>} [attributes]
 */
function shape(parent, tag, attributes = {}) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return parent.appendChild(made);
}

/**
 * @param {Element} target
 * @param {Point | undefined} at
 */
function place(target, at) {
  target.setAttribute('visibility', at ? 'visible' : 'hidden');
  if (at) target.setAttribute('transform', `translate(${at.x.toFixed(2)} ${at.y.toFixed(2)})`);
}

/** @param {number} value */
const inside = (value) => Math.round(Math.max(MARGIN, Math.min(SIZE - MARGIN, value)));

/** @param {string} id the same colour in every tab */
const colourOf = (id) => `oklch(78% 0.16 ${[...id].reduce((hue, char) => (hue * 31 + char.charCodeAt(0)) % 359, 0)})`;

export class Field {
  #svg;
  #ring;
  #target;
  /** @type {Map<string, ReturnType<typeof makeSprite>>} */
  #sprites = new Map();
  /** @type {Point} */
  #own = { x: SIZE / 2, y: SIZE / 2 };

  /**
   * @param {HTMLElement} svg
   * @param {(to: Point) => void} steer
   */
  constructor(svg, steer) {
    this.#svg = svg;
    this.#target = shape(svg, 'path', { class: 'target', d: 'M-4 0h8M0-4v8', visibility: 'hidden' });
    this.#ring = shape(svg, 'circle', { class: 'ring', r: '13', visibility: 'hidden' });
    svg.onpointerdown = svg.onpointermove = ({ buttons, clientX, clientY }) => {
      const { left, top, width } = svg.getBoundingClientRect();
      if (buttons & 1)
        steer({ x: inside(((clientX - left) * SIZE) / width), y: inside(((clientY - top) * SIZE) / width) });
    };
    svg.onkeydown = (event) => {
      const arrow = ARROWS[event.key];
      if (!arrow) return;
      event.preventDefault();
      steer({ x: inside(this.#own.x + arrow[0] * KEY_REACH), y: inside(this.#own.y + arrow[1] * KEY_REACH) });
    };
  }

  /**
   * @param {Figure[]} figures
   * @param {{ confirmed?: Point, target?: Point }} marks of the player's own dot
   * @param {number} now
   */
  draw(figures, { confirmed, target }, now) {
    const gone = new Map(this.#sprites);
    for (const figure of figures) {
      const { id, x, y, you, away } = figure;
      const sprite = this.#sprites.get(id) ?? makeSprite(this.#svg, id);
      this.#sprites.set(id, sprite);
      gone.delete(id);
      sprite.group.setAttribute('class', you ? 'you' : away ? 'away' : 'other');
      sprite.label.show(figure);
      place(sprite.dot, figure);
      sprite.path = [...sprite.path.filter(({ at }) => at > now - TRAIL_MS), { at: now, point: `${x},${y}` }];
      sprite.trail.setAttribute('points', sprite.path.map(({ point }) => point).join(' '));
      if (you) this.#own = figure;
    }
    for (const [id, { group }] of gone) {
      group.remove();
      this.#sprites.delete(id);
    }
    place(this.#ring, confirmed);
    place(this.#target, target);
  }
}

/**
 * @param {Element} svg
 * @param {string} id
 */
function makeSprite(svg, id) {
  const group = shape(svg, 'g', { color: colourOf(id) });
  const trail = shape(group, 'polyline', { class: 'trail' });
  const dot = shape(group, 'g', { class: 'dot' });
  shape(dot, 'circle', { class: 'halo', r: '16' });
  shape(dot, 'circle', { class: 'body', r: '9' });
  return { group, trail, dot, label: new Label(dot), path: /** @type {{ at: number, point: string }[]} */ ([]) };
}

/** A dot's name, which stays whole when the dot is at an edge of the field. */
class Label {
  #text;
  #width = 0;
  /** Measuring is slow, so it is repeated only when this changes. The window's width decides the font's size. */
  #measuredFor = '';

  /** @param {Element} dot */
  constructor(dot) {
    this.#text = /** @type {SVGTextElement} */ (shape(dot, 'text', { lengthAdjust: 'spacingAndGlyphs' }));
  }

  /** @param {Figure} figure */
  show({ x, y, label }) {
    this.#measure(label);
    const reach = this.#width / 2 + LABEL_MARGIN;
    // Other clients can send a dot off the field, and its label goes with it.
    const shift = x < 0 || x > SIZE ? 0 : Math.max(reach, Math.min(SIZE - reach, x)) - x;
    this.#text.setAttribute('x', shift.toFixed(2));
    this.#text.setAttribute('y', String(y + LABEL_ABOVE < LABEL_HEIGHT ? LABEL_BELOW : LABEL_ABOVE));
  }

  /** @param {string} label */
  #measure(label) {
    const key = `${innerWidth} ${label}`;
    if (key === this.#measuredFor) return;
    this.#measuredFor = key;
    this.#text.textContent = label;
    this.#text.removeAttribute('textLength');
    const natural = this.#text.getComputedTextLength();
    this.#width = Math.min(natural, SIZE - 2 * LABEL_MARGIN);
    if (natural > this.#width) this.#text.setAttribute('textLength', String(this.#width));
  }
}
