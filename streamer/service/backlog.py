"""Queues what one device sends at once, and serves it in slices, so that the others do not wait."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from streamer.core.limits import GRID_HZ
from streamer.core.samples import Samples
from streamer.service.device import Device

SLICE_WINDOWS = 160  # in one step, which takes about 10 ms
MAX_WINDOWS = 100_000  # over a day of one device

Action = Callable[[float], object]  # is told the time


@dataclass(slots=True)
class _Queue:
    items: deque[Samples | Action] = field(default_factory=deque)
    samples: int = 0
    newest: float = 0.0


class Backlogs:
    """For each device that is behind: its samples, and what is to be done after them."""

    def __init__(self, hop_s: float) -> None:
        samples_a_window = round(min(hop_s, 1.0) * GRID_HZ)
        self.slice = SLICE_WINDOWS * samples_a_window
        self.queues: dict[Device, _Queue] = {}
        self.samples = 0
        self._most = MAX_WINDOWS * samples_a_window

    @property
    def is_full(self) -> bool:
        return self.samples > self._most

    def longest(self) -> tuple[Device, float]:
        """The device with the most samples here, and the time of its newest."""
        device = max(self.queues, key=lambda one: self.queues[one].samples)
        return device, self.queues[device].newest

    def add_samples(self, device: Device, samples: Samples) -> None:
        queue = self.queues.setdefault(device, _Queue())
        queue.items.append(samples)
        queue.samples += len(samples.t)
        queue.newest = samples.t.item(-1)
        self.samples += len(samples.t)

    def samples_of(self, device: Device) -> list[Samples]:
        return [item for item in self.queues[device].items if isinstance(item, Samples)]

    def add_action(self, device: Device, action: Action) -> None:
        self.queues[device].items.append(action)

    def next_turn(self) -> tuple[Device, list[Samples], Action | None]:
        """Some samples of the device whose turn it is, and what is to be done after just those."""
        device = next(iter(self.queues))
        queue = self.queues.pop(device)
        parts = []
        room = self.slice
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
        queue.samples -= self.slice - room
        self.samples -= self.slice - room
        if queue.items:
            self.queues[device] = queue
        return device, parts, action

    def forget(self, device: Device) -> None:
        if queue := self.queues.pop(device, None):
            self.samples -= queue.samples
