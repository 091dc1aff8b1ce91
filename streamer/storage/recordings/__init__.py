"""The folder that `run --record` writes: its layout, its writer and its reader."""
