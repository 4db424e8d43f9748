import pytest
from command_reference import commands

MANY = 8


def options_of(command):
    return [each for each in command.params if each.param_type_name == "option"]


@pytest.mark.parametrize(
    "command",
    [pytest.param(each, id=name) for name, each in commands() if len(options_of(each)) >= MANY],
)
def test_a_long_help_starts_with_five_options(command):
    assert sum(not each.rich_help_panel for each in options_of(command)) == 5


def test_a_regular_expression_in_the_help_keeps_its_brackets(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert "'^([a-z]+)_'" in cli("train", "--help").stdout
