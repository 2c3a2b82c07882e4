"""For property tests in which a refusal is a fair outcome, unless it is the only one."""

import functools

from bayesrun import BayesrunError


def accepts_at_least(floor):
    """Decorates a Hypothesis test, whose examples may each raise BayesrunError."""

    def decorate(test):
        example, accepted = test.hypothesis.inner_test, []

        @functools.wraps(example)
        def counted(*arguments, **keywords):
            try:
                example(*arguments, **keywords)
            except BayesrunError:
                return
            accepted.append(True)

        @functools.wraps(test)
        def with_floor(*arguments, **keywords):
            test(*arguments, **keywords)
            assert len(accepted) >= floor, f"only {len(accepted)} inputs were accepted"

        test.hypothesis.inner_test = counted
        return with_floor

    return decorate
