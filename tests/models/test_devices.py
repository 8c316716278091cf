"""The device rule, on stand-ins: "meta" raises when read, and "cpu:0" is an accelerator that can err."""

import pickle
import warnings
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from tests.models.support import CPU, assert_close, voice
from tests.targets.bert_vits2.tiny import clap_model
from tests.targets.coqui.support import FFT, HOP, RATE, save_coqui, tiny_vits
from tests.targets.rvc.support import rmvpe_checkpoint
from tests.tiny_models import bert_model, s2g_checkpoint, speaker_checkpoint, speech_model
from voxprep.engine import machine
from voxprep.errors import ModelError
from voxprep.models.bert import TextEncoder
from voxprep.models.clap import ClapEncoder
from voxprep.models.codebook import Codebook
from voxprep.models.eres2net import SpeakerEncoder
from voxprep.models.hubert import SpeechEncoder
from voxprep.models.placement import DeviceWarning, Placement, avoids_half, free_memory
from voxprep.models.precision import Guarded
from voxprep.models.rmvpe import Rmvpe
from voxprep.models.vits.network import VitsScorer
from voxprep.models.vits.settings import VitsSettings
from voxprep.models.weights import Weights

pytestmark = pytest.mark.filterwarnings("error::voxprep.models.placement.DeviceWarning")

WAVE = voice(12000)
FEATURES = torch.from_numpy(np.random.default_rng(1).standard_normal((40, 32), np.float32))
VITS = VitsSettings(RATE, RATE, FFT, FFT, HOP)
NETWORKS = {
    "hubert": (speech_model, lambda path, at: SpeechEncoder(path, at).encode([WAVE])[0]),
    "bert": (bert_model, lambda path, at: TextEncoder(path, at).encode([[2, 50, 700, 3]])[0]),
    "clap": (clap_model, lambda path, at: ClapEncoder(path, at).encode([WAVE])[0]),
    "eres2net": (speaker_checkpoint, lambda path, at: SpeakerEncoder(path, at).encode(WAVE)),
    "rmvpe": (rmvpe_checkpoint, lambda path, at: Rmvpe(path, at).saliences([WAVE])[0]),
    "codebook": (s2g_checkpoint, lambda path, at: Codebook.load(path, at).tokens(FEATURES)),
    "vits": (
        lambda path: save_coqui(path, tiny_vits(num_speakers=2, speaker_embedding_size=4)),
        lambda path, at: VitsScorer(path, VITS, at).scores([4, 9, 5], WAVE, 1, None, None),
    ),
}


@pytest.fixture(scope="module", params=NETWORKS)
def network(request, tmp_path_factory):
    """Loads and runs one of the networks on a placement."""
    save, run = NETWORKS[request.param]
    path = save(tmp_path_factory.mktemp("network") / "model")
    return lambda placement: torch.as_tensor(run(path, placement)).float()


