"""Stands in for 1-get-text.py."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from voxprep.clip import Clip
from voxprep.compat.gpt_sovits.call import Call, model, version
from voxprep.compat.job import Job
from voxprep.engine.stages import Stage, Task
from voxprep.errors import ClipError
from voxprep.languages import LANGUAGES, language_of
from voxprep.readers import transcript
from voxprep.targets.gpt_sovits import layout, pretrained
from voxprep.targets.gpt_sovits.text_steps import SovitsBertStep, SovitsPhonemeStep
from voxprep.text.lexicon import Lexicon

_HELP = "Write a part of 2-name2text.txt, and 3-bert/, by the variables version and bert_pretrained_dir."


def main(argv: list[str]) -> int:
    call = Call.read("gpt-sovits-text", argv, _HELP)
    with call.writing_part(layout.TEXT_LIST, "\n") as rows:
        job = call.job(layout.bert)
        kept = _spell(call, job)
        rows += map(_row, kept)
    return job.finish(kept)


def _spell(call: Call, job: Job) -> list[Task]:
    job.make_folders(layout.BERT_FOLDER)
    clips = []
    for clip in call.clips(job):
        try:
            clips.append(_with_usable_text(clip))
        except ClipError as error:
            job.skip(clip, error)
    v1 = version() == "v1"
    stages: list[Stage] = [
        SovitsPhonemeStep(Lexicon(), "v1" if v1 else "v2", None if v1 else pretrained.g2pw(Path.cwd()))
    ]
    if any(clip.language == "zh" for clip in clips):
        bert = model(pretrained.BERT, "bert_pretrained_dir")
        job.note(pretrained.bert_warning(bert))
        stages.append(SovitsBertStep(bert))
    job.remove(layout.bert(clip.name) for clip in clips if clip.language != "zh")
    return job.run(stages, clips)


def _with_usable_text(clip: Clip) -> Clip:
    language, text = language_of(clip.language or ""), transcript.tidy(clip.text or "")
    if language is None:
        codes = ", ".join(LANGUAGES)
        raise ClipError("unknown-language", f"Unknown language {clip.language!r}. The codes are {codes}.")
    if fault := transcript.fault_of(text, language):
        raise fault
    return replace(clip, language=language, text=text)


def _row(task: Task) -> str:
    spelled = task[SovitsPhonemeStep]
    return layout.text_row(task.clip.name, spelled["phones"], spelled["word2ph"], spelled["norm_text"])
