"""A row from a program is answered as the same row in a file is."""

import collections
import datetime as dt
import decimal
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ingot as ig

LARGE = 2**53 + 1


def model_for(folder, cells, labels=("a", "b"), name="x", **flags):
    """A model of one column, in which the cells take turns."""
    rows = [f"{cells[i % len(cells)]},{labels[i % len(cells) % 2]}\n" for i in range(10 * len(cells))]
    (folder / "t.csv").write_text(f"{name},label\n" + "".join(rows))
    ig.train(folder / "t.csv", folder / "run", steps=3, validation=0, **flags)
    return ig.Model.load(folder / "run")


def answers_in_file(model, folder, cells):
    (folder / "new.csv").write_text("x,other\n" + "".join(f"{cell},0\n" for cell in cells))
    return [answer.probabilities for answer in model.predict_file(folder / "new.csv")]


@pytest.mark.parametrize(
    ("cells", "flags", "spellings"),
    [
        (["0", "1"], {}, [[False, np.False_], [True, np.True_, "TRUE"]]),
        (["False", "True"], {}, [[False, np.False_, 0], [True, np.True_, 1.0]]),
        (["no", "yes"], {}, [[False], [True]]),
        (["020", "021"], {}, [[20, 20.0, np.int8(20)], [21]]),
        (
            [LARGE, LARGE - 1],
            {"category": "x"},
            [[LARGE, np.int64(LARGE), np.uint64(LARGE), decimal.Decimal(LARGE)], [LARGE - 1]],
        ),
        (["0.1", "0.20"], {"category": "x"}, [[0.1, np.float32(0.1)], [0.2]]),
        (["", "Na", "K"], {}, [[None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT"), np.ma.masked], ["Na"], ["K"]]),
        (["", "NA", "EU"], {}, [[None, pd.NA], ["NA"], ["EU"]]),
        (["NA", "1.5", "2.5"], {}, [[pd.NA, pd.NaT, np.timedelta64("NaT")], [1.5], [2.5]]),
        (["20240131", "20240201", "20240305"], {}, [[20240131, dt.date(2024, 1, 31)], [20240201.0], ["2024-03-05"]]),
        (
            ["0 days 01:30:00", "2 days 00:00:00"],
            {},
            [[dt.timedelta(minutes=90), np.timedelta64(90, "m")], [pd.Timedelta(days=2)]],
        ),
        (["90 min", "15 min"], {}, [[dt.timedelta(hours=1.5), 90], [pd.Timedelta(seconds=900)]]),
        (["NA", "42", "a fine day"], {"text": "x"}, [[None, "NA", pd.NA], [42], ["a fine day"]]),
    ],
)
def test_a_value_is_read_as_its_cell(tmp_path, cells, flags, spellings):
    model = model_for(tmp_path, cells, **flags)
    expected = answers_in_file(model, tmp_path, cells)
    assert len({round(answer[0], 6) for answer in expected}) == len(cells)
    for values, answer in zip(spellings, expected, strict=True):
        for value in values:
            assert model.predict({"x": value}).probabilities == pytest.approx(answer, abs=1e-7), repr(value)


def test_a_duration_is_refused_where_numbers_have_no_unit(tmp_path):
    with pytest.raises(ig.InputError, match="whose numbers have no unit"):
        model_for(tmp_path, ["90", "15"]).predict({"x": dt.timedelta(minutes=90)})


def test_a_limit_is_its_number(tmp_path):
    model = model_for(tmp_path, ["<0.5"] * 10 + [f"{i}.25" for i in range(30)])
    limit, number, gap = answers_in_file(model, tmp_path, ["<0.5", "0.5", ""])
    assert limit == number != gap


@pytest.mark.parametrize(("labels", "targets"), [(("0", "1"), [False, True]), (("007", "008"), np.array([7, 8]))])
def test_a_target_is_read_as_its_label(tmp_path, labels, targets):
    model = model_for(tmp_path, ["p", "q"], labels)
    assert model.evaluate(["p", "q"], targets) == model.evaluate(["p", "q"], labels)


def test_a_row_of_any_type_answers_only_from_the_right_name(tmp_path):
    model = model_for(tmp_path, ["1.5", "2.5"], name="size")
    makers = [
        dict,
        pd.Series,
        types.MappingProxyType,
        lambda row: collections.namedtuple("Row", row)(**row),
        lambda row: pd.DataFrame([row]).to_records(index=False)[0],
    ]
    for make in makers:
        assert model.predict(make({"Size": 1.5})).probabilities == model.predict(1.5).probabilities
        with pytest.raises(ig.InputError, match="no value 'size', only 'weight'"):
            model.predict(make({"weight": 1.5}))


def test_the_target_never_stands_in_for_an_input_of_a_like_name(tmp_path):
    model = model_for(tmp_path, ["1.5", "2.5"], ("1", "2"), name="Label", target="label")
    (tmp_path / "new.csv").write_text("label\n1\n")
    with pytest.raises(ig.InputError, match="it has no column 'Label'"):
        model.predict_file(tmp_path / "new.csv")
    with pytest.raises(ig.InputError, match="it has no value 'Label'"):
        model.predict({"label": 1})


def test_a_category_takes_another_case_only_where_case_told_nothing_apart(tmp_path):
    for name, cells, same in [("words", ["North", "South"], "North"), ("genes", ["NORTH", "Aa", "AA"], "unseen")]:
        (tmp_path / name).mkdir()
        model = model_for(tmp_path / name, cells)
        assert model.predict("north").probabilities == model.predict(same).probabilities
        assert model.predict(cells[0]).probabilities != model.predict("unseen").probabilities


def test_a_run_of_version_3_still_folds_case():
    model = ig.Model.load(Path(__file__).parents[1] / "fixtures/run-v3-table")
    rows = [("NORTH", 1), ("South", "<0.1"), ("Na", 2), ("", 2), ("1.0", 3), ("+1", 3), ("1.000", 3)]
    answers = model.predict([{"kind": kind, "level": level} for kind, level in rows])
    then = [0.405115, 0.952642, 0.577401, 0.577401, 0.131204, 0.934539, 0.607236]
    assert [answer.probabilities[0] for answer in answers] == pytest.approx(then, abs=1e-6)


def test_a_data_frame_is_a_list_of_rows(tmp_path):
    model = model_for(tmp_path, [LARGE, LARGE - 1], category="x")
    frame = pd.DataFrame({"other": [0.5, 1.5], "x": [LARGE, LARGE - 1]})
    assert [one.probabilities for one in model.predict(frame)] == answers_in_file(model, tmp_path, frame["x"])
    assert model.evaluate(frame, ["a", "b"]) == model.evaluate([LARGE, LARGE - 1], ["a", "b"])
    with pytest.raises(ig.InputError, match="no value 'x', only 'other'"):
        model.predict(frame[["other"]])
