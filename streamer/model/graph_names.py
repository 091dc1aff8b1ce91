"""The names of the inputs and outputs of a model's graph."""

PROBABILITIES = "probabilities"
# Only a recurrent graph has these.
FEATURES = "features"
STATE = "state"
NEXT_STATE = "next_state"
WINDOW_PROBABILITIES = "window_probabilities"
