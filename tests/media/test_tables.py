import pytest
from PIL import Image

from regioncov.media.csv_writer import write_table
from regioncov.media.tables import read_boxes

CLEAN = "image,x0,y0,x1,y1\nsub/café.png,1.5,2,1030,40\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "sub").mkdir()
    Image.new("L", (2000, 50)).save(tmp_path / "sub/café.png")

    def from_text(text, encoding="utf-8"):
        (tmp_path / "boxes.csv").write_bytes(text.encode(encoding))
        return read_boxes(tmp_path / "boxes.csv")

    return from_text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("é", "e\u0301"), "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("\ufeff" + CLEAN, "utf-16-be"),
        (CLEAN, "utf-32"),
        (
            "My boxes;;\n\n Image ; X0;Y 0;X1 (px);y_1;\n;;;;\nsub\\café.png;1,5;2;1.030;40;\n\n",
            "utf-8",
        ),
        (
            'ymax,xmax,ymin,xmin,note,filename\n40,"1,030.0",2,1.5,"a,\nb", "sub/café.png"\n',
            "utf-8",
        ),
    ],
)
def test_as_people_save_it(read, text, encoding):
    (row,) = read(text, encoding)
    assert (row.pictures[0].name, row.boxes) == ("café.png", ((1.5, 2, 1030, 40),))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lost.png,1,2,30,40", "lost.png: No such file"),
        ("boxes.csv,1,2,30,40", "not an image"),
        ("sub/café.png,30,2,10,40", "not x, y, w, h"),
        ("sub/café.png,1,200,30,240", "outside its image, which is 2000 x 50"),
        ("sub/café.png,1,2,thirty,40", "x1 is 'thirty', not a number"),
        ("sub/café.png,1,2,nan,40", "not a number"),
        ("sub/café.png,1,2,30", "y1 is empty"),
        ("sub/café.png,1,5,2,30,40", "6 cells but the header has 5"),
    ],
)
def test_a_fault_is_reported_with_its_line(read, line, cause):
    with pytest.raises(ValueError, match=f"line 5: .*{cause}"):
        read(f"Title\n{CLEAN}\n{line}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column image"),
        ("image,x,y,w\n", "no column x0, y0, x1, y1"),
        ("image,x0,y0,x1,y1\n", "no rows"),
        ("image,x0,y0,x1,y1,X0\n", "more than one column is named x0"),
        ("image;x0;y0;x1;y1\nsub/café.png;1;2;1,030;40", "line 2: .*decimals or thousands"),
    ],
)
def test_what_cannot_be_understood_is_an_error(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_written_text_is_never_a_formula(tmp_path):
    write_table([{"name": "=1+1", "value": -0.5, "none": None}], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["name,value,none", "'=1+1,-0.5,"]


def test_a_short_utf_8_table_is_not_taken_for_another_encoding(tmp_path):
    Image.new("L", (99, 99)).save(tmp_path / "é猫.png")
    (tmp_path / "a.csv").write_text("image,x0,y0,x1,y1\né猫.png,5.0,4.0,33.0,77.0\n", "utf-8")
    assert read_boxes(tmp_path / "a.csv")[0].pictures[0].name == "é猫.png"


def test_an_encoding_that_is_none_of_the_usual_is_guessed(tmp_path):
    name = "猫の写真、公園で撮影したもの.png"
    Image.new("L", (99, 99)).save(tmp_path / name)
    (tmp_path / "a.csv").write_text(f"image,x0,y0,x1,y1\n{name},5,4,33,77\n", "cp932")
    assert read_boxes(tmp_path / "a.csv")[0].pictures[0].name == name
