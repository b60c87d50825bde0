"""Training on real ranks, against one process. INGOT_TEST_MPIRUN replaces the launcher's command."""

import json
import os
import pickle
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ingot as ig
import rank_program

pytestmark = pytest.mark.skipif(shutil.which("mpirun") is None, reason="needs Open MPI")

MPIRUN = shlex.split(
    os.environ.get("INGOT_TEST_MPIRUN", "mpirun --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1")
)
PACKAGES = Path(ig.__file__).parents[1]
INGOT = PACKAGES.parent / "bin" / "ingot"
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(PACKAGES), "INGOT_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
MODELS = {
    "dense": '{ type = "linear", size = 8, activation = "tanh" }, { type = "dropout", rate = 0.2 }]',
    "recurrent": '{ type = "dropout", rate = 0.2 }, { type = "gru", size = 4 }, { type = "max_over_time" }]'
    "\n[input]\nembedding = 4",
    "attention": '{ type = "transformer", heads = 1, rotary = true }]\n[input]\nembedding = 8\ncontext = 16',
    "convolution": '{ type = "conv2d", filters = 2, size = 3 }, { type = "flatten" }]\n[augment]\ncrop = 0.2',
    "lines": '{ type = "columns" }, { type = "gru", size = 4 }]\n[input]\nheight = 8',
}


def launch(ranks, *command):
    flags = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
    return [*(MPIRUN + flags if ranks > 1 else []), *map(str, command)]


def run(command, **more):
    return subprocess.run(command, env=ENVIRONMENT | more, capture_output=True, text=True, timeout=200, check=False)


def write_data(folder):
    rng = np.random.default_rng(1)
    rows = (f"{x:.3f},c{i % 7},{'ab'[int(x > 0.5)]},{2 * x + i % 7:.3f}\n" for i, x in enumerate(rng.normal(size=600)))
    (folder / "table.csv").write_text("x,c,kind,y\n" + "".join(rows))
    lines = (f"{i % 2}\t{['where', 'who'][i % 2]}{' is' * (i % 5)} w{i}\n" for i in range(75))
    (folder / "words.txt").write_text("".join(lines))
    steps = ((i, word) for i in range(75) for word in rng.integers(0, 6, 2 + i % 5))
    (folder / "steps.ctf").write_text("".join(f"{i} |word {word}:1 |label {word % 3}:1\n" for i, word in steps))
    paths = [f"images/{i % 2}/{i}.png" for i in range(50)]
    for i, path in enumerate(paths):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (8, 12 + i % 3), np.uint8)).save(folder / path)
    (folder / "lines.csv").write_text("path,transcript\n" + "".join(f"{p},{i * 7}\n" for i, p in enumerate(paths)))
    for name, text in MODELS.items():
        training = '[training]\noptimizer = "sgd"\nlr = 0.1\nclip_norm = 1'
        (folder / f"{name}.toml").write_text(f"version = 1\nlayers = [{text}\n{training}\n")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    (folder / "data").mkdir()
    write_data(folder / "data")
    return folder


@pytest.fixture(scope="module")
def found(folder):
    """For each number of ranks, each rank's findings."""
    shared = ["plain", "tasks", "positions", "batch_norm", "block_momentum", "first_block", "summed_loss"]
    scenes = {
        2: [*shared, "resumes", "failures", "patience", "nan_maximum"],
        3: [*shared, "takes_over", "desertion"],
        1: [*shared, "takes_over", "termination"],
    }
    found = {}
    for ranks, names in scenes.items():
        done = run(launch(ranks, sys.executable, rank_program.__file__, folder, *names))
        assert done.returncode == (-signal.SIGTERM if "termination" in names else 0), done.stderr
        (folder / f"{ranks}.log").write_text(done.stderr)
        found[ranks] = [pickle.loads((folder / f"{r}of{ranks}/findings").read_bytes()) for r in range(ranks)]
    return found


def assert_close(actual, expected):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(actual[name], value, rtol=2e-5, atol=2e-6, err_msg=name)


