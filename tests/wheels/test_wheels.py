import pytest


@pytest.mark.parametrize(
    "check",
    [
        "cupy_takes_every_hook_and_is_left_as_it_was",
        "cupy_imported_inside_a_watch_is_hooked",
        "cupy_has_no_route_to_a_plan_but_those_hooked",
        "cupy_s_own_planning_reaches_the_hooks_and_warns_of_nothing",
        "cupy_s_cache_can_be_read_and_frees_what_it_drops",
        "nvmath_s_plans_are_those_predicted",
    ],
)
def test_cupy(with_cupy, check):
    with_cupy(check)


@pytest.mark.parametrize("variables", [{}, {"CUPY_ACCELERATORS": "cub"}])
def test_fit_describes_the_route_that_cupy_takes(with_cupy, variables):
    with_cupy("fit_describes_this_cupy", **variables)


def test_pytorch(with_torch):
    with_torch("torch_s_functions_reach_the_hooks_undisturbed")
