import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import regioncov as rc
from regioncov.media.annotations.box_set import own_test_split, random_holdout

# Each picture is 200 x 100.
BOXES = {"a": [[10, 20, 50, 60], [120, 30, 200, 100]], "b": [[0, 0, 30, 40]]}
LABELS = {"a": ["cat", "no"], "b": ["no"]}
YOLO = {"a": "0 0.15 0.4 0.2 0.4\n1 0.8 0.65 0.4 0.7\n", "b": "1 0.075 0.2 0.15 0.4"}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(files):
    """None stands for a picture."""
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("L", (200, 100)).save(name)
        else:
            Path(name).write_text(content, "utf-8")


def read(path):
    with warnings.catch_warnings(action="ignore"):
        return rc.read_boxes(path)


def voc(name, boxes=None, size=(200, 100), extra=""):
    objects = "".join(
        f"<object><name>{label}</name>{extra}<bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
        for (x0, y0, x1, y1), label in zip(boxes or BOXES[name], LABELS[name] * 9, strict=False)
    )
    return (
        f"<annotation><filename>{name}.jpg</filename><size><width>{size[0]}</width>"
        f"<height>{size[1]}</height></size>{objects}</annotation>"
    )


def coco(*names, **changes):
    annotations = [
        {"image_id": ord(name), "category_id": len(label), "bbox": [x0, y0, x1 - x0, y1 - y0]}
        for name in names
        for (x0, y0, x1, y1), label in zip(BOXES[name], LABELS[name], strict=True)
    ]
    annotations[0] |= changes
    images = [{"id": ord(n), "file_name": f"{n}.jpg", "width": 200, "height": 100} for n in names]
    categories = [{"id": 3, "name": "cat"}, {"id": 2, "name": "no"}]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})


SPLIT_SETS = {
    "VOC devkit": {
        "VOC2007/Annotations/a.xml": voc("a"),
        "VOC2007/Annotations/b.xml": voc("b"),
        "VOC2007/JPEGImages/a.jpg": None,
        "VOC2007/JPEGImages/b.jpg": None,
        "VOC2007/SegmentationClass/a.png": None,
        "VOC2007/ImageSets/Main/trainval.txt": "a\nb\n",
        "VOC2007/ImageSets/Main/val.txt": "b\n",
        "VOC2007/ImageSets/Layout/train.txt": "b\n",
    },
    "VOC beside renamed pictures": {
        "train/1.xml": voc("a"),
        "train/1.JPG": None,
        "valid/1.xml": voc("b"),
        "valid/1.JPG": None,
    },
    "Ultralytics": {
        "data.yaml": "path: /elsewhere/set\ntrain: images/train\nval: images/val\ntest:\n"
        "names:\n  0: cat\n  1: no\ndownload: exit 1",
        "images/train/a.jpg": None,
        "images/val/b.jpg": None,
        "labels/train/a.txt": YOLO["a"],
        "labels/val/b.txt": YOLO["b"],
    },
    "Roboflow YOLO": {
        "data.yaml": "train: ../train/images\nval: ../valid/images\nnames: ['cat', 'no']",
        "train/images/a.rf.1.jpg": None,
        "valid/images/b.rf.2.jpg": None,
        "train/labels/a.rf.1.txt": YOLO["a"],
        "valid/labels/b.rf.2.txt": "1 0 0 0.15 0.1 0.1 0.4",
    },
    "Darknet": {
        "obj.names": "cat\r\nno\r\n",
        "train.txt": "data/obj/a.jpg",
        "valid.txt": "C:\\data\\obj\\b.jpg",
        "obj/a.jpg": None,
        "obj/b.jpg": None,
        "obj/a.txt": YOLO["a"],
        "obj/b.txt": YOLO["b"] + " 0.93",
    },
    "COCO": {
        "annotations/instances_train2017.json": coco("a"),
        "annotations/instances_val2017.json": coco("b"),
        "annotations/captions_val2017.json": '{"images": [], "annotations": []}',
        "train2017/a.jpg": None,
        "train2017/b.jpg": None,
        "val2017/b.jpg": None,
    },
    "Roboflow COCO": {
        "train/_annotations.coco.json": coco("a"),
        "valid/_annotations.coco.json": coco("b"),
        "train/a.jpg": None,
        "valid/b.jpg": None,
    },
    "a table": {
        "boxes.csv": "image,x0,y0,x1,y1,class,split\na.jpg,10,20,50,60,cat,Train\n"
        "a.jpg,120,30,200,100,no,\nb.jpg,0,0,30,40,no,validation",
        "a.jpg": None,
        "b.jpg": None,
    },
}


def assert_usual(data):
    assert [boxes.tolist() for boxes in data.boxes] == list(BOXES.values())
    assert [labels.tolist() for labels in data.labels] == list(LABELS.values())


