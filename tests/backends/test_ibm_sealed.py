"""Opening a study on the loopback imitation of IBM's service."""

from support import ask, refusal, run, smoke


def test_test_rows_are_measured_only_within_a_budget_of_their_own(service):
    run(*smoke(train_rows=4, test_rows=4), "sealed=true")
    sealed = [6, 16]  # one triangle, then 4 validation rows against 4 support vectors
    assert service.circuits == sealed
    assert "--budget SECONDS" in refusal(run, "unseal")
    assert "up to 16 circuits" in run("unseal", "--dry-run").out
    assert "Nothing was submitted" in refusal(run, "unseal", "--budget=1")
    assert service.circuits == sealed
    run("unseal", "--budget=30")
    assert "2 of 2 runs gave the same results" in ask("verify").out  # with its sealed twin
    assert service.circuits == [*sealed, 16]
