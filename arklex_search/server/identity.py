"""A signed-in customer, as the builder's site vouches for them in a token."""

import re
import time

import jwt

from arklex_search.conversations.records import USER_PATTERN
from arklex_search.server.refusals import Denied
from arklex_search.text.plain import printable

IDENTITY_SECRET = "ARKLEX_SEARCH_IDENTITY_SECRET"
MIN_SECRET_CHARS = 32
LONGEST_HOURS = 24
_CLOCK_SKEW_SECONDS = 300


def signed_user(token: str, secret: str) -> str:
    """The token's `sub`. No reason for a refusal quotes the token."""
    if not secret:
        raise _refused(f"{IDENTITY_SECRET} is not set")
    try:
        # `iat` is not checked: the signer's clock may be ahead of ours.
        claims = jwt.decode(
            token, secret, ["HS256"], options={"require": ["sub", "exp"], "verify_iat": False}
        )
        seconds_left = float(claims["exp"]) - time.time()
    except jwt.MissingRequiredClaimError as error:
        raise _refused(f"it has no {error.claim}") from None
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError) as error:
        raise _refused(type(error).__name__) from None
    if seconds_left > LONGEST_HOURS * 3600 + _CLOCK_SKEW_SECONDS:
        raise _refused(f"its exp is more than {LONGEST_HOURS} hours away")
    user: str = claims["sub"]
    if not re.fullmatch(USER_PATTERN, user) or printable(user) != user:
        raise _refused("its sub is not 1 to 200 printable characters")
    return user


def _refused(reason: str) -> Denied:
    message = "your sign-in has expired or is not valid; sign in again"
    return Denied(401, message, f"X-Identity: {reason}", "invalid_identity")
