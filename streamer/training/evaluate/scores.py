"""What an evaluation finds. The fields are those of its JSON, and of a model file."""

from typing import Any

import msgspec

from streamer.training.measures import ModeScores


class TripScores(msgspec.Struct):
    """The scores on one kind of trip, second by second."""

    modes: ModeScores
    vehicle_f1: float | None
    family_f1: float
    extra_switches: float  # an hour
    delay: float | None
    rest_as_ride: float | None
    car_as_bus: float | None


class Scores(msgspec.Struct, omit_defaults=True):
    """One model's scores on one split. What was not measured is None."""

    windows: ModeScores  # unsmoothed, on recordings of one mode
    trips: TripScores | None = None
    legs: TripScores | None = None
    rough: TripScores | None = None
    rough_legs: TripScores | None = None
    slow: TripScores | None = None
    # On the five-leg trips.
    macro_f1_interval: tuple[float, float] | None = None
    accuracy_by_group: dict[str, float] | None = None
    calibration: float | None = None
    family_calibration: float | None = None
    overconfidence: list[float | None] | None = None  # in each band of confidence
    # On all of a fold's rest, joined.
    rest_as_ride: float | None = None
    rest_in_a_hand_as_ride: float | None = None
    ride_legs_in_ten_hours: float | None = None
    stops_kept: float | None = None
    parked_still: float | None = None

    @property
    def best_measure(self) -> ModeScores:
        """On trips, unless the recordings were too short to make any."""
        return self.trips.modes if self.trips else self.windows

    def for_model_file(self) -> dict[str, Any]:
        """Without the names of participants, since a model may be passed on."""
        return msgspec.to_builtins(msgspec.structs.replace(self, accuracy_by_group=None))


class ModelScores(msgspec.Struct):
    """One model's name, and its scores on each split."""

    features: str
    classifier: str
    scores: list[Scores]
