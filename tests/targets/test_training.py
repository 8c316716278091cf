import json
import shutil
import subprocess
import sys
from pathlib import PureWindowsPath

import pytest

from voxprep.targets.training import Command, Schedule

SHOW = "import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(), os.environ['VALUE']]))"
WORDS = ["two words", "it's", "Al’s", "$HOME", "a&b;c", "%PATH%", "声音", "*", "(x)", "--a.b=c,d", "end\\"]


@pytest.mark.parametrize("shell", ["cmd" if sys.platform == "win32" else "posix", "powershell"])
def test_the_shell_passes_every_word_on_as_it_is(tmp_path, shell):
    if shell == "powershell" and not shutil.which("pwsh"):
        pytest.skip("PowerShell is not installed")
    folder = tmp_path / "it's $my & [声音]"
    folder.mkdir()
    command = Command([sys.executable, "-c", SHOW, *WORDS, 3], folder, {"VALUE": "a 'b' $c"})
    call = (
        ["pwsh", "-NoProfile", "-Command", command.line(shell)]
        if shell == "powershell"
        else command.line(shell)
    )
    printed = subprocess.run(call, shell=isinstance(call, str), capture_output=True, check=True).stdout
    assert json.loads(printed) == [[*WORDS, "3"], str(folder.resolve()), "a 'b' $c"]


def test_the_lines_for_windows():
    words = ["python", "-s", "a/b.py", "--config", PureWindowsPath("D:/Al's 100%/c.json"), "-x.y", "a,b"]
    command = Command(words, PureWindowsPath("D:/My [1]"), {"hz": "25hz"})
    assert command.line("powershell") == (
        r"cd -LiteralPath 'D:\My [1]'; $env:hz='25hz'; "
        r"python -s a/b.py --config 'D:\Al''s 100%\c.json' '-x.y' 'a,b'"
    )
    assert command.line("cmd") == (
        r"""cd /d "D:\My [1]" && set "hz=25hz" && """
        r'''python -s a/b.py --config "D:\Al's 100"^%"\c.json" "-x.y" "a,b"'''
    )


@pytest.mark.parametrize("clips", [1, 7, 30, 64, 5000])
@pytest.mark.parametrize("epochs", [1, 8, 15, 23, 200])
def test_a_schedule_has_full_batches_and_saves_its_last_epoch(clips, epochs):
    schedule = Schedule.fit(clips, 8, epochs)
    assert schedule.batch_size == 8 if clips >= 64 else schedule.batch_size < 8
    assert clips // schedule.batch_size >= min(clips, 8)
    assert epochs % schedule.save_epochs == 0 and epochs // schedule.save_epochs >= min(epochs, 5)
    assert Schedule.fit(clips, 8, epochs, 4000).steps <= min(schedule.steps, 4000)
    assert 1 <= schedule.warmup_steps <= max(1, schedule.steps / 10)
