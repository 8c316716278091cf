import pytest
import torch
from torch.nn import functional

from tests.models.support import CPU, OTHER_PLACEMENTS
from tests.tiny_models import s2g_checkpoint, speaker_checkpoint
from voxprep.errors import InputError, ModelError
from voxprep.models.checkpoints import load_checkpoint
from voxprep.models.codebook import Codebook
from voxprep.models.kmeans import lloyd


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def reference(path, features):
    state = {name: tensor.double() for name, tensor in load_checkpoint(path)["weight"].items()}
    projected = functional.conv1d(features.double().T, state["ssl_proj.weight"], state["ssl_proj.bias"], 2)
    return torch.cdist(projected.T, state["quantizer.vq.layers.0._codebook.embed"]).argmin(1).tolist()


def saved(codebook, path):
    with path.open("wb") as file:
        codebook.save(file)
    return path


@pytest.mark.parametrize("tag", [None, "05"])
def test_tokens_are_the_nearest_entries(tmp_path, either_kernels, tag):
    path, features = s2g_checkpoint(tmp_path / "模型.pth", tag=tag), noise(301, 32)
    codebook = Codebook.load(path, CPU)
    assert (codebook.width, codebook.size) == (32, 1024)
    assert codebook.tokens(features) == reference(path, features)
    assert [len(codebook.tokens(features[:n])) for n in range(5)] == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(("placement", "tolerance"), OTHER_PLACEMENTS)
def test_other_placements_give_the_same_tokens(tmp_path, placement, tolerance):
    path, features = s2g_checkpoint(tmp_path / "s2G.pth"), noise(100, 32)
    assert Codebook.load(path, placement).tokens(features) == reference(path, features)


def test_fitting_finds_planted_clusters():
    labels = torch.arange(600) % 12
    frames = (10 * noise(12, 16))[labels].repeat_interleave(2, 0) + 0.1 * noise(1200, 16, seed=1)
    tokens = Codebook.fit(frames.split(100), size=12).tokens(frames)
    assert len(set(tokens)) == len(set(zip(tokens, labels.tolist(), strict=True))) == 12


def test_a_fitted_codebook_is_seeded_fully_used_and_an_ordinary_file(tmp_path):
    clips = [noise(101, 8, seed=seed) for seed in range(10)]
    fitted = [Codebook.fit(iter(clips), size=64, seed=seed) for seed in (0, 0, 1)]
    first, again, other = (saved(book, tmp_path / f"{i}.pth") for i, book in enumerate(fitted))
    assert first.read_bytes() == again.read_bytes() != other.read_bytes()
    loaded = Codebook.load(first, CPU)
    assert {token for clip in clips for token in loaded.tokens(clip)} == set(range(64))
    assert loaded.tokens(clips[0]) == fitted[0].tokens(clips[0]) == reference(first, clips[0])


@pytest.mark.parametrize(
    ("clip", "size"),
    [(noise(80, 8), 10), (noise(2, 8), 1), (torch.zeros(400, 8), 1), (noise(6, 8).repeat(100, 1), 3)],
    ids=["short", "one-pair", "constant", "three-distinct"],
)
def test_a_tiny_corpus_gets_fewer_entries(clip, size):
    codebook = Codebook.fit([clip])
    assert codebook.size == len(set(codebook.tokens(clip))) == size


def test_what_cannot_be_used_is_explained(tmp_path):
    with pytest.raises(InputError, match="no speech"):
        Codebook.fit([noise(1, 8)])
    with pytest.raises(ModelError, match=r"sv\.ckpt is not a GPT-SoVITS s2G.*ssl_proj"):
        Codebook.load(speaker_checkpoint(tmp_path / "sv.ckpt"), CPU)
    with pytest.raises(ModelError, match=r"32 wide.*768 wide"):
        Codebook.load(s2g_checkpoint(tmp_path / "s2G.pth"), CPU).tokens(noise(4, 768))


def test_lloyds_centres_are_the_means_of_their_points():
    points = torch.randn(60, 4, generator=torch.Generator().manual_seed(0)).repeat(2, 1)
    centres = lloyd(points, 20, 50, seed=0)
    owners = torch.cdist(points, centres).argmin(1)
    assert centres.isfinite().all()
    for owner in owners.unique():
        torch.testing.assert_close(points[owners == owner].mean(0), centres[owner])
