"""A target with no model, whose recordings are text files that tell its steps how to behave."""

import os
import time
from dataclasses import dataclass, replace

from voxprep.clip import Hints
from voxprep.engine.build import Build, Policy
from voxprep.engine.exporter import Exporter
from voxprep.engine.hardware import Hardware
from voxprep.engine.report import Progress
from voxprep.engine.stages import Output, Rewrite, SetStep, Step
from voxprep.errors import ClipError
from voxprep.readers.read import read_corpus


@dataclass(frozen=True)
class Copy(Step):
    name = "copy"
    reads_audio = True
    pause: float

    def files(self, clip):
        return (f"copies/{clip.name}",)

    def process(self, task):
        time.sleep(self.pause)
        content = task.clip.source.read_text(encoding="utf-8")
        if content == "bad":
            raise ClipError("bad", "It is bad.")
        if content == "fatal":
            os._exit(9)
        return Output(content, {f"copies/{task.clip.name}": content.encode()})


@dataclass(frozen=True)
class AtMost(Rewrite):
    name = "limit"
    letters: int

    needs = (Copy,)

    def rewrite(self, task):
        if len(task[Copy]) > self.letters:
            raise ClipError("too-long", "It is long.")
        return [task.clip]


@dataclass(frozen=True)
class Words(Rewrite):
    name = "words"
    cuts = True

    needs = (Copy,)

    def rewrite(self, task):
        for i, _ in enumerate(task[Copy].split()):
            yield replace(task.clip, name=f"{task.clip.name}-{i}", start=i, end=i + 1)


@dataclass(frozen=True)
class Shout(Step):
    """Takes a batch at once, so one bad clip spoils it."""

    name = "shout"
    reads_audio = True
    mark: str

    needs = (Copy,)

    def files(self, clip):
        return (f"shouts/{clip.name}",)

    def load(self, placement, first, out):
        print("A library that prints.")

    def run(self, model, tasks, out):
        words = [task[Copy].split()[task.clip.start or 0] for task in tasks]
        if "bug" in words:
            raise ZeroDivisionError("a bug")
        for task, word in zip(tasks, words, strict=True):
            yield Output(os.getpid(), {f"shouts/{task.clip.name}": (word.upper() + self.mark).encode()})


@dataclass(frozen=True)
class Index(SetStep):
    name = "index"

    needs = (Shout,)

    def files(self, tasks, tag):
        return (f"index-{len(tasks)}",)

    def run(self, tasks, tag, placement, out):
        return {
            self.files(tasks, tag)[0]: b"".join((out / "shouts" / t.clip.name).read_bytes() for t in tasks)
        }


@dataclass
class Toy(Exporter):
    letters: int = 20
    mark: str = "!"
    split: bool = False
    pause: float = 0.0
    name: str = "toy"
    lists = ("list.txt",)

    def propose_name(self, clip):
        return clip.name

    def stages(self, clips):
        return [Copy(self.pause), AtMost(self.letters), *[Words()] * self.split, Shout(self.mark), Index()]

    def write_lists(self, kept, state, out):
        return {"list.txt": "".join(f"{task.clip.name}\n" for task in kept).encode()}

    def describe(self, kept, report):
        report.notes += sorted({str(task.get(Shout)) for task in kept})

    def derived(self, path):
        return [f"{path}.cache"] if path.startswith("copies/") else []


def put(folder, **contents):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / f"{name}.wav").write_text(content, encoding="utf-8")
    return folder


def build(source, out, toy=None, workers=1, **policy):
    corpus = read_corpus(source, Hints())
    return Build(toy or Toy(), corpus, out, Hardware("cpu", workers), Policy(**policy), Progress()).run()