@pytest.mark.parametrize("ranks", [2, 3])
def test_fit_matches_one_process(found, ranks):
    for kind, expected in found[1][0]["plain"].items():
        assert_close(found[ranks][0]["plain"][kind], expected)


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("task", rank_program.TASKS)
def test_train_matches_one_process(found, folder, ranks, task):
    assert_close(found[ranks][0]["tasks"][task], found[1][0]["tasks"][task])
    assert_close(*(ig.load(folder / f"0of{n}" / task / "weights.safetensors") for n in (ranks, 1)))


@pytest.mark.parametrize("ranks", [2, 3])
def test_all_ranks_hold_the_same_bits_and_only_the_first_writes(found, folder, ranks):
    for rank in range(1, ranks):
        for scene in found[ranks][0].keys() - {"positions", "failures", "desertion"}:
            np.testing.assert_equal(found[ranks][rank][scene], found[ranks][0][scene], err_msg=scene)
        assert os.listdir(folder / f"{rank}of{ranks}") == ["findings"]


@pytest.mark.parametrize("ranks", [2, 3])
def test_each_example_is_made_by_one_rank(found, ranks):
    made = [first + i for rank in found[ranks] for first, count in rank["positions"] for i in range(count)]
    assert sorted(made) == list(range(59))


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_block_momentum_follows_its_paper(found, ranks):
    merged = change = np.zeros(5)
    for block in 2 * [[0, 1], [2, 3], [4]]:
        start = merged + (1 - 1 / ranks) * change
        local = np.tile(start, (ranks, 1))
        for step in block:
            local -= 0.2 * (local - rank_program.POINTS[:60].reshape(5, ranks, -1, 5)[step].mean(axis=1))
        change = (1 - 1 / ranks) * change + local.mean(axis=0) - start
        merged = merged + change
    np.testing.assert_allclose(found[ranks][0]["block_momentum"]["w"], merged, atol=1e-6)


@pytest.mark.parametrize(("exchange", "stop"), [("exact", 8), ("one_bit", 8), ("blocks", 10)])
def test_one_rank_stops_all_and_they_resume_with_the_same_bits(found, exchange, stop):
    stopped, resumed, whole = found[2][0]["resumes"][exchange]
    assert stopped == stop
    np.testing.assert_equal(resumed, whole)


@pytest.mark.parametrize("ranks", [1, 3])
def test_other_ranks_take_a_run_over(found, ranks):
    assert_close(found[ranks][0]["takes_over"]["exact"], found[2][0]["resumes"]["exact"][2])
    for exchange, end in found[ranks][0]["takes_over"].items():
        assert end["losses"][0] == found[2][0]["resumes"][exchange][2]["losses"][0]
        assert end["step"] == 24
        assert end["losses"][-1] < 0.6 * end["losses"][0]


def test_the_first_ranks_validation_decides(found):
    assert [rank["patience"]["step"] for rank in found[2]] == [24, 24]


@pytest.mark.parametrize(
    ("failure", "culprit", "message"),
    [
        ("callback", 1, "no luck"),
        ("validation", 1, "no luck"),
        ("source", 1, "no luck"),
        ("label", 1, "out of range"),
        ("nan", 1, "The input 'x' holds NaN"),
        ("settings", 1, "batch is 13, but on rank 0 it is 12"),
        ("disk", 0, "cannot be written"),
        ("shards", 1, "do not shard"),
        ("sharded source", 1, "do not shard"),
        ("drift", 1, "after step 6, the float64[] variable 'lr' is not the same"),
        ("drift at a save", 1, "drifted apart: after step 2,"),
        ("drift at an epoch", 1, "drifted apart: after step 102,"),
        ("one example", 1, "divided among 2 ranks, which leaves this one a single example"),
    ],
)
def test_an_error_on_one_rank_is_raised_on_all(found, failure, culprit, message):
    own, other = (found[2][rank]["failures"][failure] for rank in (culprit, 1 - culprit))
    assert message in own
    assert message in other
    assert f"On rank {culprit}: " in other


def test_an_argument_that_one_rank_cannot_convert_fails_the_call_on_all(found):
    assert "Rank 1 failed: " in found[2][0]["failures"]["argument"]
    assert "argument" in found[2][1]["failures"]


