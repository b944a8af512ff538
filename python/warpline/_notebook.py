"""The cell magic `%%warpline`. Nothing here imports IPython unless it is running already."""

import argparse
import ast
import shlex
import sys
import typing
from typing import Any, NoReturn

from warpline._native import Error
from warpline._options import ProfileOptions
from warpline._profiler import profile


class _FlagParser(argparse.ArgumentParser):
    """Reads the flags after `%%warpline` as the keyword options of `warpline.profile`."""

    def __init__(self) -> None:
        super().__init__("%%warpline", add_help=False, argument_default=argparse.SUPPRESS)
        self.add_argument("--as", metavar="NAME")
        self.add_argument("-o", "--output")
        self.add_argument("-q", "--quiet", action="store_true")
        for name, kind in typing.get_type_hints(ProfileOptions).items():
            action = "store_true" if kind is bool else "append" if name == "source_map" else "store"
            self.add_argument("--" + name.replace("_", "-"), action=action)

    def options(self, line: str) -> dict[str, Any]:
        options = vars(self.parse_args(shlex.split(line)))
        if "source_map" in options:
            if not all("=" in pair for pair in options["source_map"]):
                self.error("--source-map takes OLD=NEW")
            options["source_map"] = dict(pair.split("=", 1) for pair in options["source_map"])
        return options

    def error(self, message: str) -> NoReturn:
        raise Error("bad_option", f"{message}\n{self.format_usage()}")


def _compile_cell(shell: Any, cell: str) -> tuple[Any, Any]:
    """Returns the code of the cell's statements, and that of its last expression or of None."""
    # The comment stands for the magic's line, so that lines are numbered as in the notebook.
    blank_lines = cell[: len(cell) - len(cell.lstrip())].count("\n")
    source = "# %%warpline\n" + "\n" * blank_lines + shell.transform_cell(cell)
    # Triton, Numba and tracebacks find the text under this name.
    name = shell.compile.cache(source, shell.execution_count, raw_code=source)
    tree = shell.transform_ast(shell.compile.ast_parse(source, name))
    ends_with_value = tree.body and isinstance(tree.body[-1], ast.Expr)
    last = (
        ast.Expression(tree.body.pop().value) if ends_with_value else ast.parse("None", mode="eval")
    )
    return shell.compile(tree, name, "exec"), shell.compile(last, name, "eval")


def load_ipython_extension(shell: Any) -> None:
    """Provides `%%warpline`. IPython calls this for `%load_ext warpline`."""
    from IPython.core.magic import no_var_expand
    from IPython.display import display

    def warpline(line: str, cell: str) -> object:
        """Profiles the cell's CUDA work and shows the page.

        It takes the flags of `warpline run`. `--as NAME` keeps the profile in a variable, `-o FILE`
        saves it, and `-q` shows nothing.
        """
        options = _FlagParser().options(line)
        variable = options.pop("as", None)
        statements, last = _compile_cell(shell, cell)
        with profile(**options) as result:
            if variable is not None:
                shell.user_ns[variable] = result
            exec(statements, shell.user_global_ns, shell.user_ns)
            value = eval(last, shell.user_global_ns, shell.user_ns)
        # The profile is displayed and not returned, since IPython keeps every returned value.
        if not options.get("quiet"):
            display(result)
        return value

    shell.register_magic_function(no_var_expand(warpline), "cell")


def load_in_running_shell() -> None:
    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
        load_ipython_extension(shell)
