// The map: roads, nodes with their range and load, and the tasks between them.
"use strict";

const MOST_LABELS = 16;

class MapView extends View {
  constructor(data, player) {
    super("map");
    Object.assign(this, { data, player, nodes: data.nodes });
    const { positions, roads } = data;
    this.roads = new Path2D();
    roads.starts.forEach((starts, i) => this.roads[starts ? "moveTo" : "lineTo"](roads.x[i], roads.y[i]));
    // A cloud has no place on the ground.
    this.clouds = data.schematic ? [] : [...this.nodes.kind.keys()].filter((i) => this.nodes.kind[i] === "cloud");
    this.box = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
    roads.x.forEach((x, i) => this.include(x, roads.y[i]));
    this.nodes.name.forEach((_, node) => {
      if (this.clouds.includes(node)) return;
      for (let i = positions.first[node]; i < positions.first[node + 1]; i++) this.include(positions.x[i], positions.y[i]);
    });
    this.reset();
  }

  include(x, y) {
    const { left, right, bottom, top } = this.box;
    this.box = { left: Math.min(left, x), right: Math.max(right, x), bottom: Math.min(bottom, y), top: Math.max(top, y) };
  }

  reset() {
    const { left, right, bottom, top } = this.box;
    Object.assign(this, { x: (left + right) / 2, y: (bottom + top) / 2, magnified: 1 });
  }

  get scale() {
    const { left, right, bottom, top } = this.box;
    const fit = Math.min((this.width - 70) / (right - left), (this.height - 70) / (top - bottom));
    return (Number.isFinite(fit) ? fit : 1) * this.magnified;
  }

  pan(dx, dy) {
    this.x -= dx / this.scale;
    this.y += dy / this.scale;
  }

  zoom(factor, x, y) {
    this.pan(this.width / 2 - x, this.height / 2 - y);
    this.magnified = clamp(this.magnified * factor, 0.25, 1000);
    this.pan(x - this.width / 2, y - this.height / 2);
  }

  // In metres, or null for a node that no sample saw.
  position(node, time) {
    const rows = this.data.positions, first = rows.first[node], end = rows.first[node + 1];
    if (first === end) return null;
    const next = above(rows.time, time, first, end), a = Math.max(first, next - 1), b = Math.min(end - 1, next);
    const share = a === b ? 0 : (time - rows.time[a]) / (rows.time[b] - rows.time[a]);
    return [rows.x, rows.y].map((values) => values[a] + share * (values[b] - values[a]));
  }

  pixel(node, time) {
    if (this.clouds.includes(node)) return [this.width - 30, 18 + 36 * this.clouds.indexOf(node)];
    const place = this.position(node, time), { scale } = this;
    return place && [this.width / 2 + (place[0] - this.x) * scale, this.height / 2 - (place[1] - this.y) * scale];
  }

  draw() {
    const pen = this.begin(), { playback, time } = this.player;
    this.pixels = this.nodes.name.map((_, node) => this.pixel(node, time));
    this.shown = [...this.pixels.keys()].filter((i) => this.pixels[i] && latest(playback.presence, "state", i, time) !== AWAY);
    const servers = this.shown.filter((node) => this.nodes.serves[node]);
    this.drawRoads(pen);
    if (!this.data.schematic) this.drawRanges(pen, servers);
    const dots = this.drawLinks(pen, playback, time);
    const few = this.shown.length <= MOST_LABELS;
    for (const node of this.shown) {
      if (!this.nodes.serves[node]) disc(pen, this.pixels[node], few ? 5 : 2.6, "#39434f");
    }
    for (const node of servers) this.drawServer(pen, node, servers.length <= MOST_LABELS || this.isLarge(node) ? 16 : 9);
    for (const [place, colour] of dots) disc(pen, place, few ? 4.5 : 3.2, colour);
    this.drawLabels(pen, few ? this.shown : servers.filter((node) => servers.length <= MOST_LABELS || this.isLarge(node)));
    if (!this.data.schematic) this.drawScale(pen);
  }

  isLarge(node) {
    return !["vehicle", "cdv", "pcrsu"].includes(this.nodes.kind[node]);
  }

  drawRoads(pen) {
    const { scale } = this;
    pen.save();
    pen.transform(scale, 0, 0, -scale, this.width / 2 - this.x * scale, this.height / 2 + this.y * scale);
    Object.assign(pen, { strokeStyle: "#d8dde3", lineWidth: Math.max(12, 1.5 / scale), lineCap: "round", lineJoin: "round" });
    pen.stroke(this.roads);
    pen.restore();
  }

