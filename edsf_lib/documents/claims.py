"""Something that a document says, with whether our evidence bears it out."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple


class Claim(NamedTuple):
    what: str
    holds: bool
    evidence: str
    check: str  # the function that decided


CHECKS: dict[str, Callable[..., Claim]] = {}  # the tests need a case in which each one fails


def check(what: str) -> Callable[[Callable[..., tuple[Any, str]]], Callable[..., Claim]]:
    """Marks a function from evidence to (whether `what` holds, the evidence in words)."""

    def decorate(decide: Callable[..., tuple[Any, str]]) -> Callable[..., Claim]:
        @wraps(decide)
        def decided(*arguments: Any) -> Claim:
            holds, evidence = decide(*arguments)
            return Claim(what, bool(holds), evidence, decide.__name__)

        CHECKS[decide.__name__] = decided
        return decided

    return decorate
