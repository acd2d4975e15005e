// The replay's controls: which policy, which moment, and how fast.
"use strict";

class Player {
  constructor(data) {
    this.data = data;
    for (const id of ["policy", "play", "speed", "clock"]) this[id] = document.getElementById(id);
    this.slider = document.getElementById("time");
    this.playbacks = data.playbacks.map((each) => new Playback(each, data.nodes));
    this.map = new MapView(data, this);
    this.timeline = new TimelineView(data, this);
    this.policy.append(...this.playbacks.map((each) => new Option(each.label)));
    this.policy.onchange = () => this.choose();
    this.slider.oninput = () => this.seek(this.slider.valueAsNumber);
    this.play.onclick = () => this.setPlaying(!this.playing);
    addEventListener("resize", () => this.seek(this.time));

    // It opens on a task in flight after the warm-up, at a pace that the eye can follow.
    const [first] = this.playbacks, pace = roundUp(Math.min(3 * first.typical, (first.end - first.start) / 10) || 1);
    for (const factor of [0.05, 0.2, 0.5, 1, 5, 20, 100]) {
      this.speed.add(new Option(`${brief(pace * factor)}×`, pace * factor, false, factor === 1));
    }
    const counted = above(first.decided, data.warmup - 1e-9) % first.count, opening = counted + ((first.count - counted) >> 3);
    this.time = first.count ? first.at(opening, 0) + first.typical / 5 : first.start;
    Object.assign(this.timeline, { from: this.time - 6 * first.typical, span: 30 * first.typical });
    this.choose();
  }

  choose() {
    const playback = (this.playback = this.playbacks[this.policy.selectedIndex]);
    Object.assign(this.slider, { min: playback.start, max: playback.end });
    document.getElementById("replay-notes").textContent = [...this.data.notes, ...playback.notes].join(" ");
    document.getElementById("timeline-notes").textContent = this.timeline.arrange();
    this.timeline.show(this.timeline.from, this.timeline.span);
    this.seek(this.time);
  }

  seek(time) {
    this.slider.value = this.time = clamp(time, this.playback.start, this.playback.end);
    this.clock.value = `${this.time.toFixed(clamp(1 - Math.floor(Math.log10(this.playback.typical)), 1, 6))} s`;
    this.timeline.follow(this.time);
    this.map.draw();
    this.timeline.draw();
  }

  setPlaying(playing) {
    this.playing = playing;
    this.play.textContent = playing ? "Pause" : "Play";
    cancelAnimationFrame(this.frame);
    if (!playing) return;
    if (this.time >= this.playback.end) this.time = this.playback.start;
    let before;
    const advance = (now) => {
      this.seek(this.time + (Math.min(250, now - (before ?? now)) / 1000) * this.speed.value);
      before = now;
      if (this.time < this.playback.end) this.frame = requestAnimationFrame(advance);
      else this.setPlaying(false);
    };
    this.frame = requestAnimationFrame(advance);
  }
}

const replayData = document.getElementById("replay-data");
const player = replayData && new Player(JSON.parse(replayData.textContent, unpack));
