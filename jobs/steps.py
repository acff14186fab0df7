"""The steps that an execution can pause after, as users name them."""

from jobs import operations

PAUSES = {
    "compute": operations.COMPUTE_ONLY,
    "transform": operations.TRANSFORM_ONLY,
    "validate": operations.VALIDATE_ONLY,
    "plan": operations.PLAN_ONLY,
}
