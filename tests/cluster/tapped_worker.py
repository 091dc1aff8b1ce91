"""The `streamer` command, which also notes each frame that reaches the service. The notes outlast a kill."""

import os
import struct

from streamer.cli import main
from streamer.service.service import Service

if __name__ == "__main__":
    notes, offer = (
        os.open(os.environ["ARRIVALS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT),
        Service.offer,
    )

    def noted(self, name, payload, now):
        os.write(notes, f"{name} {round(struct.unpack_from('<d', payload, 4)[0])}\n".encode())
        return offer(self, name, payload, now)

    Service.offer = noted
    main()
