def test_an_unknown_command_does_not_exit_with_a_verdicts_status(spamnb):
    assert "No such command" in spamnb("frobnicate", status=3).stderr


def test_help_shows_an_example(spamnb):
    assert "Example:" in spamnb("--help").stdout