@pytest.mark.parametrize("layout", SPLIT_SETS)
def test_every_layout_gives_the_same_boxes_and_splits(layout):
    make({f"set/{name}": content for name, content in SPLIT_SETS[layout].items()})
    data = read("set")
    assert_usual(data)
    assert (data.splits, data.notes, own_test_split(data)) == (["train", "val"], [], "val")
    assert "train" not in str(data.split("val").images[0])


@pytest.mark.parametrize(
    ("layout", "part"),
    [
        ("COCO", "annotations/instances_val2017.json"),
        ("Ultralytics", "images/val"),
        ("Roboflow YOLO", "valid"),
        ("VOC devkit", "VOC2007/Annotations/b.xml"),
    ],
)
def test_one_part_of_a_set_can_be_named(layout, part):
    make(SPLIT_SETS[layout])
    data = read(part)
    assert ([b.tolist() for b in data.boxes], data.classes) == ([BOXES["b"]], ["no"])
    assert own_test_split(data) is None


def table(header, row):
    lines = [
        ",".join(map(str, [f"{name}.jpg", label, *row(*box)]))
        for name in BOXES
        for box, label in zip(BOXES[name], LABELS[name], strict=True)
    ]
    make({"a.jpg": None, "b.jpg": None, "t.csv": "\n".join([header, *lines])})
    return "t.csv"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("image_path,label,x1,y1,x2,y2", lambda *box: box),
        ("image,Class,x,y,width,height", lambda a, b, c, d: (a, b, c - a, d - b)),
        ("image,class,x,y,w,h,width,height", lambda a, b, c, d: (a, b, c - a, d - b, 200, 100)),
        ("file,category,cx,cy,w,h", lambda a, b, c, d: ((a + c) / 2, (b + d) / 2, c - a, d - b)),
        ("image,class,x0,y0,x1,y1,width,height", lambda a, b, c, d: (a, b, c, d, c - a, d - b)),
        ("image,class,x0,y0,x1,y1", lambda a, b, c, d: (a / 200, b / 100, c / 200, d / 100)),
        (
            "filename,class,width,height,xmin,ymin,xmax,ymax",
            lambda *box: (400, 200, *(2 * value for value in box)),
        ),
        (
            "image,class,x,y,w,h",
            lambda a, b, c, d: ((a + c) / 400, (b + d) / 200, (c - a) / 200, (d - b) / 100),
        ),
        ("image,name,class,xmin,ymin,xmax,ymax", lambda *box: (int(box[0] != 10), *box)),
    ],
)
def test_every_form_of_table_gives_the_same_boxes(header, row):
    assert_usual(read(table(header, row)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,x,y,w,h\na.jpg,0.4,0.4,0.2,0.2", "corner or its centre"),
        ("image,x,y,w,h\na.jpg,180,50,40,40", "corner or its centre"),
        ("image;x;y;w;h\na.jpg;1.100;20;40;40", "line 2: x is 1.100.*decimals or thousands"),
        ("image,x0,y0,x1,y1\na.jpg,100,50,20,20", "line 2: .*not x, y, w, h"),
        ("image,x0,y0,x1,y1\na.jpg,300,150,380,190", "outside its image"),
        ("image,x1,y1,x2,y2,x3,y3,x4,y4\na.jpg,1,1,9,5,9,9,1,9", "no column x0"),
        ("image,x0,y0,x1,y1,class\na.jpg,1,1,9,9,cat\na.jpg,1,1,8,8,", "line 3: .*no class"),
        (
            "image,x0,y0,x1,y1,class,label\na.jpg,1,1,9,9,cat,old\na.jpg,1,1,8,8,cat,young",
            "class and label could each be",
        ),
    ],
)
def test_an_ambiguous_table_is_refused(text, cause):
    make({"a.jpg": None, "t.csv": text})
    with pytest.raises(ValueError, match=cause):
        read("t.csv")


def test_a_spreadsheets_spaces_and_thousands_change_nothing():
    rows = [
        'a.jpg,100,200,500,600,"2,000",1.000,red cell',
        "a.jpg,0,0,300,400,2000,1000,red\xa0cell",
    ]
    make({"a.jpg": None, "t.csv": "\n".join(["image,x0,y0,x1,y1,width,height,class", *rows])})
    data = read("t.csv")
    assert (data.boxes[0].tolist(), data.classes) == ([BOXES["a"][0], *BOXES["b"]], ["red cell"])


def test_a_blank_size_leaves_the_others_in_force():
    text = "image,x0,y0,x1,y1,width,height\na.jpg,5,10,25,30,,\na.jpg,60,15,100,50,100,50"
    make({"a.jpg": None, "t.csv": text})
    assert read("t.csv").boxes[0].tolist() == BOXES["a"]


@pytest.mark.parametrize(
    ("row", "box"),
    [("10.000;20.000;40.000;40.000", [10, 20, 50, 60]), ("0,125;0;0,875;1,000", [25, 0, 200, 100])],
)
def test_three_decimals_are_not_taken_for_thousands(row, box):
    make({"a.jpg": None, "t.csv": f"image;left;top;w;h\na.jpg;{row}"})
    assert read("t.csv").boxes[0].tolist() == [box]


