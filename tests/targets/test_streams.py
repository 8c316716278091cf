"""Lists that are written piece by piece. The oracle encodes the same content at once."""

import json

import pyarrow
import pytest

from voxprep.engine.fingerprints import digest
from voxprep.targets.f5_tts import table
from voxprep.targets.streams import digest_of_array, stream_array

ROWS = [(f"/录音/{n}.wav", ["ni3", " ", "é"][: n % 4] * n, n / 7) for n in range(1, 30)]


@pytest.mark.parametrize("rows", [[], ROWS[:1], ROWS])
def test_an_array_and_its_digest_are_those_of_the_whole_list(rows):
    assert b"".join(stream_array(iter(rows))) == json.dumps(rows).encode()
    assert digest_of_array(iter(rows), "2", None, ["a"]) == digest([rows, "2", None, ["a"]])


def test_the_arrow_table_has_the_bytes_that_pyarrow_gives_it(tmp_path):
    paths, tokens, seconds = zip(*ROWS, strict=True)
    whole = pyarrow.table({"audio_path": paths, "text": tokens, "duration": seconds})
    stream = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(stream, whole.schema) as writer:
        writer.write_table(whole)
    assert b"".join(table.stream_table(ROWS, tmp_path)) == stream.getvalue().to_pybytes()
    assert not list(tmp_path.iterdir())


def test_a_column_too_long_for_its_offsets_goes_on_in_another_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_MOST_BYTES", 60)
    batches = list(pyarrow.ipc.open_stream(b"".join(table.stream_table(ROWS, tmp_path))))
    assert len(batches) > 1
    assert [tuple(row.values()) for batch in batches for row in batch.to_pylist()] == ROWS
