"""No part of a recording is lost on its way to a model."""

import io
import json
import struct
import wave

import numpy as np
import pytest

import ingot as ig

FRAME = 1152


def silent_frames(kilobits, count, body=b""):
    """Of MPEG-1 layer III, at 32 kHz, in one channel."""
    index = {32: 1, 64: 5, 320: 14}[kilobits]
    return (bytes([0xFF, 0xFB, index << 4 | 8, 0xC0]) + bytes(17) + body).ljust(kilobits * 9 // 2, b"\0") * count


def declaring(count):
    return silent_frames(64, 1, b"Xing" + struct.pack(">II", 1, count))


def wav(samples, rate=8000):
    samples = np.asarray(samples).reshape(len(samples), -1)
    with wave.open(memory := io.BytesIO(), "wb") as file:
        file.setparams((samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(samples * 32768).astype("<i2").tobytes())
    return memory.getvalue()


def tone(hertz, rate=8000, seconds=0.1):
    return np.sin(2 * np.pi * hertz * np.arange(int(rate * seconds)) / rate) / 4


def with_comments(file):
    notes = b"INFO" + (b"ICMT" + struct.pack("<I", 1000) + b"x" * 1000) * 9
    return file[:36] + b"LIST" + struct.pack("<I", len(notes)) + notes + file[36:]


def sphere(declared, held):
    fields = f"channel_count -i 1\nsample_rate -i 8000\nsample_n_bytes -i 2\nsample_count -i {declared}\n"
    return f"NIST_1A\n   1024\n{fields}sample_byte_format -s2 01\nend_head\n".encode().ljust(1024) + b"ab" * held


TAG = b"TAG" + bytes(125)
SOUND = wav(tone(440, seconds=0.5))
WHOLE = {
    "falling_rate.mp3": (silent_frames(320, 3) + silent_frames(32, 57), 60 * FRAME),
    "rising_rate.mp3": (silent_frames(32, 3) + silent_frames(320, 57) + TAG, 60 * FRAME),
    "padded.mp3": (silent_frames(64, 20) + bytes(5000), 20 * FRAME),
    "joined.mp3": (declaring(10) + silent_frames(64, 10) + TAG + silent_frames(64, 30), 40 * FRAME),
    "commented.wav": (with_comments(SOUND), 4000),
    "tagged.wav": (SOUND + b"id3 " + struct.pack("<I", 2000) + b"\xff" * 2000, 4000),
    "whole.sph": (sphere(500, 500), 500),
}
DAMAGED = {
    "cut.mp3": (declaring(40) + silent_frames(64, 20), "it is cut short"),
    "hole.mp3": (silent_frames(64, 9) + bytes(700) + silent_frames(64, 9), "it is damaged, after 10368 samples"),
    "commented.wav": (with_comments(SOUND)[:-2000], "it is cut short, after 3000 samples"),
    "huge.wav": (SOUND[:40] + struct.pack("<I", 3 << 30) + SOUND[44:], "it is cut short, after 4000 samples"),
    "stale.wav": (SOUND[:40] + struct.pack("<I", 200) + SOUND[44:], "ends after 100 samples .* more follows"),
    "cut.sph": (sphere(500, 300), "it is cut short, after 300 samples"),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_file_is_read_to_its_end(tmp_path, name):
    content, length = WHOLE[name]
    (tmp_path / name).write_bytes(content)
    decoder_delay = 529 if b"Xing" in content else 0
    assert length - decoder_delay <= len(ig.data.read_audio(tmp_path / name)[0]) <= length


@pytest.mark.parametrize("name", DAMAGED)
def test_a_file_that_would_be_read_in_part_is_refused(tmp_path, name):
    content, cause = DAMAGED[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ig.InputError, match=cause):
        ig.data.read_audio(tmp_path / name)


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(np.stack([0.9 * tone(300), -tone(300)], 1)))
    np.testing.assert_allclose(ig.data.read_audio(tmp_path / "a.wav")[0], -tone(300), atol=2**-15)


def train_on(folder, file_of, ending="wav"):
    """`file_of(label, loudness)` gives a recording. Returns what was learned of them."""
    names = {f"{i}.{ending}": i % 2 for i in range(8)}
    for i, (name, label) in enumerate(names.items()):
        (folder / name).write_bytes(file_of(label, 1 - i / 16))
    (folder / "list.csv").write_text("path,label\n" + "".join(f"{name},c{label}\n" for name, label in names.items()))
    (folder / "m.toml").write_text('version = 1\nlayers = [{ type = "rnn", size = 4 }]\n[training]\nlr = 0.02')
    ig.train(folder / "list.csv", folder / "run", model=folder / "m.toml", steps=30, validation=0, threads=1)
    return json.loads((folder / "run/model.json").read_text())["model"]["inputs"][0]


def test_the_side_that_a_sound_comes_from_is_heard(tmp_path):
    learned = train_on(tmp_path, lambda side, gain: wav(np.outer(gain * tone(500), [side, 1 - side])))
    assert learned["channels"] == 2
    assert ig.Model.load(tmp_path / "run").evaluate_file(tmp_path / "list.csv")["accuracy"] == 1


@pytest.mark.parametrize("gains", [[1, 1], [1, 0]])
def test_one_microphone_in_a_stereo_file_is_one_channel(tmp_path, gains):
    learned = train_on(tmp_path, lambda high, gain: wav(np.outer(gain * tone(300 + 900 * high, 44100), gains), 44100))
    assert ("channels" in learned, learned["rate"]) == (False, 16000)


def test_sounds_above_speech_are_heard(tmp_path):
    learned = train_on(tmp_path, lambda high, gain: wav(gain * tone(12000 + 6000 * high, 44100), 44100))
    assert learned["rate"] == 44100
    assert ig.Model.load(tmp_path / "run").evaluate_file(tmp_path / "list.csv")["accuracy"] == 1


def test_recordings_that_cannot_teach_are_refused(tmp_path):
    with pytest.raises(ig.InputError, match=r"All 8 training recordings.* are silent"):
        train_on(tmp_path, lambda _, gain: wav(np.zeros(int(2000 * gain))))
    with pytest.raises(ig.InputError, match=r"All 8 training recordings.* are the same"):
        train_on(tmp_path, lambda *_: SOUND)
    with pytest.raises(ig.InputError, match=r"\.m4a: cannot be read as audio"):
        train_on(tmp_path, lambda *_: b"\0\0\0\x20ftypM4A " + bytes(100), "m4a")
