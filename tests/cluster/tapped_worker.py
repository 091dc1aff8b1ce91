"""The `streamer` command, which also notes each frame that reaches the service."""

import os
import struct

from streamer.cli import main
from streamer.service.service import Service

if __name__ == "__main__":
    # Unbuffered, so that the notes outlast a kill.
    notes = os.open(os.environ["ARRIVALS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    offer = Service.offer

    def noted(self, name, payload, now):
        _, t0 = struct.unpack_from("<4sd", payload)
        os.write(notes, f"{name} {round(t0)}\n".encode())
        return offer(self, name, payload, now)

    Service.offer = noted
    main()
