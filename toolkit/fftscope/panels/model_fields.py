"""The controls that choose a card and a version of CUDA."""

from collections.abc import Callable

import ipywidgets as widgets

from fftscope.core.amounts import format_bytes
from fftscope.core.provenance import DeviceInfo
from fftscope.core.releases import RELEASES, Version, name_cufft
from fftscope.model.choose import ModelOptions, choose_model
from fftscope.model.generations import DEFAULT_GENERATION
from fftscope.model.known_cards import known_cards
from fftscope.model.model import Model
from fftscope.model.profile import as_profile
from fftscope.model.target import Target
from fftscope.panels.widgets import FIELD_LAYOUT, row, show, styled

_NOT_SAID = "Not given"


class ModelFields:
    """A profile has its own card and version, so with one they are hidden."""

    def __init__(self, asked: ModelOptions, changed: Callable[[], None]) -> None:
        if asked.profile is not None:
            asked = asked._replace(profile=as_profile(asked.profile))
        self._profile, self._opening = asked.profile, choose_model(*asked)
        cards = [(f"{c.name}, {format_bytes(c.usable_bytes)} free", c.name) for c in known_cards()]
        chosen = self._opening.target.card
        self.card = widgets.Dropdown(
            description="Card",
            options=[(_NOT_SAID, ""), *cards],
            value=chosen.name if chosen else "",
            layout=FIELD_LAYOUT,
        )
        # Each label's `cuda` and `cufft`. Of two updates of one release, the later stays.
        offered = {release.cuda.series: release for release in RELEASES}.values()
        self._versions = {_NOT_SAID: ModelOptions()} | {
            name_cufft(release.cufft): ModelOptions(cuda=str(release.cuda)) for release in offered
        }
        version, given = _NOT_SAID, ModelOptions(cuda=asked.cuda, cufft=asked.cufft)
        if cufft := self._opening.target.cufft:
            version = name_cufft(cufft)
            self._versions[version] = given
        self.version = widgets.Dropdown(
            description="CUDA", options=list(self._versions), value=version, layout=FIELD_LAYOUT
        )
        self.box = row(styled(self.card, "fs-card"), styled(self.version, "fs-cuda"))
        show(self.box, self._profile is None)
        for control in (self.card, self.version):
            control.observe(lambda _: changed(), "value")

    @property
    def options(self) -> ModelOptions:
        version = self._versions[self.version.value]
        return version._replace(profile=self._profile, card=self.card.value or None)

    @property
    def model(self) -> Model:
        """Raises `InputError` where that CUDA does not support that card."""
        return self._opening if self._profile else choose_model(*self.options)

    @property
    def is_set(self) -> bool:
        return bool(self.card.value) or self.version.value != _NOT_SAID

    def nearest_to(self, device: DeviceInfo | None) -> tuple[str, str]:
        """The card's and the version's values that stand in for `device` best."""
        if device is None or self._profile:
            return "", _NOT_SAID
        name = device.card_name
        alike = [c for c in known_cards() if c.compute_capability == device.compute_capability]
        card = next((each.name for each in alike if each.is_called(name)), "")
        loaded = Version.parse(device.cufft_version)
        version = name_cufft(Target(loaded).modelled_cufft)
        is_default = Target(loaded).generation is DEFAULT_GENERATION
        return card, version if version in self._versions and not is_default else _NOT_SAID

    def clear(self) -> None:
        self.card.value, self.version.value = "", _NOT_SAID
