"""The linear program behind retiming, solved exactly: whole numbers whose differences are bounded."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class DifferenceProgram:
    """Minimises a sum of weighted differences between variables, from values that meet every constraint.

    Its dual is a flow along the constraints that have no slack. Where the flow finds no way on, all the
    variables that it reached rise by one, which lowers the sum.
    """

    values: list[int]
    _gaps: defaultdict[int, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    _supply: defaultdict[int, int] = field(default_factory=lambda: defaultdict(int))
    _inflow: defaultdict[int, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))

    def variable(self, value: int) -> int:
        self.values.append(value)
        return len(self.values) - 1

    def require(self, earlier: int, later: int, gap: int = 0) -> None:
        """Adds the constraint `later - earlier >= gap`."""
        self._gaps[earlier][later] = max(gap, self._gaps[earlier].get(later, gap))

    def charge(self, earlier: int, later: int, weight: int) -> None:
        """Adds `weight * (later - earlier)` to the sum."""
        self._supply[earlier] += weight
        self._supply[later] -= weight

    def solve(self) -> list[int]:
        for start in reversed(range(len(self.values))):
            while self._supply[start] > 0:
                self._send(start)
        return self.values

    def _send(self, start: int) -> None:
        values, inflow = self.values, self._inflow
        came: dict[int, tuple[int, bool]] = {start: (start, False)}  # from where, and whether against a flow
        reached = [start]
        for node in reached:
            if self._supply[node] < 0:
                return self._augment(start, node, came)
            for other, gap in self._gaps[node].items():
                if other not in came and values[other] - values[node] == gap:
                    came[other] = (node, False)
                    reached.append(other)
            for other, flow in inflow[node].items():
                if flow and other not in came:
                    came[other] = (node, True)
                    reached.append(other)
        for node in reached:
            values[node] += 1

    def _augment(self, start: int, end: int, came: dict[int, tuple[int, bool]]) -> None:
        path, node = [], end
        while node != start:
            path.append((node, *came[node]))
            node = came[node][0]
        undone = (self._inflow[before][node] for node, before, against in path if against)
        amount = min(self._supply[start], -self._supply[end], *undone)
        for node, before, against in path:
            if against:
                self._inflow[before][node] -= amount
            else:
                self._inflow[node][before] = self._inflow[node].get(before, 0) + amount
        self.charge(end, start, amount)
