"""Queues what one device sends at once, and serves it in slices, so that the others do not wait."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from streamer.core.samples import Samples
from streamer.service.device import Device

SLICE = 16_000  # samples in one step; their predictions take about 10 ms
MAX_SAMPLES = 10_000_000  # a day of one device; past this, all must wait until there is room

Action = Callable[[float], object]  # is told the time


@dataclass(slots=True)
class _Queue:
    items: deque[Samples | Action] = field(default_factory=deque)
    samples: int = 0
    newest: float = 0.0


class Backlogs:
    """For each device that is behind: its samples, and what is to be done after them."""

    def __init__(self) -> None:
        self.queues: dict[Device, _Queue] = {}
        self.samples = 0

    @property
    def is_full(self) -> bool:
        return self.samples > MAX_SAMPLES

    @property
    def has_room(self) -> bool:
        """Whether it is far enough from full that this is no flood."""
        return self.samples < 0.9 * MAX_SAMPLES

    def add_samples(self, device: Device, samples: Samples) -> None:
        queue = self.queues.setdefault(device, _Queue())
        queue.items.append(samples)
        queue.samples += len(samples.t)
        queue.newest = samples.t.item(-1)
        self.samples += len(samples.t)

    def add_action(self, device: Device, action: Action) -> None:
        self.queues[device].items.append(action)

    def next_turn(self) -> tuple[Device, list[Samples], Action | None]:
        """Some samples of the device whose turn it is, and what is to be done after just those."""
        device = next(iter(self.queues))
        queue = self.queues.pop(device)
        parts = []
        room = SLICE
        action = None
        while queue.items and room and action is None:
            item = queue.items.popleft()
            if not isinstance(item, Samples):
                action = item
                continue
            if len(item.t) > room:
                queue.items.appendleft(Samples(item.t[room:], item.xyz[room:]))
                item = Samples(item.t[:room], item.xyz[:room])
            parts.append(item)
            room -= len(item.t)
        queue.samples -= SLICE - room
        self.samples -= SLICE - room
        if queue.items:
            self.queues[device] = queue
        return device, parts, action

    def forget(self, device: Device) -> None:
        if queue := self.queues.pop(device, None):
            self.samples -= queue.samples
