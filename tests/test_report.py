"""The report: what the page holds and, given Chromium and Playwright, how it behaves."""

import io
import re
import shutil
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
import soundfile
from matplotlib.figure import Figure
from signals import RATE, ROOT, save

from bsscli.base.journal import Journal
from bsscli.dsp.turns import Turn
from bsscli.inputs.recording import ArrayRecording
from bsscli.outputs import audition, figures
from bsscli.outputs.report import Shown, report_html
from bsscli.settings.common import Excerpt

MARKUP = '</script><b onclick="x">&{0}'
START = 60  # seconds into the input at which the pages of `tones` begin


def tones(seconds=8, spans=((1, 3), (4, 6))):
    """The page of a recording in which each source is one beep."""
    times = np.arange(seconds * RATE) / RATE
    sources = [
        0.3 * np.sin(2 * np.pi * 440 * number * times) * ((start <= times) & (times < stop))
        for number, (start, stop) in enumerate(spans, 1)
    ]
    shown = [
        Shown(f"{MARKUP}{n}", Path(save(f"{n}.wav", source[None])), None, [Turn(n, *spans[n])])
        for n, source in enumerate(sources)
    ]
    recording = ArrayRecording(sum(sources)[None].astype(np.float32), RATE, Excerpt())
    recording.start, journal = START, Journal()
    journal.notice(MARKUP)
    about = {MARKUP: [MARKUP]}
    return report_html(recording, len(times), shown, Path("report.html"), about, journal).decode()


def clips(page):
    found = re.findall('data-mp3="(.*?)"', page)
    return [soundfile.read(io.BytesIO(b64decode(mp3)))[0] for mp3 in found]


def bars(page):
    """Of each lane, as shares of its width."""
    lanes = re.findall('<path d="(.*?)"', page)
    return [np.array(re.findall(r"M(\d+) .5H(\d+)", lane), int) / 2000 for lane in lanes]


@pytest.mark.parametrize(
    ("command", "extra"),
    [("separate", ()), ("refine", ("mix.wav",)), ("declick", ()), ("inpaint", ())],
)
def test_report_stands_alone_and_shows_names_as_text(bss, mix, command, extra):
    target = "out/fixed.wav" if command in ("declick", "inpaint") else "out"
    bss(command, save("<b>&.wav", mix), *extra, "-o", target, "--report")
    page = next(Path("out").rglob("report.html")).read_text("utf-8")
    assert len(clips(page)) == page.count('"spectrogram" src="data:') >= 3
    assert "<h1>&lt;b&gt;&amp;.wav" in page
    assert "<b>" not in page
    assert "://" not in page


def test_a_conversation_has_a_timeline_without_turn_files_and_repeats(bss):
    example, pages = ROOT / "examples" / "conversation", []
    for folder in "a", "b":
        bss("separate", example / "mix.flac", "--report", "--ref-mic", 2, "-o", folder)
        pages.append(Path(folder, "mix", "report.html").read_text("utf-8"))
    assert pages[0] == pages[1]
    assert not list(Path("a").rglob("turns.*"))
    seconds = soundfile.info(example / "mix.flac").duration
    turns = np.loadtxt(example / "turns.tsv", usecols=(0, 1, 2))
    lanes = bars(pages[0])
    assert len(lanes) == 3
    for talker, start, stop in turns:  # who happen to be numbered by loudness
        lane, middle = lanes[int(talker) - 1] * seconds, (start + stop) / 2
        assert ((lane[:, 0] < middle + 0.5) & (middle - 0.5 < lane[:, 1])).any()
    # At one gain and one microphone, the stems still sum to the input.
    whole, *parts = clips(pages[0])
    assert np.std(whole - sum(parts)) < 0.2 * np.std(whole)


def test_a_long_recording_plays_where_most_sources_sound_and_is_no_larger(monkeypatch):
    monkeypatch.setattr(audition, "ALL_SAMPLES", 3 * 4 * audition.playing_rate(RATE))
    short, long = (tones(seconds, ((2, 14), (13, 15))) for seconds in (16, 160))
    assert len(long) < 1.1 * len(short)
    assert all(len(clip) == 4 * RATE and clip.std() > 0.1 for clip in clips(long))
    assert np.allclose(bars(long)[-1] * 160, [[13, 15]], atol=0.1)


