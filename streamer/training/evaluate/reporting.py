"""How the scores of an evaluation are given out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from streamer.output.figures import check_plot_path
from streamer.training.data.trips import TripKind
from streamer.training.evaluate.confusion_plot import plot_confusions
from streamer.training.evaluate.printing import print_tables
from streamer.training.evaluate.score_tables import score_tables
from streamer.training.evaluate.scores import ModelScores


@dataclass(frozen=True)
class Reporting:
    """Which scores are wanted, and in what form."""

    thorough: bool
    plot: Path | None
    as_json: bool

    def __post_init__(self) -> None:
        if self.plot:
            check_plot_path(self.plot)

    @property
    def kinds(self) -> list[TripKind]:
        return list(TripKind) if self.thorough else [TripKind.FIVE_LEGS]

    def report(self, results: Sequence[ModelScores], modes: Sequence[str], level: str) -> None:
        if self.as_json:
            document = {"modes": modes, "split": level, "results": results}
            print(msgspec.json.encode(document).decode())
        else:
            print_tables(score_tables(results, modes, self.thorough))
        if self.plot:
            plot_confusions(self.plot, results, modes)
