import json

import numpy as np

import regioncov as rc


def test_json_holds_the_python_result(run):
    done = run("describe", "scene.png", "--box", "0,0,9,9", "--box", "5,6,50,60", "--json")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert records[1]["features"] == rc.feature_names()
    expected = rc.describe("scene.png", [record["xyxy"] for record in records])
    np.testing.assert_array_equal([record["covariance"] for record in records], expected)


def test_the_table_goes_on_past_a_picture_that_fails(run):
    done = run("describe", "example.png", "scene.png", "--box", "99,99,101,101", "--features", "xy")
    assert done.exit_code == 2
    assert "example.png: box[0] (99, 99, 101, 101) goes outside" in done.stderr
    assert done.stdout.split()[3:] == ["x", "y", "x", "0.3333", "0", "y", "0", "0.3333"]
