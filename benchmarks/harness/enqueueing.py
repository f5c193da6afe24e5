"""The processor time and the ioctls that a launch costs, as `c/enqueue.c` measures them."""

import json
from statistics import median

from .measure import rotations
from .programs import compile_c, running
from .sheet import Plan, Sheet, ratio

WAYS = {
    "batched": "100 launches and `clFinish`",
    "single": "One launch and `clFinish`",
    "replayed": "A replay of 100 launches and `clFinish`",
}
# The unit of each figure, and its scale.
FIGURES = {"time": ("µs", 1e6), "ioctls": ("ioctls", 1)}


def enqueueing(plan: Plan) -> Sheet:
    """Each turn is a fresh process. Figures are medians, since threads make some rounds cheap."""
    names = [driver.name for driver in plan.drivers]
    sheet = Sheet(["For each launch", *names] + ["Better peer / " + names[0]] * (len(names) > 1))
    program = compile_c(plan.scratch / "enqueue", ["enqueue.c"], "-O2 -rdynamic -lOpenCL")
    command = [str(program), str(plan.rounds(5)), str(plan.rounds(20))]
    quantities = [f"{way} {figure}" for way in WAYS for figure in FIGURES]
    for driver in rotations(plan.drivers, plan.rounds(5)):
        if sheet.failed(driver.name, "enqueueing"):
            continue
        with sheet.attempt(driver.name, "enqueueing", quantities):
            with running(driver, command, CRULLER_SIM_THREADS="1") as process:
                assert process.stdout
                reports = [json.loads(line) for line in process.stdout if line.startswith("{")]
            for report in reports:
                for quantity, value in report.items():
                    sheet.add(driver.name, quantity, value)

    def typical(name: str, quantity: str, scale: float = 1) -> float | None:
        values = sheet.samples.get(name, {}).get(quantity)
        return median(values) * scale if values else None

    for figure, (unit, scale) in FIGURES.items():
        for way, label in WAYS.items():
            first, *peers = (typical(name, f"{way} {figure}", scale) for name in names)
            better = min((peer for peer in peers if peer is not None), default=None)
            advantage = [ratio(better, first)] * bool(peers)
            sheet.rows.append([f"{label}, {unit}", first, *peers, *advantage])
    shares = [ratio(typical(it, "replayed time"), typical(it, "batched time")) for it in names]
    sheet.rows.append(["Time of a replay / of its launches", *shares] + [None] * (len(names) > 1))
    return sheet
