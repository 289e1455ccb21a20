"""The package's exceptions."""


class ParseError(ValueError):
    """An error in SyGuS text. `line` and `column` count from 1."""

    def __init__(self, report: str, line: int, column: int, cause: str) -> None:
        super().__init__(report, line, column, cause)
        self.line = line
        self.column = column
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[0])
