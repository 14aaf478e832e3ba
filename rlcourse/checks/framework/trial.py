"""What a check works with: fresh problems, the student's function, and ways to judge its result."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

import rlcourse
from rlcourse.checks.framework import compare, noise, wire
from rlcourse.checks.framework.calling import Answer, Message
from rlcourse.checks.framework.draws import Draws
from rlcourse.checks.framework.rules import Rules

CHANGED_INPUT = "The function changes its input."
WRONG_SHAPE = "The result has the wrong shape."
WRONG_TYPE = "The result has the wrong type."
NOT_FINITE = "The result contains NaN or infinity."
NO_RESULT = "The function returns None."
FORBIDDEN = "The answer calls a function that it may not use."
NO_FORMULA = "The answer may not use finite differences."
NOISE = (
    "The values are close, but they scatter when the input changes in its last digits. Finite "
    "differences do that, and so does solving with a nearly singular matrix. Return a formula. "
    "You can still compare it with differences, also inside your function."
)


class Failure(Exception):
    """The answer is wrong. `mistake` is the same sentence for everyone who made this mistake."""

    def __init__(self, mistake: str, detail: str = "") -> None:
        self.mistake, self.detail = mistake, detail


class NotAttempted(Exception):
    """There is no answer yet: the code raised NotImplementedError, and the message says where."""


class Trial(Draws):
    """One run of one check on one answer."""

    def __init__(self, answer: Answer, rng: np.random.Generator, rules: Rules) -> None:
        super().__init__(rng)
        self._answer, self._rules = answer, rules
        self.case: dict[str, Any] = {}  # the arguments of the latest call
        self._points: list[Any] = []
        self._part: Callable[[Any], Any] | None = None
        self._derivative_case: dict[str, Any] | None = None

    def derivative_at(self, *points: Any, part: Callable[[Any], Any] | None = None) -> None:
        """Choose the next call for `require_formula`, and the arrays or floats that it moves.

        `part(result)` is what must be free of noise, if not the whole result.
        """
        self._points, self._part, self._derivative_case = list(points), part, None

    def require_formula(self) -> None:
        """Fail if the result has the noise of finite differences. `judge` calls this last.

        It repeats the call that `derivative_at` chose, or else the last one.
        """
        case = self._derivative_case if self._points else self.case
        if not case:
            return
        points = self._points or noise.real_arguments(case)

        def result_at(step: float) -> Any:
            result = self.call(**noise.moved(case, points, step))
            return self._part(result) if self._part else result

        is_noisy = noise.is_noisy(result_at)
        self.case = {} if is_noisy else case  # the numbers are not the reason
        self.require(not is_noisy, NO_FORMULA, NOISE)

    def call(self, /, **arguments: Any) -> Any:
        """Call the student's function on copies of the arguments, passed by position."""
        self.case = arguments
        if self._derivative_case is None:
            self._derivative_case = arguments
        functions: list[Callable] = []
        failures: list[Failure] = []

        def call_back(request: Message) -> Message:
            try:
                args, kwargs = wire.decode(request["arguments"])
                value = functions[request["function"]](*args, **kwargs)
                return {"value": wire.encode(value, functions)}
            except Failure as failure:
                failures.append(failure)
                return {"error": failure.mistake}
            except Exception as error:
                return {"error": f"the function that you were given cannot take this: {error}"}

        request = {
            "values": wire.encode(list(arguments.values()), functions),
            "rules": vars(self._rules),
        }
        reply = self._answer.call(request, call_back)
        if failures:
            raise failures[0]
        if "used" in reply:
            self.case = {}  # the numbers are not the reason
            raise _refused(*(str(reply.get(key, ""))[:600] for key in ("used", "line")))
        if "error" in reply:
            raise _raised(*(str(reply.get(key, ""))[:600] for key in ("error", "detail", "line")))
        try:
            changed = [list(arguments)[i] for i in reply["changed"]]
            value = wire.decode(reply["value"])
        except Exception as error:
            self.fail("The result is not valid.", str(error)[:500])
        if changed:
            self.fail(CHANGED_INPUT, f"`{changed[0]}` is different after the call. Work on a copy.")
        self.require(value is not None, NO_RESULT, "Is a `return` missing?")
        return value

    def fail(self, mistake: str, detail: str = "") -> NoReturn:
        """End the check. Keep numbers out of `mistake`, which the class summary counts."""
        raise Failure(mistake, detail)

    def require(self, condition: Any, mistake: str, detail: str = "") -> None:
        """Fail unless `condition` holds (everywhere, if it is an array)."""
        if not np.all(condition):
            self.fail(mistake, detail)

    def array(
        self, got: Any, shape: tuple[int | None, ...] | None = None, what: str = "the result"
    ) -> np.ndarray:
        """`got` as a finite float64 array of this shape, in which None stands for any length."""
        try:
            array = np.real_if_close(np.asarray(got), tol=1e6)
        except ValueError:  # rows of different lengths
            array = np.asarray(None)
        if array.dtype.kind not in "biuf":
            self.fail(WRONG_TYPE, f"Expected real numbers, but {what} is\n{compare.show(got)}")
        if shape == () and array.size == 1:
            array = array.reshape(())
        if shape is not None and not (
            array.ndim == len(shape)
            and all(k in (None, have) for k, have in zip(shape, array.shape, strict=True))
        ):
            wanted = f"shape {shape}".replace("None", "any") if shape else "a single number"
            cause = compare.shape_mistake(array.shape, shape, list(self.case.values()))
            detail = f"Expected {wanted}, but {what} has shape {array.shape}."
            self.fail(f"{WRONG_SHAPE} {cause}" if cause else WRONG_SHAPE, detail)
        if not np.isfinite(array).all():
            hint = "Look for log(0), a division by 0 or an overflow in exp."
            self.fail(NOT_FINITE, f"{hint}\n{compare.show_named({what: array})}")
        return array.astype(float)

    def number(self, got: Any, what: str = "the result") -> float:
        """`got` as one finite number."""
        return float(self.array(got, (), what))

    def probabilities(
        self, got: Any, shape: tuple[int | None, ...] | None = None, what: str = "the result"
    ) -> np.ndarray:
        """`got` as distributions along its last axis, cleared of rounding errors."""
        p = np.atleast_1d(self.array(got, shape, what))
        if p.min(initial=0) < -1e-6:
            self.fail("A probability is negative.", compare.show_named({what: p}))
        if not np.allclose(p.sum(-1), 1, atol=1e-4):
            cause = f" {compare.WRONG_AXIS}" * np.allclose(p.sum(0), 1, atol=1e-4)
            self.fail(f"The probabilities do not sum to 1.{cause}", compare.show_named({what: p}))
        p = p.clip(min=0)
        return p / p.sum(-1, keepdims=True)

    def unpack(self, got: Any, *names: str) -> tuple[Any, ...]:
        """`got` as a tuple with one part for each of `names`."""
        sequence = isinstance(got, list | tuple) or (isinstance(got, np.ndarray) and got.ndim > 0)
        if not sequence or len(got) != len(names):
            self.fail(WRONG_TYPE, f"Return ({', '.join(names)}). You gave\n{compare.show(got)}")
        return tuple(got)

    def mdp(self, got: Any, max_states: int = 50) -> "rlcourse.MDP":
        """Return `got` if it is an MDP with at most `max_states` states, and otherwise fail."""
        if not isinstance(got, rlcourse.MDP):
            self.fail(WRONG_TYPE, f"Expected an MDP. You gave\n{compare.show(got)}")
        self.require(len(got.r) <= max_states, f"The MDP has more than {max_states} states.")
        return got

    def close(
        self,
        got: Any,
        want: Any,
        *,
        mistakes: Mapping[str, Any] | None = None,
        what: str = "the result",
        logits: bool = False,
        rtol: float = 1e-3,
        atol: float = 1e-5,
    ) -> None:
        """Fail unless `got` equals `want`, naming the mistake if it is a known one.

        `mistakes` maps a sentence to what that mistake would return, or to a function of no
        arguments that computes it. With `logits`, each row may be shifted by a constant.
        """

        def normal(value: Any) -> np.ndarray:
            value = np.asarray(value() if callable(value) else value, dtype=float)
            return value - value.mean(-1, keepdims=True) if logits else value

        want = normal(want)
        if not np.isfinite(want).all():
            raise ValueError("the check's own value is not finite")
        got = normal(self.array(got, want.shape, what))
        if compare.agree(got, want, rtol, atol):
            return
        named = [(name, normal(value)) for name, value in (mistakes or {}).items()]
        # Two mistakes can nearly coincide by chance, so one that fits to rounding comes first.
        named.sort(key=lambda mistake: not compare.agree(got, mistake[1], 1e-6, 0))
        known = [*named, *compare.usual_mistakes(got, want, self._gamma())]
        matches = (name for name, value in known if compare.agree(got, normal(value), rtol, atol))
        heading = f"For {what}{', with each row centred' * logits}:\n"
        values = compare.show_named({"   yours": got, "expected": want})
        self.fail(next(matches, "The values are wrong."), heading + values)

    def _gamma(self) -> float | None:
        """The discount among the latest call's arguments."""
        found = [self.case.get("gamma"), *(getattr(v, "gamma", None) for v in self.case.values())]
        return next((gamma for gamma in found if isinstance(gamma, float)), None)


def _refused(used: str, line: str) -> Failure:
    """The failure for an answer that broke the exercise's rules."""
    where = f"\nat {line}" if line else ""
    advice = "You can still compare the two in a cell of your own."
    return Failure(FORBIDDEN, f"Write that part yourself, without `{used}`. {advice}{where}")


def _raised(error: str, detail: str, line: str) -> Exception:
    """The `Failure` or `NotAttempted` for an exception in the student's code."""
    where = f"\nat {line}" if line else ""
    if error == "NotImplementedError":
        return NotAttempted(where)
    if error == "ValueError" and "read-only" in detail:
        return Failure(CHANGED_INPUT, f"Work on a copy. {error}: {detail}{where}")
    if error == "KeyboardInterrupt":
        return Failure("The code was interrupted.", f"Is there an endless loop?{where}")
    return Failure(f"The code raises {error}.", f"{error}: {detail}{where}")