class Garbling(TorchFunctionMode):
    """Damages the numbers that are sent to "cpu:0", and raises nothing."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        sent = function is torch.Tensor.to and any(str(arg) == "cpu:0" for arg in args[1:2])
        return result * 0.7 if sent and result.is_floating_point() else result


def test_a_sound_device_is_trusted(network):
    assert_close([network(Placement("cpu:0"))], [network(CPU)])


def test_a_device_that_raises_gives_way_to_the_cpu(network):
    with pytest.warns(DeviceWarning, match="ran on cpu float32 instead of meta"):
        result = network(Placement("meta", half=True))
    assert_close([result], [network(CPU)])


def test_a_device_with_wrong_numbers_gives_way_to_the_cpu(network):
    with Garbling(), pytest.warns(DeviceWarning, match="ran on cpu float32 .*differs from the CPU's"):
        result = network(Placement("cpu:0"))
    assert_close([result], [network(CPU)])


def doubler(placement, fault, sample=(1.0,)):
    """A guarded network that doubles numbers. `fault` changes its results away from the CPU."""

    def build(weights):
        def double(numbers):
            results = [torch.tensor([2.0 * number, 1.0]) for number in numbers]
            return results if str(weights.device) == "cpu" else [fault(x, weights.dtype) for x in results]

        return double

    return Guarded(build, Weights(Path("x"), "x", {}), placement, sample)


def out_of_memory(x):
    raise torch.OutOfMemoryError("CUDA out of memory.\nMore advice follows.")


FAULTS = pytest.mark.parametrize(
    "fault", [out_of_memory, torch.zeros_like, lambda x: x * 1.05, lambda x: x / 0, lambda x: x[:1]]
)


@FAULTS
def test_float32_is_tried_before_the_cpu(fault):
    with pytest.warns(DeviceWarning, match="ran on mps float32 instead of mps float16") as caught:
        guarded = doubler(Placement("mps", True, 3), lambda x, dtype: fault(x) if dtype == torch.half else x)
    (warning,) = caught
    assert guarded.placement == pickle.loads(pickle.dumps(warning.message)).placement
    assert guarded.placement == Placement("mps", False, 3)
    assert guarded([4.0])[0].tolist() == [8, 1]


@FAULTS
def test_the_cpu_is_the_last_resort(fault):
    with pytest.warns(DeviceWarning, match=r"instead of mps float16 \(.+\) or mps float32 \(.+\)\.$"):
        guarded = doubler(Placement("mps", True, 3), lambda x, dtype: fault(x))
    assert guarded.placement == Placement("cpu", False, 3)
    assert guarded([4.0])[0].tolist() == [8, 1]


def test_without_a_sample_the_first_item_is_the_trial():
    guarded = doubler(Placement("mps"), lambda x, dtype: -x, sample=())
    with pytest.warns(DeviceWarning, match="ran on cpu float32 instead of mps float32"):
        assert torch.stack(guarded([4.0, 5.0]))[:, 0].tolist() == [8, 10]


def test_the_float32_that_redoes_an_overflow_is_checked_too():
    guarded = doubler(Placement("mps", True), lambda x, dtype: x.half() if dtype == torch.half else -x)
    assert guarded.placement.half
    with pytest.warns(DeviceWarning, match="ran on cpu float32 instead of mps float32"):
        assert guarded([1e5])[0].tolist() == [2e5, 1]


def test_a_damaged_checkpoint_is_not_blamed_on_the_device(tmp_path):
    with pytest.raises(ModelError, match="has no tensor"):
        SpeakerEncoder(s2g_checkpoint(tmp_path / "other.pth"), Placement("meta"))


@pytest.fixture
def cards(monkeypatch):
    """Makes torch describe these cards, and itself as a CUDA build for these targets."""

    def have(*cards, targets="sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120"):
        def card(device):
            return cards[torch.device(device).index if isinstance(device, str) else device]

        monkeypatch.setattr(torch.version, "cuda", "13.0")
        monkeypatch.setattr(torch.cuda, "get_arch_list", targets.split)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: card(device)[0])
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: divmod(card(device)[1], 10))

    return have


@pytest.mark.parametrize(
    ("name", "capability", "avoided"),
    [
        ("GeForce GTX 980", 52, True),
        ("GeForce GTX 1080 Ti", 61, True),
        ("GeForce GTX 1660 SUPER", 75, True),
        ("Tesla V100-SXM2-16GB", 70, False),
        ("GeForce RTX 2060", 75, False),
        ("NVIDIA A16", 86, False),
    ],
)
def test_float16_is_avoided_on_the_cards_where_the_trainers_avoid_it(cards, name, capability, avoided):
    cards((name, capability))
    assert avoids_half("cuda:0") == avoided
    with warnings.catch_warnings(record=True, action="always") as caught:
        guarded = doubler(Placement("cuda:0", True), lambda x, dtype: x)
    assert (guarded.placement, len(caught)) == (Placement("cuda:0", not avoided), avoided)


def test_cards_without_kernels_are_named_with_the_build_that_they_need(cards):
    cards(("GTX 1080", 61), ("RTX 4090", 89), ("Future", 130))
    (index, message), *others = machine.unusable_gpus().items()
    assert (index, others) == (0, [])
    for part in ("cuda:0 (GTX 1080)", "sm_61", "an older CUDA than 13.0", "pytorch.org"):
        assert part in message
    cards(("GTX 1080", 61), ("RTX 5090", 120), targets="sm_50 sm_60 sm_70 sm_86 sm_90a")
    assert ["a newer CUDA" in text for text in machine.unusable_gpus().values()] == [True]
    cards(("Radeon", 110), targets="gfx1030 gfx1100")
    assert machine.unusable_gpus() == {}


def test_memory_is_handed_back_once_dropped_networks_are_collected(monkeypatch):
    tensor = torch.ones(1)
    tensor.cycle = [tensor]
    alive, seen = weakref.ref(tensor), []
    del tensor
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: seen.append(alive()))
    free_memory(CPU)
    free_memory(Placement("cuda:0"))
    assert seen == [None]
