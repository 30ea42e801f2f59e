"""Which evidence each question may use, and which way it must count."""


def way(*, pro="", con=""):
    """Signs keep the fit to what makes sense, which helps it on pictures unlike these."""
    signs = {"constant": 0}
    for sign, names in ((1, pro), (-1, con)):
        signs |= {name.strip(): sign for name in names.split(",") if name}
    return signs


FORM = {
    "screen": {
        "screen": way(
            pro="strokes in the picture, rules in the picture, strokes in the example, "
            "pure example, example size",
            con="masked, large silhouette",
        )
    },
    "copy": {
        "close": way(
            pro="edge agreement, own edge agreement, isotropy",
            con="copy smallness, tiny copy, copy octaves, defocus, copy deficit, see-through, "
            "slant, usual difference",
        ),
        "leading": way(
            pro="own edge agreement, copy lead",
            con="copy smallness, copy octaves, slant",
        ),
    },
    "view": {
        "view": way(
            pro="votes, view lead, reverse lead, colour overlap, own colours",
            con="view octaves, view rotation, view smallness, tiny view, view deficit, "
            "own colours around, screen, two-tone example, graphic example, masked",
        )
    },
    "detail in a photograph": {
        "cover": way(con="share of the edges, depth, see-through, tint"),
        "natural": way(con="screen, two-tone example, tint"),
    },
    "detail": {
        "slight": way(
            pro="usual difference, edge agreement, resized",
            con="peak, plain peak, depth, copy smallness, share of the edges, lost stroke, "
            "see-through",
        ),
        "badge": way(pro="foreign colour, stray, contact", con="share of the edges, depth"),
        "pointer": way(pro="height, stray, most foreign colour, contact", con="area"),
    },
    "contrast": {"same": way(con="contrast change, fading, lightness change")},
    "colour": {"same": way(con="colour change, tint of a colour example")},
    "direction": {"upright": way(con="not upright, quarter turn, slanted")},
}

_VOTED = ["correlation", "octaves", "rotation", "smallness", "graphic example", "two-tone example"]
_VOTED += ["masked", "near votes", "rank", "lead"]
GATE_FORM = {"slant": _VOTED, "measure": [*_VOTED, "edges", "own edges"], "view": _VOTED}

SOURCE_WEIGHTS = {
    "screens": 10,
    "parts": 16,
    "objects": 3,
    "mirrored objects": 1,
    "pairs": 1.5,
    "upright pairs": 1.5,
    "rescaled pairs": 0.5,
    "pairs with box": 1.5,
    "videos": 0.5,
    "made screens": 1,
    "made twins": 0.3,
    "made parts": 1,
    "crops": 0.7,
    "slanted": 0.7,
    "planted": 0.5,
}
