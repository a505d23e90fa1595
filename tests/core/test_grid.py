import pytest
from hypothesis import given
from hypothesis import strategies as st

from treemelt import InputError
from treemelt.core.grid import parse_grid


def test_a_range_includes_its_stop_and_matches_a_list():
    assert (
        parse_grid("0:0.5:0.1")
        == parse_grid("0.5, 0.3,0,0.1,0.2,0.4,0.3")
        == (0, 0.1, 0.2, 0.3, 0.4, 0.5)
    )
    assert parse_grid([0.1 + 0.2]) == parse_grid(0.3)


@given(st.integers(0, 300), st.integers(0, 200), st.integers(1, 100))
def test_ranges_agree_with_whole_number_arithmetic(start, steps, step):
    stop = start + steps * step
    expected = tuple(value / 100 for value in range(start, stop + 1, step))
    assert parse_grid(f"{start / 100}:{stop / 100}:{step / 100}") == expected


@given(st.text("0123456789.:,-e naif", max_size=12))
def test_any_text_is_a_grid_or_a_clear_error(text):
    try:
        grid = parse_grid(text)
    except InputError as error:
        assert "temperature" in str(error)
    else:
        assert grid and list(grid) == sorted(set(grid)) and grid[0] >= 0


@pytest.mark.parametrize(
    "grid", ["-1", "nan", "inf", "0:2:0", "2:0:0.1", "0:2", "", "0:1000000:0.000001", [], [None]]
)
def test_bad_grids_are_refused(grid):
    with pytest.raises(InputError):
        parse_grid(grid)