  drawRanges(pen, servers) {
    for (const node of servers.filter((each) => this.nodes.range[each])) {
      pen.strokeStyle = `rgba(1, 99, 160, ${servers.length <= MOST_LABELS || this.isLarge(node) ? 0.3 : 0.06})`;
      pen.beginPath();
      pen.arc(...this.pixels[node], this.nodes.range[node] * this.scale, 0, 2 * Math.PI);
      pen.stroke();
    }
  }

  // Draws the way of each running attempt, and returns where on it the data is.
  drawLinks(pen, playback, time) {
    const dots = [], afterglow = playback.typical / 2;
    this.computing = new Set();
    for (const i of playback.during(time - afterglow, time)) {
      const [vehicle, via, server] = [playback.vehicle, playback.via, playback.server].map((end) => this.pixels[end[i]]);
      const stage = STAGES.findIndex((_, k) => time < playback.at(i, k + 1));
      if (STAGES[stage] === "compute") this.computing.add(playback.server[i]);
      if (!(vehicle && via && server) || (stage < 0 && !playback.lost(i))) continue;
      const colour = this.data.colours[STAGES[stage] ?? "wasted"];
      Object.assign(pen, { strokeStyle: colour, lineWidth: 1.4, globalAlpha: 0.65 });
      pen.beginPath();
      if (playback.vehicle[i] === playback.server[i]) pen.arc(...vehicle, this.shown.length <= MOST_LABELS ? 9 : 5.5, 0, 2 * Math.PI);
      else for (const place of [vehicle, via, server]) pen.lineTo(...place);
      pen.stroke();
      const [from, to] = [[vehicle, via], [via, server], [], [], [server, via], [via, vehicle]][stage] ?? [];
      if (!from) continue;
      const share = (time - playback.at(i, stage)) / (playback.at(i, stage + 1) - playback.at(i, stage));
      dots.push([from.map((value, k) => value + share * (to[k] - value)), colour]);
    }
    pen.globalAlpha = 1;
    return dots;
  }

  // A busy share is that of the interval before its sample. After the last, only the tasks can tell.
  load(node) {
    const { playback: { loads }, time } = this.player, first = loads.first[node], end = loads.first[node + 1];
    const next = above(loads.time, time, first, end);
    const busy = next < end ? loads.busy[next] : Number(this.computing.has(node));
    return { busy, queue: latest(loads, "queue", node, time) };
  }

  drawServer(pen, node, size) {
    const [x, y] = this.pixels[node].map((value) => value - size / 2), { busy } = this.load(node);
    const works = latest(this.player.playback.presence, "state", node, this.player.time) === WORKING;
    pen.fillStyle = works ? "#fff" : "#9aa3ad";
    pen.fillRect(x, y, size, size);
    pen.fillStyle = this.data.colours[busy > 0.9 ? "wait" : "compute"];
    if (works) pen.fillRect(x, y + size * (1 - busy), size, size * busy);
    Object.assign(pen, { strokeStyle: "#1c2530", lineWidth: size > 10 ? 1.5 : 0.8 });
    pen.strokeRect(x, y, size, size);
  }

  drawLabels(pen, nodes) {
    Object.assign(pen, { textAlign: "center", fillStyle: "#1c2530", strokeStyle: "#f5f7f9", lineWidth: 3, lineJoin: "round" });
    const taken = [];
    for (const node of nodes) {
      const [x, y] = this.pixels[node], name = this.nodes.name[node].slice(0, 24), half = pen.measureText(name).width / 2;
      if (taken.some((other) => Math.abs(other.y - y) < 13 && Math.abs(other.x - x) < other.half + half)) continue;
      taken.push({ x, y, half });
      pen.strokeText(name, x, y + 18);
      pen.fillText(name, x, y + 18);
    }
  }

  drawScale(pen) {
    const metres = roundUp(40 / this.scale);
    Object.assign(pen, { fillStyle: "#5b6673", textAlign: "left" });
    pen.fillRect(12, this.height - 13, metres * this.scale, 2);
    pen.fillText(`${metres} m`, 18 + metres * this.scale, this.height - 12);
  }

  describe(x, y) {
    const away = (node) => Math.hypot(this.pixels[node][0] - x, this.pixels[node][1] - y);
    const [node] = this.shown.filter((each) => away(each) < 12).sort((a, b) => away(a) - away(b));
    if (node === undefined) return null;
    const { busy, queue } = this.load(node);
    return `${this.nodes.name[node]} (${this.nodes.kind[node]})\n${Math.round(busy * 100)}% busy, queue of ${queue} at the last sample`;
  }
}

function disc(pen, [x, y], radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}
