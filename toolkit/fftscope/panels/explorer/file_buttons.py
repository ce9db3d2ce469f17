"""Export, Save and Load, and the folder that they use."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import ipywidgets as widgets

from fftscope.core.errors import FftscopeError
from fftscope.core.text import counted
from fftscope.panels.chooser import TransformChooser
from fftscope.panels.explorer import files
from fftscope.panels.explorer.history import HistoryView
from fftscope.panels.runner import RunControls
from fftscope.panels.widgets import FIELD_LAYOUT, row, styled
from fftscope.views.blocks import Box, Notes
from fftscope.views.html import fragment

_MOST_PROBLEMS = 3
_TOOLTIPS = {
    "Export": "Write this transform as a C and a CuPy program, for a bug report",
    "Save": "Write every run and sweep of the history into the folder",
    "Load": "Bring the folder's runs and sweeps, or one file's, into the history",
}


class FileButtons:
    def __init__(
        self, chooser: TransformChooser, history: HistoryView, loaded: Callable[[], None]
    ) -> None:
        self._chooser, self._history, self._loaded = chooser, history, loaded
        self.folder = styled(
            widgets.Text("fftscope-runs", description="Folder", layout=FIELD_LAYOUT), "fs-folder"
        )
        actions = {"Export": self._export, "Save": self._save, "Load": self._load}
        # A folder may be large or far away, and Save must not wait for a sweep.
        self.runner = RunControls(
            {label: partial(self._start, action) for label, action in actions.items()}, leads=False
        )
        for label, button in self.runner.buttons.items():
            button.tooltip = _TOOLTIPS[label]
        self.outcome = styled(widgets.HTML(), "fs-file-outcome")
        buttons = styled(row(*self.runner.buttons.values()), "fs-actions")
        self.rows = [buttons, self.folder, self.outcome, self.runner.problem]

    def _start(self, action: Callable[[Path], Box]) -> None:
        self.runner.start(lambda: self._attempt(action))

    def _attempt(self, action: Callable[[Path], Box]) -> None:
        try:
            said = action(files.typed_path(self.folder.value))
        except FftscopeError as error:
            said = Box(str(error), tone="bad")
        self.outcome.value = fragment(said._replace(role="message"))

    def _export(self, folder: Path) -> Box:
        transform, budget = self._chooser.controls.transform, self._chooser.budget.value
        names = " and ".join(path.name for path in files.export_programs(folder, transform, budget))
        return Box(f"Wrote {names} in {folder}.", tone="good")

    def _save(self, folder: Path) -> Box:
        if not (records := self._history.records):
            return Box("There is nothing to save yet: press Run or Measure.", tone="quiet")
        files.save_records(folder, records)
        return Box(f"Saved {counted(len(records), 'record')} in {folder}.", tone="good")

    def _load(self, path: Path) -> Box:
        records, problems = files.load_records(path)
        new = [each for each in records if each not in self._history.records]
        self._history.add(new)
        if records:
            self._loaded()
        text = f"Loaded {counted(len(new), 'record')} from {path}."
        if len(new) < len(records):
            text += f" The history already had {len(records) - len(new):,}."
        if problems:
            text += f" Passed over {counted(len(problems), 'file')}."
        tone = "good" if records and not problems else "close"
        return Box(text, [Notes(problems[:_MOST_PROBLEMS])], tone)  # type: ignore[arg-type]
