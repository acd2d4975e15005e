// The timeline: a row for each server, and in it a bar for each attempt.
"use strict";

const MOST_ROWS = 24, MOST_LANES = 8, AXIS = 22;

class TimelineView extends View {
  constructor(data, player) {
    super("timeline");
    Object.assign(this, { data, player });
  }

  // Lays out the player's playback, and returns a note of what does not fit.
  arrange() {
    const { playback } = this.player, byServer = new Map();
    playback.server.forEach((server, i) => (byServer.get(server) ?? byServer.set(server, []).get(server)).push(i));
    const busiest = [...byServer].sort((a, b) => b[1].length - a[1].length).slice(0, MOST_ROWS);
    this.rows = new Map();
    this.lane = new Uint8Array(playback.count);
    let top = AXIS, crowded = false;
    for (const [server, attempts] of busiest.sort((a, b) => a[0] - b[0])) {
      const ends = [];
      for (const i of attempts) {
        let lane = ends.findIndex((end) => end <= playback.decided[i]);
        if (lane < 0) lane = ends.length < MOST_LANES ? ends.length : ends.indexOf(Math.min(...ends));
        crowded ||= ends[lane] > playback.decided[i];
        ends[lane] = Math.max(ends[lane] ?? 0, playback.at(i, STAGES.length));
        this.lane[i] = lane;
      }
      const height = Math.max(24, 5 * ends.length + 4);
      this.rows.set(server, { top, height, pitch: (height - 4) / ends.length });
      top += height;
    }
    this.canvas.style.height = `${top + 1}px`;
    return [
      byServer.size > MOST_ROWS ? `Thinned to the ${MOST_ROWS} of ${byServer.size} places that had most tasks.` : "",
      crowded ? `Bars overlap where a place has over ${MOST_LANES} tasks at once.` : "",
    ].join(" ");
  }

  get gutter() {
    return Math.min(110, this.width / 5);
  }

  x(time) {
    return this.gutter + ((time - this.from) / this.span) * (this.width - this.gutter);
  }

  timeAt(x) {
    return this.from + ((x - this.gutter) / (this.width - this.gutter)) * this.span;
  }

  show(from, span) {
    const { start, end } = this.player.playback;
    this.span = Math.min(Math.max(span, 1e-5), end - start || 1);
    this.from = Math.max(start, Math.min(from, end - this.span));
  }

  follow(time) {
    if (!(this.from <= time && time <= this.from + this.span)) this.show(time - this.span / 5, this.span);
  }

  reset() {
    this.show(0, Infinity);
  }

  pan(dx) {
    this.show(this.timeAt(this.gutter - dx), this.span);
  }

  zoom(factor, x) {
    const fixed = this.timeAt(x);
    this.show(fixed - (fixed - this.from) / factor, this.span / factor);
  }

  pick(x) {
    if (x >= this.gutter) this.player.seek(this.timeAt(x));
  }

  draw() {
    const pen = this.begin();
    for (const [server, row] of this.rows) this.drawRow(pen, server, row);
    this.drawAxis(pen);
    pen.beginPath();
    pen.rect(this.gutter, 0, this.width, this.height);
    pen.clip();
    this.drawBars(pen, this.player.playback);
    pen.fillStyle = "#1c2530";
    pen.fillRect(this.x(this.player.time) - 0.75, AXIS - 5, 1.5, this.height);
  }

  drawRow(pen, server, { top, height }) {
    const { presence } = this.player.playback, end = presence.first[server + 1];
    const fill = (since, colour) => {
      pen.fillStyle = colour;
      pen.fillRect(clamp(this.x(since), this.gutter, this.width), top, this.width, height);
    };
    fill(-Infinity, "#e1e5ea");
    for (let i = presence.first[server]; i < end; i++) fill(presence.time[i], presence.state[i] === WORKING ? "#fff" : "#e1e5ea");
    pen.fillStyle = "#eceff2";
    pen.fillRect(0, top + height - 1, this.width, 1);
    let name = this.data.nodes.name[server];
    while (name.length > 2 && pen.measureText(name).width > this.gutter - 6) name = `${name.slice(0, -2)}…`;
    pen.fillStyle = "#39434f";
    pen.fillText(name, 0, top + height / 2);
  }

  drawAxis(pen) {
    const step = roundUp((this.span * 70) / (this.width - this.gutter));
    pen.textAlign = "center";
    for (let k = Math.ceil(this.from / step); k * step <= this.from + this.span; k++) {
      const x = this.x(k * step);
      pen.fillStyle = "#eceff2";
      pen.fillRect(x, AXIS - 4, 1, this.height);
      pen.fillStyle = "#5b6673";
      if (x < this.width - 20) pen.fillText(`${Number((k * step).toPrecision(12))} s`, x, 8);
    }
  }

  // Computing is drawn last, so that it shows where bars overlap.
  drawBars(pen, playback) {
    const shown = [...playback.during(this.from, this.from + this.span)].filter((i) => this.rows.has(playback.server[i]));
    const bar = (i, left, right) => {
      const { top, pitch } = this.rows.get(playback.server[i]), x = Math.max(0, left);
      if (right >= 0) pen.fillRect(x, top + 2 + this.lane[i] * pitch, Math.max(0.6, Math.min(right, this.width) - x), pitch - 1);
    };
    for (const stage of [2, 1, 4, 0, 5, 3]) {
      pen.fillStyle = this.data.colours[STAGES[stage]];
      for (const i of shown) {
        const start = playback.at(i, stage), end = playback.at(i, stage + 1);
        if (end > start) bar(i, this.x(start), this.x(end));
      }
    }
    pen.fillStyle = this.data.colours.wasted;
    for (const i of shown.filter((each) => playback.lost(each))) {
      const x = this.x(playback.at(i, STAGES.length));
      bar(i, x - 3, x);
    }
  }

  describe(x, y) {
    const { playback } = this.player;
    if (x < this.gutter) return null;
    const hits = [...playback.during(this.timeAt(x - 2), this.timeAt(x + 2))].filter((i) => {
      const row = this.rows.get(playback.server[i]);
      return row && Math.floor((y - row.top - 2) / row.pitch) === this.lane[i];
    });
    return hits.length ? playback.describe(hits[0]) : null;
  }
}
