import random

import pytest

from tests.support.line import state_of


class Shuffler:
    """Sends messages as one batch, then one by one backwards and shuffled: all must agree."""

    def __init__(self, line):
        self._line = line
        self._sent = []
        self.catalogue = []

    def __call__(self, *deliveries):
        self._sent += deliveries
        sent = self._sent
        outcomes = []
        for order in (sent[::-1], random.Random(0).sample(sent, len(sent)), None):
            self._line.forget_records()
            self._line.pipeline.ledger.use_catalogue(self.catalogue)
            for batch in [[one] for one in order] if order else [sent]:
                self._line.send(*batch)
            outcomes.append(state_of(self._line))
        assert outcomes[0] == outcomes[2]
        assert outcomes[1] == outcomes[2]


@pytest.fixture
def send(line):
    """Each call adds to the messages so far, and checks that their order does not matter."""
    return Shuffler(line)
