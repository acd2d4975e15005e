// One run's data, and what the map and the timeline share.
"use strict";

const STAGES = ["uplink", "backhaul", "wait", "compute", "backhaul", "downlink"];
const AWAY = 0, WORKING = 2;
const FONT = "12px system-ui, sans-serif";

function unpack(key, value) {
  if (!value?.packed) return value;
  const text = atob(value.base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new { u1: Uint8Array, u4: Uint32Array, f4: Float32Array, f8: Float64Array }[value.packed](bytes.buffer);
}

// The first index from `low` whose value is above `value`, or `high`.
function above(sorted, value, low = 0, high = sorted.length) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// A node's value at its last row until `time`.
function latest(rows, column, node, time) {
  const next = above(rows.time, time, rows.first[node], rows.first[node + 1]);
  return next > rows.first[node] ? rows[column][next - 1] : 0;
}

// The least of 1, 2 and 5 times a power of ten that is at least `value`.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return Number(([1, 2, 5, 10].find((step) => step * power >= value) * power).toPrecision(1));
}

const brief = (value) => String(Number(value.toPrecision(3)));
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

class Playback {
  constructor(data, nodes) {
    Object.assign(this, data, data.attempts, { nodes });
    this.count = this.task.length;
    const spans = this.decided.map((start, i) => this.at(i, STAGES.length) - start).sort();
    this.longest = spans.at(-1) ?? 0;
    this.typical = spans[spans.length >> 1] || (this.end - this.start) / 100 || 1;
  }

  // When attempt i enters a stage, or for the one after the last, when it ends.
  at(i, stage) {
    return this.decided[i] + (stage ? this.offsets[i * STAGES.length + stage - 1] : 0);
  }

  lost(i) {
    return this.outcomes[this.outcome[i]].startsWith("lost");
  }

  *during(from, until) {
    const last = above(this.decided, until);
    for (let i = above(this.decided, from - this.longest - 1e-6); i < last; i++) {
      if (this.at(i, STAGES.length) >= from) yield i;
    }
  }

  describe(i) {
    const { name } = this.nodes;
    const stages = STAGES.map((stage, k) => [stage, this.at(i, k + 1) - this.at(i, k)]);
    return [
      `Task ${this.task[i]}: ${this.outcomes[this.outcome[i]]}`,
      `${name[this.vehicle[i]]} → ${name[this.server[i]]}`,
      ...stages.filter(([, span]) => span > 0).map(([stage, span]) => `${stage} ${brief(span)} s`),
    ].join("\n");
  }
}

// A canvas that can be dragged, zoomed and pointed at. Subclasses give draw, pan, zoom, reset and describe.
class View {
  constructor(id) {
    this.canvas = document.getElementById(id);
    this.pointers = new Map();
    const on = (type, handle) => this.canvas.addEventListener(type, handle, { passive: false });
    on("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, event);
      this.dragged = 0;
    });
    on("pointermove", (event) => (this.pointers.has(event.pointerId) ? this.drag(event) : this.tell(event)));
    for (const type of ["pointerup", "pointercancel"]) on(type, (event) => this.pointers.delete(event.pointerId));
    on("pointerleave", () => (document.getElementById("tip").hidden = true));
    on("click", (event) => {
      if (this.dragged > 4) return;
      this.tell(event);
      this.pick?.(event.offsetX);
    });
    on("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), event.offsetX, event.offsetY);
      this.draw();
    });
    document.querySelectorAll(`.zoom[data-for=${id}] button`).forEach((button, k) => {
      button.onclick = () => {
        if (k === 2) this.reset();
        else this.zoom(k ? 0.5 : 2, this.width / 2, this.height / 2);
        this.draw();
      };
    });
  }

  drag(event) {
    const before = this.pointers.get(event.pointerId);
    this.pointers.set(event.pointerId, event);
    const other = [...this.pointers.values()].find((each) => each !== event);
    const apart = (from) => Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY) || 1;
    const dx = event.clientX - before.clientX, dy = event.clientY - before.clientY;
    this.dragged += Math.hypot(dx, dy);
    if (other) this.zoom(apart(event) / apart(before), this.width / 2, this.height / 2);
    else this.pan(dx, dy);
    this.draw();
  }

  tell(event) {
    const tip = document.getElementById("tip");
    tip.textContent = this.describe(event.offsetX, event.offsetY) ?? "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
  }

  // A cleared context that draws in CSS pixels.
  begin() {
    ({ clientWidth: this.width, clientHeight: this.height } = this.canvas);
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = this.height * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    return Object.assign(pen, { font: FONT, textBaseline: "middle" });
  }
}
