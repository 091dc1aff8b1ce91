"""Features that do not depend on how the phone is turned."""
