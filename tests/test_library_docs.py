import inspect
import re
from pathlib import Path

import pytest

import fir

DOCS = Path(__file__).parents[1] / "docs"
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
CODE = re.compile(r"```(?:python|sh)\n(.*?)```|```.*?```|`([^`]+)`", re.DOTALL)
# An entry under `Args:` names one parameter, or several that share a description.
ARGS_ENTRY = re.compile(r"^    (\**\w+(?:, \**\w+)*):", re.MULTILINE)


def find_public_functions():
    """The exported functions, and the public ones of each exported class and module, by name."""
    functions = {}
    for name in fir.__all__:
        export = getattr(fir, name)
        if not inspect.isclass(export) and not inspect.ismodule(export):
            functions[name] = export
            continue
        for member_name, member in inspect.getmembers(export):
            if member_name.startswith("_"):
                continue
            if inspect.isfunction(member) or inspect.ismethod(member):
                is_imported = inspect.ismodule(export) and member.__module__ != export.__name__
                if not is_imported:
                    functions[f"{name}.{member_name}"] = member
    return functions


PUBLIC_FUNCTIONS = find_public_functions()


@pytest.mark.parametrize("name", ["library.md", "forecast.md"])
def test_each_example_prints_the_documented_output(capsys, name):
    page = (DOCS / name).read_text(encoding="utf-8")
    examples, namespace = EXAMPLE.findall(page), {}
    assert len(examples) == page.count("```python")
    for code, expected in examples:
        exec(code, namespace)
        assert capsys.readouterr().out == expected


def test_library_page_names_every_export_as_code():
    page = (DOCS / "library.md").read_text(encoding="utf-8")
    code = "\n".join(block or span for block, span in CODE.findall(page))
    # A class is named exactly. Other names need the prefix, since `effect` is also a variable.
    patterns = {name: name if name[0].isupper() else rf"fir\.{name}" for name in fir.__all__}
    assert [name for name, p in patterns.items() if not re.search(rf"\b{p}\b", code)] == []


@pytest.mark.parametrize("name", PUBLIC_FUNCTIONS)
def test_docstring_names_each_parameter_and_the_result(name):
    """A parameter is named in backticks or under `Args:`, and a result by "Return" or "Returns"."""
    function = PUBLIC_FUNCTIONS[name]
    docstring, signature = inspect.getdoc(function) or "", inspect.signature(function)
    args_section = docstring.partition("Args:")[2].partition("Returns:")[0]
    documented = {"self", *re.findall(r"`\**(\w+)`", docstring)}
    documented |= set(re.findall(r"\w+", " ".join(ARGS_ENTRY.findall(args_section))))
    assert [parameter for parameter in signature.parameters if parameter not in documented] == []
    assert signature.return_annotation is None or re.search(r"\b[Rr]eturns?\b", docstring)
