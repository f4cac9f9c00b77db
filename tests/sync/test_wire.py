import pytest

from backtrail.sync.wire import _is_inside


@pytest.mark.parametrize(
    "path", ["/etc/hosts", "a/../../b", "~/a", "C:/a", "c:a", r"..\a", r"a\..\..\b", r"\\nas\a"]
)
def test_a_path_that_leaves_the_checkout_on_any_system_is_not_shared(path):
    assert not _is_inside(path)


@pytest.mark.parametrize("path", ["src/cart.py", "..notes", "docs/a:b.md"])
def test_any_other_is(path):
    assert _is_inside(path)
