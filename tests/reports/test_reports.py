import csv
import io
import re
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile

import voxprep
from tests import tiny_models
from tests.sets import write_list
from tests.stages.support import catalog, sheet
from voxprep.reports.page import histogram
from voxprep.stages.measure.scales import MEASURES
from voxprep.targets.bert_vits2 import spelling as bert_vits2
from voxprep.targets.gpt_sovits import spelling as gpt_sovits

# These tags are not game markup, so they stay in the text.
MARKUP = "<img src=x onerror=alert(2)> <script defer src=x>alert(1) {{ 7 * 7 }} said he"


class Page(HTMLParser):
    def __init__(self, out):
        super().__init__()
        self.tags, self.attributes, self._texts = set(), set(), []
        self.feed((out / "report.html").read_text("utf-8"))
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self._texts.append(data)


def clip(voice, name):
    samples, rate = soundfile.read(voice.folder / name)
    soundfile.write(voice.folder / name, np.clip(samples * 8, -1, 1), rate)


def test_the_page_sums_up_and_shows_text_as_text(voice):
    clip(voice, "a.wav")
    voice.lines |= {"a.wav": f"a.wav|<i>bob</i>|en|{MARKUP}", "gone": "gone.wav|ann|en|Not there."}
    report = voice.prepare(sample_rate=24000)
    page = Page(voice.out)
    assert not page.tags & {"script", "img", "i", "link"} and not page.attributes & {"src", "href"}
    assert MARKUP in page.text and "<i>bob</i> en 0.000 1.5 s 1" in page.text
    assert "ann en 0.001 4.5 s 2" in page.text and "6.0 s kept, in 3 clips" in page.text
    assert f"{report.skipped[0].reason}: 1 gone.wav my.list, line 4" in page.text
    assert "--sample-rate 24000" in page.text and "svg" in page.tags
    assert ("a.wav", "clipping") in [(doubt.name, doubt.reason) for doubt in report.flagged]


def test_the_page_counts_exclusions_apart_and_gives_remedies_in_each_language(voice):
    clip(voice, "a.wav")
    voice.lines["gone"] = "gone.wav|ann|en|Not there."
    voice.prepare()
    voice.edit("b.wav", keep=False)
    voice.prepare()
    text = Page(voice.out).text
    assert "1 skipped 1 excluded by you" in text and "excluded: 1" not in text
    for remedy in (
        "请降低增益重录",
        "ゲインを下げて録り直す",
        "找不到录音。请修正路径",
        "録音が見つかりません",
    ):
        assert remedy in text


def test_the_sheet_has_every_item_and_no_formula(voice):
    voice.lines |= {
        "a.wav": 'a.wav|@ann|en|=HYPERLINK("x") is said',
        "b.wav": 'b.wav|-bob|en|+one, "two";=three;"@four',
        "c.wav": "c.wav|安|zh|＝你好",
        "gone": "=gone.wav|ann|en|Not there.",
    }
    voice.prepare()
    data = (voice.out / "clips.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbfname,") and data.count(b"\r\n") == 5
    for separator in ",;":
        cells = [c for row in csv.reader(io.StringIO(data.decode()), delimiter=separator) for c in row]
        assert not [c for c in cells if c.startswith(tuple("=+-@＝")) and not re.fullmatch(r"-[\d.]+", c)]
    rows = sheet(voice.out)
    assert [row["status"] for row in rows.values()] == ["kept"] * 3 + ["skipped"]
    assert (rows["c.wav"]["speaker"], rows["a.wav"]["text"]) == ("安", '\'=HYPERLINK("x") is said')
    assert float(rows["a.wav"]["peak"]) == pytest.approx(20 * np.log10(0.5), abs=0.1)


def test_reports_are_remade_when_needed_and_do_not_depend_on_history(voice, tmp_path):
    voice.prepare()
    paths = [voice.out / name for name in ("report.html", "clips.csv", ".voxprep/catalog.jsonl")]
    times = [path.stat().st_mtime_ns for path in paths]
    voice.prepare()
    assert [path.stat().st_mtime_ns for path in paths] == times
    voice.lines["a.wav"] = "a.wav|bob|en|Other words here."
    voice.prepare()
    voice.prepare(tmp_path / "fresh")
    for path in paths[:2]:
        expected = (tmp_path / "fresh" / path.name).read_bytes()
        assert path.read_bytes() == expected
        path.unlink()
        voice.prepare()
        assert path.read_bytes() == expected
    paths[2].write_bytes(paths[2].read_bytes()[:-20])
    voice.prepare()
    assert len(catalog(voice.out)[1]) == 3


