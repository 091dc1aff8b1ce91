"""What an evaluation finds. The fields are those of its JSON, and of a model file."""

import msgspec

from streamer.training.measures import ModeScores


class TripScores(msgspec.Struct):
    """The scores on one kind of trip, second by second."""

    modes: ModeScores
    vehicle_f1: float | None
    family_f1: float
    extra_switches: float  # an hour
    delay: float | None
    rest_as_vehicle: float | None


class Scores(msgspec.Struct, omit_defaults=True):
    """One model's scores on one split. What was not measured is None."""

    windows: ModeScores  # unsmoothed, on recordings of one mode
    trips: TripScores | None = None
    legs: TripScores | None = None
    rough: TripScores | None = None
    rough_legs: TripScores | None = None
    calibration: float | None = None
    family_calibration: float | None = None
    rest_from_the_start_as_vehicle: float | None = None
    rest_in_a_hand_as_vehicle: float | None = None
    stops_kept: float | None = None
    parked_still: float | None = None
    lost_at_half_rate: float | None = None


class ModelScores(msgspec.Struct):
    """One model's name, and its scores on each split."""

    features: str
    classifier: str
    scores: list[Scores]
