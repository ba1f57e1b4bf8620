"""Makes guessing a password slow. Times are monotonic seconds, passed in."""

from edge.core import limits


class Throttle:
    """From a key's `free`-th guess, each is followed by a wait twice as long as the last, up to `longest`."""

    def __init__(self, free: int, longest: float) -> None:
        self._free = free
        self._longest = longest
        self._guesses: dict[str, tuple[int, float, float]] = {}  # how many, the last wait, and its end

    def wait(self, key: str, now: float) -> float:
        return max(self._guesses[key][2] - now, 0.0) if key in self._guesses else 0.0

    def remembers(self, key: str, now: float) -> bool:
        return key in self._guesses and now - self._guesses[key][2] <= limits.GUESS_MEMORY_SECONDS

    def count(self, key: str, now: float) -> None:
        guesses, wait, end = self._guesses.pop(key, (0, 0.0, now))
        if now - end > limits.GUESS_MEMORY_SECONDS:
            guesses, wait = 0, 0.0
        if guesses + 1 >= self._free:
            wait = min(2 * wait or limits.GUESS_WAIT_SECONDS, self._longest)
        self._guesses[key] = guesses + 1, wait, now + wait
        if len(self._guesses) > limits.GUESSERS:
            del self._guesses[next(iter(self._guesses))]

    def forgive(self, key: str) -> None:
        self._guesses.pop(key, None)