def test_a_users_own_sheet_is_never_lost(voice):
    voice.out.mkdir()
    (voice.out / "clips.csv").write_text("mine")
    assert "clips.csv is not voxprep's" in " ".join(voice.prepare().notes)
    assert (voice.out / "clips.csv").read_text() == "mine"
    (voice.out / "clips.csv").unlink()
    voice.prepare()
    (voice.out / "clips.csv").write_text("my remarks")
    voice.prepare()
    assert [path.read_text() for path in voice.out.rglob("*-clips.csv")] == ["my remarks"]


def test_a_sheet_that_is_open_in_excel_does_not_fail_the_run(voice, monkeypatch):
    voice.prepare()
    replace = type(voice.out).replace

    def held(path, target):
        if target.name == "clips.csv":
            raise PermissionError(13, "The process cannot access the file")
        return replace(path, target)

    voice.lines["a.wav"] = "a.wav|bob|en|Other words here."
    with monkeypatch.context() as patch:
        patch.setattr(type(voice.out), "replace", held)
        assert "clips.csv is out of date" in " ".join(voice.prepare().notes)
    assert not [note for note in voice.prepare().notes if "clips.csv" in note]
    assert sheet(voice.out)["a.wav"]["speaker"] == "bob"


def test_the_stored_call_repeats_the_run_from_another_folder(voice, monkeypatch, tmp_path):
    write_list(voice.folder / "my.list", voice.lines.values())
    monkeypatch.chdir(voice.folder)
    voxprep.prepare("list", "my.list", voice.out, sample_rate=24000, overwrite=True, require="duration>1.6")
    monkeypatch.chdir(tmp_path)
    arguments = catalog(voice.out)[0]["arguments"]
    again = voxprep.prepare(**arguments, out=voice.out)
    assert (again.kept, again.computed) == (2, {}) and "overwrite" not in arguments


def test_coverage_counts_a_trainers_phones_and_a_correction_recomputes_only_them(voice, tmp_path):
    listed = write_list(voice.folder / "my.list", voice.lines.values())
    model = {"speech": tiny_models.speech_model(tmp_path / "speech"), "codebook": "fit"}
    voxprep.prepare("gpt-sovits", listed, voice.out, version="v2", model=model, workers=1)
    text = Page(voice.out).text
    # cat, sat, mat, went, at, ten
    assert "of 39 sounds" in text and " T 6 " in text and " ZH 0 " in text
    assert "Before you train: The tokens come from a codebook" in text and str(tmp_path) not in text
    assert "That is too little speech" in text.partition("Models and settings")[2]
    voice.edit("a.wav", text="The measure of a mat.")
    assert voxprep.prepare(**catalog(voice.out)[0]["arguments"], out=voice.out).computed == {"phonemes": 1}
    assert " ZH 1 " in Page(voice.out).text


@pytest.mark.parametrize("language", ["zh", "en", "ja"])
def test_every_sound_is_a_symbol_of_its_trainer(language):
    ours, theirs = gpt_sovits.sounds(language, "v2"), bert_vits2.sounds(language)
    assert ours.keys() <= set(gpt_sovits.symbols("v2")) and theirs.keys() <= set(bert_vits2.symbols())
    assert set(ours.values()) - {"N"} == set(theirs.values()) - {"N"}


@pytest.mark.parametrize("values", [[3.0], [0.1, 0.2, 0.3], list(np.linspace(-71.3, 12, 500))])
def test_a_histogram_agrees_with_numpy(values):
    found = histogram(values, MEASURES["snr"])
    edges = np.array([float(edge) for edge in found.edges]) - 1e-9
    assert found.counts == np.histogram(values, edges)[0].tolist() and sum(found.counts) == len(values)
