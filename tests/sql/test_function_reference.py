"""docs/functions.md ends in a reference that comes from the registry. Run this file to rewrite it."""

import inspect
from pathlib import Path

from sqlrdd.builtins.registry import FUNCTIONS, GROUPS

PAGE = Path(__file__).parents[2] / "docs" / "functions.md"
MARK = "<!-- `python tests/sql/test_function_reference.py` writes the rest from the registry. -->\n"


def code(text):
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def call_of(name, declared):
    if not name[0].isalpha():
        return code(name)
    parameters = list(inspect.signature(declared.described).parameters.values())[declared.hidden :]
    words = [
        f"{each.name}..."
        if each.kind is each.VAR_POSITIONAL
        else each.name
        if each.default is each.empty
        else f"[{each.name}]"
        for each in parameters
        if each.kind is not each.KEYWORD_ONLY
    ]
    return code(f"{name}({', '.join(words)})")


def row_of(names, declared):
    meaning, *examples = f"\n{declared.doc}".split("\n> ")
    sql, *answer = examples[0].strip().split("\n")
    cells = [
        ", ".join([call_of(names[0], declared), *map(code, names[1:])]),
        " ".join(meaning.split()),
        code(sql.removeprefix("SELECT ")),
        "<br>".join(", ".join(map(code, line.split(" | "))) for line in answer),
    ]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def reference():
    names, text = {}, ""
    for name, declared in FUNCTIONS.items():
        names.setdefault(declared.bind, []).append(name)
    for module, title in sorted(GROUPS.items(), key=lambda group: group[1]):
        text += f"\n## {title}\n\n| Function | Gives | Example | Result |\n|---|---|---|---|\n"
        for spellings in sorted(names.values()):
            declared = FUNCTIONS[spellings[0]]
            if declared.described.__module__.split(".")[2] == module.partition(".")[0]:
                text += row_of(spellings, declared)
    return text


def test_the_page_is_current():
    assert PAGE.read_text().partition(MARK)[2] == reference(), f"run {__file__}"


def test_every_function_is_listed():
    text = reference().replace("\\|", "|")
    assert [name for name in FUNCTIONS if f"`{name}(" not in text and f"`{name}`" not in text] == []


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + reference())
