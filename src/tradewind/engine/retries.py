"""How long a failed task waits for its next try."""

import hashlib
import math
from datetime import timedelta

from tradewind.model.dag_spec import RetryPolicy
from tradewind.model.runs import TaskInstance

# A wait that outlasts any installation, and still fits in a datetime.
_LONGEST_SECONDS = 100 * 365 * 86400.0


def retry_delay(policy: RetryPolicy, failed: TaskInstance, ceiling_seconds: float) -> timedelta:
    """With backoff the wait is between one and two times its base, so that tasks that failed together spread out."""
    if not policy.backoff_factor:
        return timedelta(seconds=min(policy.delay_seconds, _LONGEST_SECONDS))
    if policy.max_delay_seconds:
        ceiling_seconds = min(ceiling_seconds, policy.max_delay_seconds)
    try:
        base = max(1, math.ceil(policy.delay_seconds * math.pow(policy.backoff_factor, failed.try_number - 1)))
    except OverflowError:
        return timedelta(seconds=ceiling_seconds)
    seed = "#".join(map(str, (*failed.key, failed.try_number))).encode()
    spread = int.from_bytes(hashlib.blake2b(seed, digest_size=8).digest()) % base
    return timedelta(seconds=min(base + spread, ceiling_seconds, _LONGEST_SECONDS))