def test_each_input_can_be_a_track_of_its_own():
    audio = np.sin(np.arange(RATE) * 0.2) * np.array([[0.1], [0.2], [0.4]])
    recording = ArrayRecording(audio.astype(np.float32), RATE, Excerpt())
    shown = [Shown("out", Path(save("out.wav", audio[:1])), None, [Turn(0, 0, 1)])]
    inputs = {"third": [2], "second": [1]}
    page = report_html(recording, RATE, shown, Path("page"), {}, Journal(), inputs).decode()
    assert np.allclose([clip.std() * 2**0.5 for clip in clips(page)], [0.9, 0.45, 0.225], rtol=0.1)
    assert re.findall(r'data-track="(\d)".*<svg', page) == ["2"]


def test_silence_is_black(bss):
    bss("declick", save("silence.wav", np.zeros((1, RATE))), "-o", "out.wav", "--report")
    assert "Black is -400 dBFS" in Path("report.html").read_text("utf-8")


def test_many_segments_make_one_curve_for_a_stage():
    costs = {"0.0s/once": [1.0]}
    for part in range(300):
        for name in "nmf", "nmf-2", "window-512":
            costs[f"{part}.0s/{name}"] = [
                1000.0 * part + cost for cost in (9, 5, 4)[: 3 - (part < 9)]
            ]
    stages = figures.runs_by_stage(costs)
    assert {stage: len(runs) for stage, runs in stages.items()} == {"nmf": 600, "window-512": 300}
    figures.draw_runs(axes := Figure().add_subplot(), stages["nmf"])
    assert [line.get_ydata().tolist() for line in axes.lines] == [[0, -4, -5]]


# Taps what goes to the loudspeakers, and counts the times that a track is started.
LISTENER = """
const { connect } = AudioNode.prototype, { start } = AudioBufferSourceNode.prototype;
AudioNode.prototype.connect = function (target) {
  if (target === this.context.destination)
    connect.call(this, window.ear ??= new AnalyserNode(this.context, { smoothingTimeConstant: 0 }));
  return connect.call(this, target);
};
window.starts = [];
AudioBufferSourceNode.prototype.start = function (...times) {
  starts.push(times);
  start.apply(this, times);
};
window.hears = (hz) => {
  const levels = new Float32Array(ear.frequencyBinCount);
  ear.getFloatFrequencyData(levels);
  return levels[Math.round(hz * ear.fftSize / ear.context.sampleRate)] > -50;
};
"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="browser tests need Playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("browser tests need chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser):
    tab, complaints = browser.new_page(offline=True), []
    tab.on("pageerror", lambda error: complaints.append(error))
    tab.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    tab.add_init_script(LISTENER)

    def opened(page):
        Path("report.html").write_text(page, "utf-8")
        tab.goto(Path("report.html").absolute().as_uri())
        tab.wait_for_selector("#play:enabled")
        return tab

    yield opened
    tab.close()
    assert not complaints


def click(strip, share):
    strip.click(position={"x": share * strip.bounding_box()["width"], "y": 9})


def position(tab):
    return float(tab.input_value("#position")) - START


def test_switching_tracks_changes_the_sound_but_not_the_moment(show):
    tab = show(tones(40, ((0, 40), (0, 40))))
    tab.keyboard.press("Space")
    for key, sounding in ("0", "true,true"), ("2", "false,true"), ("1", "true,false"):
        tab.keyboard.press(key)
        tab.wait_for_function(f"() => [440, 880].map(hears).join() === '{sounding}'")
    first, *others = tab.evaluate("starts")
    assert others == [first, first]
    assert position(tab) > 0
    tab.press("#position", "End")
    assert (tab.inner_text("#play"), position(tab)) == ("Play", 40)


def test_clicks_and_keys_move_the_playhead(show):
    tab = show(tones())
    assert tab.locator("b").count() == 0
    click(strip := tab.locator(".strip:has(img)").nth(2), 0.25)
    assert position(tab) == pytest.approx(2, abs=0.02)
    assert tab.get_by_label(f"{MARKUP}1").is_checked()
    tab.keyboard.press("ArrowRight")
    left = strip.evaluate("strip => parseFloat(getComputedStyle(strip, '::after').left)")
    assert left / strip.bounding_box()["width"] == pytest.approx(0.5, abs=0.01)
    tab.press("#play", "Space")
    assert tab.evaluate("starts[0][1]") == pytest.approx(4, abs=0.02)
    tab.wait_for_function("() => play.textContent === 'Play' && clock.textContent === '1:08.0'")


def test_only_the_passage_of_a_long_recording_can_be_reached(show, monkeypatch):
    monkeypatch.setattr(audition, "ALL_SAMPLES", 3 * 4 * audition.playing_rate(RATE))
    tab = show(tones(20, ((10, 12), (12, 14))))
    for share in 0.6, 0.1:
        click(tab.locator(".strip").last, share)
        assert position(tab) == pytest.approx(12, abs=0.05)