def test_nobody_waits_for_a_rank_that_has_ended(found):
    for rank in (0, 2):
        for attempt in ("call", "fit", "again"):
            assert "Rank 1 has ended" in found[3][rank]["desertion"][attempt]


def test_sigterm_waits_for_a_checkpoint(found, folder):
    assert saved_step(folder / "0of1/term.safetensors") == 3


def test_a_maximum_keeps_any_ranks_nan(found):
    np.testing.assert_equal(found[2][0]["nan_maximum"], [np.nan, np.nan, 1])


def test_the_first_block_shows_its_first_loss(found):
    assert found[3][0]["first_block"] == pytest.approx(found[1][0]["first_block"], rel=1e-5)


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_summed_loss_takes_the_step_of_one_process(found, ranks):
    assert_close(found[ranks][0]["summed_loss"], found[1][0]["summed_loss"])


def test_the_log_names_the_rank_that_stops(found, folder):
    assert "Rank 1 stops the run after step 8." in (folder / "2.log").read_text()


def test_true_is_no_length_of_a_block(tmp_path):
    with pytest.raises(ig.Error, match="expected at least 2, got 1"):
        rank_program.fit(block_momentum=True)
    with pytest.raises(ig.InputError, match="expected at least 2 steps"):
        ig.train("absent.csv", tmp_path / "run", block_momentum=True)


def train(folder, out, *flags):
    data = folder / "data"
    return [INGOT, "train", data / "table.csv", "--target", "y", "--model", data / "dense.toml", "--out", out, *flags]


def test_bad_input_on_one_rank_gives_one_message(folder, tmp_path):
    sound = train(folder, tmp_path / "run")
    done = run([*launch(2, *sound), ":", "-n", "1", *map(str, sound), "--test", "absent.csv"])
    assert done.returncode == 2
    assert done.stderr.count("ingot: ") == 1
    assert "ingot: On rank 2: absent.csv" in done.stderr
    assert not (tmp_path / "run").exists()


def test_a_launcher_that_mpi_does_not_know_is_refused(folder, tmp_path):
    done = run(train(folder, tmp_path / "run", "--steps", "1"), PMI_SIZE="4")
    assert done.returncode == 2
    assert "one of 4 ranks" in done.stderr
    assert "expected 0 or 1" in run(train(folder, tmp_path / "run"), PMI_SIZE="4", INGOT_DISTRIBUTED="false").stderr
    assert run(train(folder, tmp_path / "run", "--steps", "1"), PMI_SIZE="4", INGOT_DISTRIBUTED="0").returncode == 0


def saved_step(checkpoint):
    return json.loads(np.asarray(ig.load(checkpoint)["run"]).tobytes())["step"] if checkpoint.exists() else 0


def test_a_killed_rank_ends_the_job_and_other_ranks_resume(folder, tmp_path):
    flags = ["--steps", "1500", "--validation", "0", "--json"]
    command = train(folder, tmp_path / "run", *flags)
    noting_pid = ["sh", "-c", f'echo $$ >{tmp_path}/pid$OMPI_COMM_WORLD_RANK; exec "$@"', "sh"]
    # Saving after every step leaves the time to kill one.
    with subprocess.Popen(launch(2, *noting_pid, *command, "--checkpoint-every", 1), env=ENVIRONMENT) as job:
        while job.poll() is None and saved_step(tmp_path / "run/checkpoint.safetensors") == 0:
            time.sleep(0.005)
        os.kill(int((tmp_path / "pid1").read_text()), signal.SIGKILL)
        assert job.wait(timeout=60) != 0

    resumed = run(launch(3, *command, "--resume"))
    assert resumed.returncode == 0, resumed.stderr
    assert resumed.stderr.count("from step") == 1
    assert json.loads(resumed.stdout)["steps"] == 1500
    assert run(train(folder, tmp_path / "alone", *flags)).returncode == 0
    assert_close(*(ig.load(tmp_path / name / "weights.safetensors") for name in ("run", "alone")))
