"""Label files as Audacity, editors and spreadsheets save them."""

from pathlib import Path

import pytest

from bsscli import BssError
from bsscli.inputs.labels import read_labels


def spans(text):
    Path("labels.txt").write_text(text)
    return [(region.start, region.stop) for region in read_labels("labels.txt", 100, 1)]


def test_points_and_a_start_before_zero():
    assert spans("1.5\tclick\n-0.1\t0.05\tclick\n2,5\tpop\n3\n") == [
        (150, 150), (0, 5), (250, 250), (300, 300)
    ]  # fmt: skip


def test_quoted_cells():
    assert spans('"1.5"\t"2"\t"a"\n"2,5","3"') == [(150, 200), (250, 300)]


def test_comments():
    assert spans("# start\tend\n#1\t2\n###### notes\n3\t4") == [(300, 400)]


@pytest.mark.parametrize(
    "row",
    [
        *("#N/A\t0.52\tclick", "#REF!,2", "#DIV/0!;2", "####\t2", "1\t#N/A\tclick", "1\t#N/A"),
        *("\t0.52\tclick", "1\t\tclick", "1\t2.o", "1\tx\tclick", "-2\t-1", "1,5"),
    ],
)
def test_a_broken_row_is_refused_by_its_line(row):
    with pytest.raises(BssError, match="line 2"):
        spans(f"0\t1\n{row}\n")
