"""The summary of a run."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from .known import Known
from .results import Result
from .suite import FAILURES, Status, Test


def row(label: str, counts: Counter[str]) -> str:
    """A line of the table. The share is of right results among those not skipped."""
    right, judged = counts[Status.PASS] + counts[Status.RULE], counts.total() - counts[Status.SKIP]
    share = f"{right * 1000 // judged / 10:.1f}%" if judged else "-"
    return f"{label:42}" + "".join(f"{counts[status]:8}" for status in Status) + f"{share:>8}"


def table(tests: list[Test], results: dict[str, Result]) -> Iterator[str]:
    """The counts for each group and for all, by tests and, if there are any, by subtests."""
    groups: dict[str, list[Result]] = defaultdict(list)
    for test in tests:
        for group in {test.group, "all"}:
            groups[group].append(results[test.name])
    yield " " * 42 + "".join(f"{heading:>8}" for heading in [*Status, "right"])
    for group, members in sorted(groups.items()):
        whole = Counter(str(result.status) for result in members)
        parts = sum((Counter(result.subtests) for result in members), Counter[str]())
        yield row(group, whole)
        if parts != whole:
            yield row("  by subtests", parts)


def tally(title: str, items: Iterable[str]) -> Iterator[str]:
    """The items under a title, commonest first."""
    if counts := Counter(items).most_common():
        yield f"\n{title}:"
        yield from (f"{count:6}  {item}" for item, count in counts)


def summarise(tests: list[Test], results: dict[str, Result], known: Known) -> bool:
    """Prints the summary. Returns whether something passed, and all that did not is explained."""
    chosen = [results[test.name] for test in tests]
    amiss = [result for result in chosen if result.status in FAILURES or result.findings]
    unexplained = [result for result in amiss if not known.causes(result)]
    # Findings that differ only in an address or a size are one.
    findings = (
        finding for result in unexplained
        for finding in {re.sub(r" \(0x.*\)$|(?<= at )\w*\d\w*", "", at) for at in result.findings}
    )
    lines = [
        *table(tests, results),
        *tally("Known exceptions", (cause for result in amiss for cause in known.causes(result))),
        *tally("Findings in tests that are not known exceptions", findings),
    ]
    for title, members in [
        ("Failures that are not known", [at for at in unexplained if at.status in FAILURES]),
        ("Known to fail, but passed", [at for at in chosen if known.is_outdated(at)]),
    ]:
        if members:
            lines += [f"\n{title}:", *(f"  {at.status:8}{at.name}" for at in members)]
    print("\n".join(lines))
    return not unexplained and any(at.status in (Status.PASS, Status.RULE) for at in chosen)
