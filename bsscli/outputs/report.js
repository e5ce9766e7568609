// Every track runs on one audio clock and all but one are muted, so a switch never slips in time.
const STEP_SECONDS = 2, FADE_SECONDS = 0.004;

const [transport, button, slider, clock, status] =
  ["transport", "play", "position", "clock", "status"].map((id) => document.getElementById(id));
const choices = [...document.getElementsByName("track")];
const strips = [...document.querySelectorAll(".strip")];
const spanOf = (element) => [Number(element.dataset.start), Number(element.dataset.stop)];
const [start, stop] = spanOf(transport);

const context = new AudioContext({ sampleRate: Number(transport.dataset.rate) });
const gains = choices.map(() => new GainNode(context, { gain: 0 }));
for (const gain of gains) gain.connect(context.destination);
let buffers = [];
let voices = []; // empty while paused
let position = start; // where the voices began, in seconds into the input
let began = 0; // the same moment on the context's clock
let frame = 0;

function now() {
  return voices.length ? Math.min(position + Math.max(context.currentTime - began, 0), stop) : position;
}

function percent(strip, time) {
  const [left, right] = spanOf(strip);
  return `${(100 * (time - left)) / (right - left)}%`;
}

function clockTime(seconds) {
  const hours = Math.floor(seconds / 3600);
  const rest = new Date(seconds * 1000).toISOString().slice(14, 21); // MM:SS.s
  return hours ? `${hours}:${rest}` : rest.replace(/^0/, "");
}

function draw() {
  const time = now();
  slider.value = time;
  clock.textContent = clockTime(time);
  slider.setAttribute("aria-valuetext", clock.textContent);
  button.textContent = voices.length ? "Pause" : "Play";
  for (const strip of strips) strip.style.setProperty("--playhead", percent(strip, time));
  cancelAnimationFrame(frame);
  if (voices.length) frame = requestAnimationFrame(draw);
}

function pause() {
  position = now();
  for (const voice of voices.splice(0)) {
    voice.onended = null;
    voice.stop();
    voice.disconnect();
  }
  draw();
}

function play() {
  context.resume();
  if (position >= stop) position = start;
  began = context.currentTime + 0.03; // late enough for all to start on the same sample
  voices = buffers.map((buffer, track) => {
    const voice = new AudioBufferSourceNode(context, { buffer });
    voice.connect(gains[track]);
    voice.start(began, position - start);
    return voice;
  });
  voices[0].onended = () => seek(stop);
  draw();
}

function seek(time) {
  const playing = voices.length > 0;
  pause();
  position = Math.min(Math.max(time, start), stop);
  if (playing && position < stop) play();
  else draw();
}

function choose(track) {
  choices[track].checked = true;
  gains.forEach(({ gain }, other) =>
    gain.setTargetAtTime(Number(other === track), context.currentTime, FADE_SECONDS));
  for (const row of document.querySelectorAll("[data-track]"))
    row.classList.toggle("chosen", Number(row.dataset.track) === track);
}

button.onclick = () => (voices.length ? pause() : play());
Object.assign(slider, { min: start, max: stop, oninput: () => seek(slider.valueAsNumber) });
choices.forEach((choice, track) => (choice.onchange = () => choose(track)));

for (const strip of strips) {
  const [left, right] = spanOf(strip);
  strip.classList.toggle("partly", left < start || right > stop);
  strip.style.setProperty("--from", percent(strip, start));
  strip.style.setProperty("--to", percent(strip, stop));
  strip.onclick = (event) => {
    const box = strip.getBoundingClientRect();
    const time = left + ((right - left) * (event.clientX - box.left)) / box.width;
    if (time < start || time > stop) return;
    choose(Number(strip.parentElement.dataset.track));
    seek(time);
  };
}

document.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const steps = { ArrowLeft: -STEP_SECONDS, ArrowRight: STEP_SECONDS };
  if (event.key in steps) seek(now() + steps[event.key]);
  else if (/^\d$/.test(event.key) && choices[event.key]) choose(Number(event.key));
  else if (event.key === " " && event.target !== button) event.repeat || button.click();
  else return;
  event.preventDefault();
};

choose(0);
draw();
status.textContent = "Loading the audio…";
try {
  buffers = await Promise.all(choices.map((choice) => {
    const text = atob(choice.dataset.mp3);
    return context.decodeAudioData(new Uint8Array(text.length).map((_, at) => text.charCodeAt(at)).buffer);
  }));
  status.textContent = "";
  button.disabled = false;
} catch (error) {
  status.textContent = `This browser cannot play MP3: ${error.message}`;
}
