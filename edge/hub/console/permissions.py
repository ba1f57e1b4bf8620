"""The least role for each request. Whatever is not listed needs an administrator, so a new route starts out shut."""

import re

from edge.core.role import Role

_ROUTES = {
    Role.VIEWER: (
        "GET /(doors|people|person|groups|group|who|events|events.csv|changes|attendance|trends|site|account)?",
        "GET /(static/.*|account/openapi.json)",
        "POST /(sign-out|account/password)",
        "GET /api/(people|people/.+|palms|groups|schedules|site|doors|doors/[^/]+/people)",
        "GET /api/(events|events.csv|trends|attendance|metrics|openapi.json)",
    ),
    Role.RECEPTIONIST: (
        "GET /(people/new|visitor|enrol|enrol/door|enrolment)",
        "POST /(people/new|person|person/suspend|visitor|enrol/door|enrolment/confirm|enrolment/cancel)",
        "POST /(doors/unlock|doors/lockdown|doors/selftest|demo)",
        "POST /api/(people|enrolments|enrolments/[^/]+/confirm|doors/[^/]+/(unlock|lockdown|selftest))",
        "PATCH /api/people/.+",
        "(GET|DELETE) /api/enrolments/[^/]+",
    ),
}
_PATTERNS = {role: re.compile("|".join(routes)) for role, routes in _ROUTES.items()}


def least_role(method: str, path: str) -> Role:
    request = f"{'GET' if method == 'HEAD' else method} {path}"
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(request)), Role.ADMINISTRATOR)


def may(role: Role, path: str, method: str = "POST") -> bool:
    return role.rank >= least_role(method, path).rank
