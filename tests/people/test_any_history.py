"""After any mix of changes and faults, nobody is lost or regains access, and synced doors agree."""

from functools import reduce
from itertools import permutations
from random import Random

import pytest

from edgeface.rules import decisions
from edgeface.rules.history import Change, ChangeKind, History, merge
from edgeface.rules.household import Household
from tests.people import histories


@pytest.mark.parametrize("seed", range(20))
def test_any_history(seed):
    histories.run(seed)


def view(history):
    household = Household(history)
    return {min(r.ids): (r.name, household.rule_for(r), r.removed) for r in household}


def random_histories(random):
    start = History.of(*(Change.new(person * 16, ChangeKind.NAME, name=person) for person in "abc"))
    doors = [start] * 3
    for _ in range(20):
        door = random.randrange(3)
        household = Household(doors[door])
        record = random.choice(list(household))
        change = random.choice(
            [
                decisions.revoke(record, "owner"),
                decisions.reinstate(household, record),
                decisions.schedule(household, record, random.choice(histories.LIMITS)),
                decisions.give_name(record, random.choice("abc")),
                decisions.erase(household, record, "owner"),
                random.choice(doors),
            ]
        )
        doors[door] = merge(doors[door], change)
    return doors


@pytest.mark.parametrize("seed", range(30))
def test_merging_twice_or_in_another_order_gives_the_same_household(seed):
    doors = random_histories(Random(seed))
    for order in permutations(doors):
        assert view(reduce(merge, [*order, *order])) == view(merge(*doors))
