"""Reads an explorer's plots as a pointer would."""

PLOTS = ("curves", "sawtooth", "map", "speed")


def plot_of(explorer, name, settled=True):
    if name == "speed":
        explorer._tabs.view.value = "Speed"
    else:
        explorer._tabs.view.value, explorer._tabs.limits.value = "Limits", name
    if settled:
        explorer._slow.wait()
    return explorer._tabs.plot


def spots_of(plot):
    """Each spot's place and reading, the topmost first."""
    return [
        (place.tolist(), spots.read(index))
        for spots in plot.shown.spots
        for index, place in enumerate(spots.places)
    ]


def readings(plot):
    return [reading.text for _, reading in spots_of(plot)]
