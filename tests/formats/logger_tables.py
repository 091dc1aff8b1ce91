"""Simulated samples in the shapes that loggers give their tables."""

from datetime import UTC, datetime

import numpy as np

from streamer.replay.simulation import simulate

WALK = simulate([("walk", 8)], rate=50)
STILL = simulate([("still", 8)], rate=50)
START = 1_710_407_720  # 2024-03-14 09:15:20 UTC


def iso(t):
    return f"{datetime.fromtimestamp(START + t, UTC):%Y-%m-%dT%H:%M:%S.%f}"


def axes(sample, separator=","):
    return separator.join(f"{value:.5f}" for value in sample)


def table(header, line, scale=1, recording=WALK):
    """`line` makes a row of a time and the text of three axes."""
    samples = zip(recording.t.tolist(), recording.xyz * scale, strict=True)
    return "\n".join([header, *(line(t, axes(xyz)) for t, xyz in samples)]).lstrip() + "\n"


def mixed(header, walking, other, other_xyz=None):
    """Two streams that take turns, which the second column names."""
    if other_xyz is None:
        other_xyz = np.random.default_rng(0).normal([30, -5, -40], 0.1, WALK.xyz.shape)
    lines = [header]
    for t, one, two in zip(START + WALK.t, WALK.xyz, other_xyz, strict=True):
        lines += [f"{t:.3f},{other},{axes(two)}", f"{t:.3f},{walking},{axes(one)}"]
    return "\n".join(lines).lstrip() + "\n"


# Each reads as WALK with no option, and starts at 09:15:20.
DATED = {
    "sensor column": mixed("time,sensor,x,y,z", "ACC", "MAG"),
    "type column": mixed("time,type,x,y,z", "TYPE_ACCELEROMETER", "TYPE_LINEAR_ACCELERATION"),
    "oddly named column": mixed("time,Quelle,x,y,z", "accel", "light"),
    "total beside plain": mixed("time,sensor,x,y,z", "TotalAcceleration", "Accelerometer"),
    "text beside uptime": table(
        "Phone timestamp,sensor timestamp [ns],X,Y,Z",
        lambda t, xyz: f"{iso(t)},{7e17 + t * 1e9:.0f},{xyz}",
    ),
    "epoch beside uptime": table(
        "timestamp,unix_time,AcX,AcY,AcZ",
        lambda t, xyz: f"{900 + t * 1000:.0f},{int(START + t)},{xyz}",
    ),
    "words": table(
        "Acceleration_Timestamp,AccelXAxis,AccelYAxis,AccelZAxis", lambda t, xyz: f"{iso(t)},{xyz}"
    ),
    "linear with gravity": table(
        "%time," + ",".join(f"field.linear_acceleration.{axis}" for axis in "xyz"),
        lambda t, xyz: f"{(START + t) * 1e9:.0f},{xyz}",
    ),
    "units tell the axes apart": table(
        "t,X (deg/s),Y (deg/s),Z (deg/s),X (m/s2),Y (m/s2),Z (m/s2)",
        lambda t, xyz: f"{START + t},1,2,3,{xyz}",
    ),
    "whole seconds": table("time,x,y,z", lambda t, xyz: f"{iso(t)[:19]},{xyz}"),
    "a stamp a pack": table(
        "time,x,y,z,mode", lambda t, xyz: f"{START * 1000 + round(t * 50) // 5 * 100},{xyz},walk"
    ),
    "commented header": table(
        ";Title, logger\n;Headers, time,Ax,Ay,Az", lambda t, xyz: f"{START + t},{xyz};"
    ),
    "serial monitor": table("09:15:19.900 -> ax,ay,az", lambda t, xyz: f"{iso(t)[11:23]} -> {xyz}"),
}
SHAPES = {
    **DATED,
    "devices": mixed("time,device_id,x,y,z", "left", "right", STILL.xyz),
    "no header": mixed("", "android.sensor.accelerometer", "android.sensor.gyroscope"),
}