def test_a_column_that_may_hold_classes_is_pointed_out():
    with pytest.warns(UserWarning, match="no column named class.*species"):
        assert rc.read_boxes(table("image,species,x0,y0,x1,y1", lambda *b: b)).classes == [""]


def test_degenerate_boxes_and_lost_pictures_are_reported_and_left_out():
    boxes = [*BOXES["a"], [70, 70, 71, 71]]
    make({"a.xml": voc("a", boxes), "b.xml": voc("b"), "a.jpg": None})
    with pytest.warns(UserWarning, match="left out") as caught:
        data = rc.read_boxes(".")
    assert [str(warning.message) for warning in caught] == data.notes
    assert "no image b.jpg" in data.notes[0]
    assert "a.xml: the box 70, 70, 71, 71 is empty" in data.notes[1]
    assert (data.boxes[0].tolist(), data.unreadable) == (BOXES["a"], 1)


@pytest.mark.parametrize(
    ("size", "factor", "noted"), [((400, 200), 2, 1), ((100, 50), 1, 1), ((0, 0), 1, 0)]
)
def test_a_stated_size_is_settled_where_the_boxes_allow(size, factor, noted):
    files = {f"{n}.xml": voc(n, (factor * np.array(BOXES[n])).tolist(), size) for n in BOXES}
    make(files | {"a.jpg": None, "b.jpg": None})
    assert_usual(data := read("."))
    assert len(data.notes) == noted


def test_crowds_and_difficult_objects_are_kept_apart():
    make({"1/a.jpg": None, "1/x.json": coco("a", iscrowd=1)})
    make({"2/b.jpg": None, "2/b.xml": voc("b", extra="<difficult>1</difficult>")})
    assert (read("1").optional[0].tolist(), read("1").classes) == (BOXES["a"][:1], ["no"])
    assert (read("2").optional_labels[0].tolist(), read("2").classes) == (["no"], [])


def test_a_yolo_picture_with_no_label_file_is_background():
    make({"images/a.jpg": None, "images/b.jpg": None, "labels/a.txt": YOLO["a"]})
    make({"labels/c.txt": YOLO["b"], "drawn/a.jpg": None})
    data = read(".")
    assert (list(map(len, data.boxes)), data.classes) == ([2, 0], ["0", "1"])
    assert all(name in " ".join(data.notes) for name in ("b.jpg", "c.txt", "drawn", "numbers"))


ENTITY = '<!DOCTYPE annotation [<!ENTITY e SYSTEM "notes.txt">]>' + voc("a").replace("cat", "&e;")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.xml": ENTITY, "notes.txt": "cat"}, "a.xml declares XML entities"),
        ({"a.xml": voc("a")[:-30]}, "a.xml is not valid XML"),
        ({"a.xml": voc("a").replace(">11<", ">left<")}, "a.xml: xmin is 'left'"),
        ({"a.xml": voc("a", size=(416, 416))}, "416 x 416, but it is 200 x 100.*stretched"),
        ({"b.xml": voc("b", size=(100, 200)), "b.jpg": None}, "may have been turned"),
        ({"b.xml": voc("b")}, "there is no image b.jpg"),
        ({"b.xml": voc("b"), "1/b.jpg": None, "2/b.jpg": None}, "could be 1.b.jpg or 2.b.jpg"),
        ({"a.txt": "0 30 40 40 40"}, "a.txt, line 1: .*look like pixels"),
        ({"a.txt": YOLO["a"], "classes.txt": "cat"}, "line 2: 1 is not the number of a class"),
        ({"a.txt": YOLO["a"] + "0 0.5"}, "line 3: a line must be"),
        ({"data.yaml": "names: [cat"}, "not valid YAML"),
        ({"x.json": coco("a")[:-9]}, "x.json is not valid JSON"),
        ({"x.json": coco("a", bbox=[1, 2, None])}, "bbox of annotation 0"),
        ({"x.json": coco("a", category_id=9)}, "category_id 9, which is not listed"),
        ({"a.txt": "A cat on a mat", "a.json": "{}", "a.xml": "<exif/>"}, "holds no boxes"),
    ],
)
def test_a_faulty_set_is_refused_with_its_cause(files, cause):
    make({"a.jpg": None} | files)
    with pytest.raises(ValueError, match=cause):
        read(".")


def test_a_fifth_of_each_class_is_held_out():
    names = ["rare"] * 4 + ["few"] * 5 + ["many"] * 21
    rows = [f"{k}.png,1,1,9,9,{name}" for k, name in enumerate(names)]
    make({f"{k}.png": None for k in range(30)})
    make({"t.csv": "\n".join(["image,x0,y0,x1,y1,class", *rows])})
    held = random_holdout(read("t.csv"), 0)
    assert np.array(names)[held].tolist() == ["few", *["many"] * 4]
