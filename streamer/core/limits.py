"""The fixed quantities and limits of the product."""

GRID_HZ = 100
MIN_RATE_HZ = 12
MAX_RATE_HZ = 1000
MAX_GAP_S = 1.0
TRACK_GAP_S = 120.0
LABEL_GAP_S = 900.0  # without samples, which ends an open label
SHORTEST_LEG_S = 10.0  # a shorter leg joins the next
LONGEST_HOLD_S = 200.0  # of a ride, through rest
# Device time in this range (2001 to 2100) is taken for seconds since 1970.
EARLIEST_UTC = 1e9
LATEST_UTC = 4.1e9
HOLE_S = 0.25  # a longer step between samples counts against a leg's coverage
MIN_GRAVITY = 4.5  # m/s²
MAX_GRAVITY = 45.0  # a phone that is swung round feels up to 30
MAX_ACCELERATION = 1e6  # m/s²; far past any sensor, and small enough that no feature overflows
MAX_MESSAGE_BYTES = 4 * 2**20
MAX_LABELS = 2000  # of one device, ahead of its samples
MAX_DEVICES = 50_000
MIN_WINDOW_S = 1.0
MAX_WINDOW_S = 60.0
MIN_HOP_S = 0.1
STAY_MINUTES = 15.0  # at rest, which ends a trip
NO_SAMPLES = "no samples"  # the usual reason for a hole
