"""Export, Save and Load, and the folder that they use."""

from collections.abc import Callable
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


class FileButtons:
    def __init__(
        self,
        chooser: TransformChooser,
        history: HistoryView,
        runner: RunControls,
        loaded: Callable[[], None],
    ) -> None:
        self._chooser, self._history, self._runner, self._loaded = chooser, history, runner, loaded
        self.folder = styled(
            widgets.Text("fftscope-runs", description="Folder", layout=FIELD_LAYOUT), "fs-folder"
        )
        self.buttons = {
            label: widgets.Button(description=label, tooltip=tooltip)
            for label, tooltip in (
                ("Export", "Write this transform as a C and a CuPy program, for a bug report"),
                ("Save", "Write every run and sweep of the history into the folder"),
                ("Load", "Bring the folder's runs and sweeps, or one file's, into the history"),
            )
        }
        self.outcome = styled(widgets.HTML(), "fs-file-outcome")
        self.rows = [styled(row(*self.buttons.values()), "fs-actions"), self.folder, self.outcome]
        self.buttons["Export"].on_click(lambda _: self._attempt(self._export))
        # A folder may be large or far away.
        for label, action in (("Save", self._save), ("Load", self._load)):
            self.buttons[label].on_click(lambda _, action=action: self._start(action))

    def _start(self, action: Callable[[Path], Box]) -> None:
        self._runner.start(lambda: self._attempt(action), queue=True)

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
        new = [each for each in dict.fromkeys(records) if each not in self._history.records]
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
