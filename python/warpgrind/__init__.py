"""Warpgrind from Python: the findings and costs of a program that runs under it, and the cost of one access.

PYTEST_DONT_REWRITE
"""

from warpgrind.banks import BankCost, bank_cost
from warpgrind.reports import (
    Finding,
    Kernel,
    LineCost,
    Location,
    NotRunningError,
    Report,
    is_running,
    report,
    watch,
)

__all__ = [
    "BankCost",
    "Finding",
    "Kernel",
    "LineCost",
    "Location",
    "NotRunningError",
    "Report",
    "bank_cost",
    "is_running",
    "report",
    "watch",
]
