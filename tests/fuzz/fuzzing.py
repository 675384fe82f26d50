"""Damages good input at random, and watches what reads it."""

import contextlib
import copy
import random
import signal

import hypothesis

from tests.support import base, policies

_CPU_SECONDS, _SECONDS = 20, 180
_PIECES = (
    *"\0\t\n\r \"'#%&*,-./:;<=>?@[\\]^`{|}~!019aZ",
    # What passes for a digit, a letter, a space or a line break, and what is unseen.
    *"\u0663\xb2\u0130\u212a\xa0\x85\u2028\u202e\ufeff\x1b\x7f\U0001f600\U000e0001",
    *("\ud800", "::", "/0", "-1", "65536", "1e9", "9" * 20, "9" * 5000, "tag:", "[!"),
)
_VALUES = (
    *(None, True, False, 0, -1, 1, 65535, 65536, 2**64, 1.5, float("inf")),
    *("", " ", "*", "any", "tcp/80", "x" * 300, "0" * 36, "default", "allow"),
    *("0.0.0.0/0", "::/0", "10.0.0.0/8", "10.0.0.1", "fd00::/48", "203.0.113.1/32"),
    *([], {}, [[]], [None], [{}], {"": None}),
)


class _Hang(BaseException):
    """No handler of ``Exception`` in the product can swallow it."""


@contextlib.contextmanager
def watchdog():
    """Fails if the block spins or blocks. A busy machine adds no CPU time."""

    def interrupt(*_):
        raise _Hang

    timers = (
        (signal.ITIMER_PROF, signal.SIGPROF, _CPU_SECONDS),
        (signal.ITIMER_REAL, signal.SIGALRM, _SECONDS),
    )
    with contextlib.ExitStack() as stack:
        for timer, number, seconds in timers:
            stack.callback(signal.signal, number, signal.signal(number, interrupt))
            stack.callback(signal.setitimer, timer, *signal.setitimer(timer, seconds))
        try:
            yield
        except _Hang as hang:
            raise AssertionError("it hangs") from hang


def fuzz(quick, full, *, batch=1):
    """Runs a test that many times, with a ``Damage``. A failure shows the input.

    :param batch: the runs for each of Hypothesis's seeds, where one is cheap.
    """

    def decorate(test):
        # A smaller seed gives no smaller input, so nothing is shrunk.
        @hypothesis.settings(
            max_examples=base.size(quick, full) // batch,
            phases=[hypothesis.Phase.generate],
        )
        @hypothesis.given(seed=policies.SEEDS)
        def fuzzed(self, seed):
            damage = Damage(f"{test.__name__} {seed}")
            with watchdog():
                for _ in range(batch):
                    try:
                        test(self, damage)
                    except Exception as error:
                        error.add_note(f"input: {damage.last!a:.5000}")
                        raise

        return fuzzed

    return decorate


class Damage(random.Random):
    """Each method picks one of some samples, and returns it slightly changed."""

    last = None

    def text(self, *samples):
        text = self.choice(samples)
        for _ in range(self.choice((1, 1, 1, 2, 4))):
            text = self._spliced(text, self.choice(samples), self.choice(_PIECES))
        self.last = text
        return text

    def bytes(self, *samples):
        raw = self.text(*samples).encode(
            self.choice(["utf-8"] * 9 + ["utf-16", "utf-32"]), "surrogatepass"
        )
        if self.random() < 0.2:
            raw = self._spliced(raw, raw, self.randbytes(1))
        self.last = raw
        return raw

    def _spliced(self, whole, donor, piece):
        start, source = self.randint(0, len(whole)), self.randint(0, len(donor))
        end = start + self.choice((0, 0, 1, 1, 3, 20))
        copied = donor[source : source + self.randint(1, 30)]
        middle = self.choice((piece, piece, piece, piece[:0], copied, piece[:9] * 300))
        return whole[:start] + middle + whole[end:]

    def data(self, *samples):
        """For JSON objects. Keys and values also move between the samples."""
        data = copy.deepcopy(self.choice(samples))
        donors = [slot for sample in samples for slot in _slots(sample)]
        for _ in range(self.choice((1, 1, 2, 3))):
            if slots := list(_slots(data)):
                self._alter(*self.choice(slots), donors)
        self.last = data
        return data

    def _alter(self, holder, key, donors):
        donor, its_key = self.choice(donors)
        namesakes = [other[key] for other, name in donors if name == key]
        old = holder[key]
        match self.randrange(8):
            case 0:
                del holder[key]
            case 1 if isinstance(holder, dict):
                holder[self.text(key)] = holder.pop(key)
            case 2 if isinstance(holder, dict):
                holder[str(its_key)] = copy.deepcopy(donor[its_key])
            case 3 if isinstance(old, str):
                holder[key] = self.text(old)
            case 4 | 5 if namesakes:
                holder[key] = copy.deepcopy(self.choice(namesakes))
            case 6:
                holder[key] = copy.deepcopy(self.choice(([old], donor[its_key])))
            case _:
                holder[key] = copy.deepcopy(self.choice(_VALUES))


def _slots(data):
    """Each list or dict with each of its keys, at any depth."""
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from _slots(data[key])
