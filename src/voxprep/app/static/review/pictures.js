// The waveform, the spectrogram and the time axis. The spectrogram's cost depends on its width, not on the clip.

import { $, clamp } from "../dom.js";

const WINDOW_SECONDS = 0.023;
const RANGE_DB = 80;
const MOST_GAIN = 16;
const MOST_COLUMNS = 1000;
const SHADES = [
  [8, 8, 24],
  [58, 22, 104],
  [150, 44, 112],
  [232, 98, 64],
  [252, 190, 88],
  [255, 250, 214],
];

/** A cleared canvas with one point for each of the screen's. */
function cleared(id) {
  const canvas = $(id);
  const width = (canvas.width = Math.round(canvas.clientWidth * devicePixelRatio));
  const height = (canvas.height = Math.round(canvas.clientHeight * devicePixelRatio));
  const pen = canvas.getContext("2d");
  pen.font = `${10 * devicePixelRatio}px system-ui, sans-serif`;
  return { pen, width, height };
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

function drawWaveform({ pen, width, height }, { samples }) {
  const step = samples.length / width;
  const [plain, full] = [colour("--accent"), colour("--bad")];
  let peak = 32768 / MOST_GAIN;
  for (let at = 0; at < samples.length; at++) peak = Math.max(peak, Math.abs(samples[at]));
  const scale = (height / 2 - 2) / peak;
  for (let x = 0; x < width; x++) {
    let [low, high] = [0, 0];
    for (let at = Math.floor(x * step); at < (x + 1) * step && at < samples.length; at++) {
      if (samples[at] < low) low = samples[at];
      if (samples[at] > high) high = samples[at];
    }
    pen.fillStyle = Math.max(high, -low) >= 32760 ? full : plain;
    pen.fillRect(x, height / 2 - high * scale, 1, Math.max(1, (high - low) * scale));
  }
}

/** A function from the centre of a frame to its power in each bin: a Hann window, then a radix-2 transform. */
function analyser(samples, size) {
  const table = (value) => Float64Array.from({ length: size }, (_, i) => value((2 * Math.PI * i) / size));
  const [cos, sin, real, imaginary] = [table(Math.cos), table(Math.sin), table(() => 0), table(() => 0)];
  const reversed = new Uint32Array(size);
  for (let i = 1; i < size; i++) reversed[i] = (reversed[i >> 1] >> 1) | (i & 1 ? size >> 1 : 0);
  return (centre, power) => {
    imaginary.fill(0);
    for (let i = 0; i < size; i++) real[reversed[i]] = (samples[centre - size / 2 + i] ?? 0) * (1 - cos[i]);
    for (let half = 1; half < size; half *= 2) {
      for (let k = 0, turn = size / half / 2; k < half; k++) {
        const c = cos[k * turn],
          s = sin[k * turn];
        for (let a = k, b = k + half; b < size; a += 2 * half, b += 2 * half) {
          const x = real[b] * c + imaginary[b] * s,
            y = imaginary[b] * c - real[b] * s;
          real[b] = real[a] - x;
          imaginary[b] = imaginary[a] - y;
          real[a] += x;
          imaginary[a] += y;
        }
      }
    }
    for (let i = 0; i < size / 2; i++) power[i] = real[i] ** 2 + imaginary[i] ** 2;
  };
}

const PALETTE = new Uint32Array(
  Uint8Array.from({ length: 1024 }, (_, index) => {
    const [place, channel] = [((index >> 2) / 256) * (SHADES.length - 1), index & 3];
    const below = Math.floor(place);
    const [from, to] = [SHADES[below][channel] ?? 255, SHADES[below + 1][channel] ?? 255];
    return from + (to - from) * (place - below);
  }).buffer,
);

function spectrogramOf({ samples, rate }, columns) {
  const bins = 2 ** Math.round(Math.log2(rate * WINDOW_SECONDS)) / 2;
  const analyse = analyser(samples, 2 * bins);
  const power = new Float32Array(columns * bins);
  for (let x = 0; x < columns; x++)
    analyse(Math.floor(((x + 0.5) * samples.length) / columns), power.subarray(x * bins));
  let peak = 1;
  for (let i = 0; i < power.length; i++) peak = Math.max(peak, power[i]);
  const image = new ImageData(columns, bins);
  const points = new Uint32Array(image.data.buffer);
  for (let x = 0; x < columns; x++) {
    for (let bin = 0; bin < bins; bin++) {
      const level = 1 + (10 * Math.log10(power[x * bins + bin] / peak)) / RANGE_DB;
      points[(bins - 1 - bin) * columns + x] = PALETTE[Math.round(255 * clamp(level, 0, 1))];
    }
  }
  const canvas = new OffscreenCanvas(columns, bins);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function drawSpectrogram({ pen, width, height }, sound) {
  pen.imageSmoothingQuality = "high";
  pen.drawImage(spectrogramOf(sound, Math.min(width, MOST_COLUMNS)), 0, 0, width, height);
  const top = sound.rate / 2000;
  const step = [2, 4, 8].find((kHz) => (height / devicePixelRatio) * (kHz / top) >= 18) ?? 12;
  Object.assign(pen, { fillStyle: "#fff", shadowColor: "#000", shadowBlur: 3, textBaseline: "middle" });
  for (let kHz = step; kHz < top * 0.95; kHz += step) {
    pen.fillText(`${kHz} kHz`, 8 * devicePixelRatio, height * (1 - kHz / top));
  }
}

function drawRuler({ pen, width, height }, { start, end }) {
  const most = width / devicePixelRatio / 60;
  const step = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60].find((seconds) => (end - start) / seconds <= most) ?? 120;
  pen.fillStyle = colour("--muted");
  for (let tick = Math.ceil(start / step); tick * step < end; tick++) {
    const x = Math.round(((tick * step - start) / (end - start)) * width);
    const label = (tick * step).toFixed(step < 1 ? 1 : 0);
    pen.fillRect(x, 0, 1, height / 3);
    if (x + pen.measureText(`${label}0`).width < width)
      pen.fillText(label, x + 3 * devicePixelRatio, height * 0.75);
  }
}

export function drawPictures(sound) {
  const painters = { waveform: drawWaveform, spectrogram: drawSpectrogram, ruler: drawRuler };
  for (const [id, paint] of Object.entries(painters)) {
    const canvas = cleared(id);
    if (sound && canvas.width) paint(canvas, sound);
  }
}
