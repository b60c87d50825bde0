"""Tokens, ragged columns, and the readers of text and sound."""

import wave

import numpy as np
import pytest

import ingot as ig


def test_labelled_text_becomes_batches_that_train(tmp_path):
    path = tmp_path / "reviews.txt"
    path.write_bytes("good\tTrès bon !\r\nbad\tmauvais\r\ngood\tbon\r\nbad\ttrès, très mauvais".encode("cp1252"))
    file = ig.data.read_labelled_texts(path, "labelled", encoding="windows-1252")
    texts = [ig.data.split_words(text) for text in file.texts]
    words = ig.data.Vocabulary.learn(texts, min_count=2)
    assert words.tokens == ["<pad>", "<unk>", "très", "bon", "mauvais"]
    assert words.decode([3, words.PADDING, words.UNKNOWN]) == ["bon", "\ufffd"]
    labels = np.array([label == "good" for label in file.labels], np.int32)
    examples = ig.Dataset([ig.ragged([words.encode(text) for text in texts]), labels])
    assert [np.asarray(t).tolist() for t in examples.select([0, 1]).tensors()] == [
        [[2, 3, 1], [4, 0, 0]],
        [3, 1],
        [1, 0],
    ]
    assert sorted(map(sorted, ig.shuffled_batches(examples, batch=2))) == [[0, 3], [1, 2]]

    ids = ig.input("ids", ("batch", "time"), ig.int64)
    lengths, y = (ig.input(name, ("batch",), ig.int64) for name in ("lengths", "y"))
    table = ig.variable(np.zeros((len(words), 2), np.float32))
    loss = ig.nn.cross_entropy(ig.sum(table[ids], axis=1) / ig.astype(lengths, ig.float32)[:, None], y)
    step = ig.compile([ids, lengths, y], [loss], updates=ig.optim.Adam(lr=0.3).minimize(loss, [table]))
    assert ig.fit(step, examples, epochs=30, batch=2, bucket=1).loss < 0.1


def test_a_vocabularys_tokens_put_each_vector_in_its_row(tmp_path):
    (tmp_path / "glove.txt").write_text("cat 1 2\ndog 3 4\n")
    words = ig.data.Vocabulary(["dog", "cat"])
    assert ig.data.Vocabulary(words.tokens).tokens == words.tokens
    init = ig.read_word_vectors(tmp_path / "glove.txt").initializer(words.tokens)
    ids = np.array(words.encode(["cat", "dog"]))
    x = ig.nn.embedding(ig.nn.Weights().training(), ids, rows=len(words.tokens), width=2, init=init)
    assert x.tolist() == [[1, 2], [3, 4]]


def test_ragged_arrays_keep_their_type():
    column = ig.ragged([np.ones(1), np.full(2, 2.0)])
    assert column.values.dtype == ig.float64
    assert np.asarray(column.tensors()[0]).tolist() == [[1, 0], [2, 2]]
    assert np.asarray(ig.ragged([[], [5]]).tensors()[0]).tolist() == [[0], [5]]
    assert len(ig.ragged(np.zeros((5, 3)), [2, 3])) == 2


def test_ctf_streams(tmp_path):
    path = tmp_path / "data.ctf"
    path.write_text("4 |x 9:2 |y 0 1\n4 |x 3:1\n")
    file = ig.data.read_ctf(path)
    x, y = file.streams
    assert (file.ids, x.name, x.width, y.indices) == ([4], "x", 10, None)
    assert np.asarray(x.indices.values).tolist() == [[9], [3]]
    path.write_text("|x one\n")
    with pytest.raises(ig.InputError, match="line 1: expected a finite"):
        ig.data.read_ctf(path)


def test_a_tone_lands_in_its_band(tmp_path):
    tone = np.sin(2 * np.pi * 1000 * np.arange(4410) / 44100) / 2
    with wave.open(str(tmp_path / "tone.wav"), "wb") as file:
        file.setparams((1, 2, 44100, 0, "NONE", ""))
        file.writeframes(np.round(tone * 32768).astype("<i2").tobytes())
    samples, rate = ig.data.read_audio(tmp_path / "tone.wav")
    np.testing.assert_allclose(samples, tone, atol=2e-5)
    levels = np.asarray(ig.data.log_mel(ig.data.resample(samples, rate, 8000), 8000, bands=20))
    centres = 700 * np.expm1(np.linspace(0, np.log1p(4000 / 700), 22))[1:-1]
    assert levels.shape == (11, 20)
    assert levels[5].argmax() == np.abs(centres - 1000).argmin()
    with pytest.raises(ig.Error, match="one channel of floats"):
        ig.data.log_mel(np.zeros(80, np.int16), 8000)
