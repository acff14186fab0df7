from typing import Any

from drf_spectacular.utils import extend_schema

from audit.api.schema import LOCATION
from jobs.api.serializers import ExecutionDetailSerializer


def queues(request: Any = None, otherwise: Any = None) -> Any:
    """The schema of an action that leaves an execution to the workers, or `otherwise` gives 200."""
    responses = {202: ExecutionDetailSerializer} | ({200: otherwise} if otherwise else {})
    return extend_schema(parameters=[LOCATION], request=request, responses=responses)
