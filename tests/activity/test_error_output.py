import pytest

from backtrail.activity.error_output import errors_in

# Each is the output of one tool, then the message, file and rule that it is about.
OUTPUTS = [
    (
        "[lint] $ golangci-lint run\nshop/tax.go:9:2: error is not nil (nilerr)\n"
        "\treturn nil\n\t^\n1 issues:\n* nilerr: 1\n[lint] ERROR task failed",
        ("error is not nil (nilerr)", "shop/tax.go", "nilerr"),
    ),
    (
        "[lint:go] tax.go:4:1: G304: Potential file inclusion (gosec)\n[lint:go] ERROR task failed",
        ("G304: Potential file inclusion (gosec)", "tax.go", "gosec G304"),
    ),
    (
        "# shop\n./tax.go:12:9: undefined: rate (typecheck)\nFAIL\tshop [build failed]",
        ("undefined: rate", "./tax.go", ""),
    ),
    (
        "$ tsc\nsrc/a.ts(3,7): error TS2304: Cannot find name 'vat'.\n"
        'error: script "check" exited with code 2',
        ("TS2304: Cannot find name 'vat'.", "src/a.ts", ""),
    ),
    (
        "/srv/a.js\n  4:3  error  Unexpected console statement  no-console\n\n\u2716 1 problem",
        ("Unexpected console statement", "/srv/a.js", "no-console"),
    ),
    (
        "src/a.ts:2:9 lint/style/noNonNullAssertion  FIXABLE ━━\n\n  \u00d7 Forbidden assertion.",
        ("Forbidden assertion.", "src/a.ts", "lint/style/noNonNullAssertion"),
    ),
    (
        "B006 Do not use mutable defaults\n --> cart.py:1:9\n  |\n1 | def f(a=[]):\nFound 1 error.",
        ("B006 Do not use mutable defaults", "cart.py", "B006"),
    ),
    (
        "error[E0425]: cannot find value `n`\n --> src/main.rs:2:5\nerror: could not compile `a`",
        ("error[E0425]: cannot find value `n`", "src/main.rs", ""),
    ),
    (
        "--- FAIL: TestTax (0.01s)\n    tax_test.go:8: got 3, want 4\nFAIL\nFAIL\tshop\t0.2s",
        ("TestTax failed: got 3, want 4", "", ""),
    ),
    (
        "> shop@1.0.0 start\nTypeError: cart.sum is not a function\nnpm ERR! code 1",
        ("TypeError: cart.sum is not a function", "", ""),
    ),
]


@pytest.mark.parametrize(("output", "expected"), OUTPUTS)
def test_an_error_is_its_diagnostic_and_not_the_runners_last_word(output, expected):
    assert [(e.message, e.path, e.rule) for e in errors_in(output)] == [expected]


def test_a_runners_last_word_alone_is_no_error():
    assert errors_in("Exit code 1\n[lint] ERROR task failed\nmake: *** [all] Error 2") == []


def test_findings_of_one_rule_are_alike_and_those_of_two_are_not():
    first, second, third = errors_in(
        "a.go:1:1: `f.Close` is not checked (errcheck)\nb.go:7:1: `w.Write` is not checked "
        "(errcheck)\nb.go:9:1: error is unwrapped (wrapcheck)"
    )
    assert first.is_like(second) and not second.is_like(third)
