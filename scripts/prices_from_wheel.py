"""Writes prices.json and its LICENSE from a wheel of genai-prices, which is parsed and never run."""

import ast
import datetime
import json
import sys
import zipfile
from pathlib import Path

# What the catalogue reads of each class. Of any other class it reads every field.
KEPT = {
    "Provider": {"id", "provider_match", "model_match", "fallback_model_providers", "models"},
    "ModelInfo": {"id", "match", "prices", "price_variants"},
}


def value_of(node: ast.expr) -> object:
    """Turns an expression of data.py into what the project's published JSON has in its place."""
    if isinstance(node, ast.List):
        return [value_of(item) for item in node.elts]
    if not isinstance(node, ast.Call):
        return ast.literal_eval(node)
    name = ast.unparse(node.func)
    arguments = [ast.literal_eval(argument) for argument in node.args]
    if name == "Decimal":
        number = float(arguments[0])
        return int(number) if number.is_integer() else number
    if name == "datetime.date":
        return datetime.date(*arguments).isoformat()
    if name == "datetime.time":
        if [ast.unparse(keyword.value) for keyword in node.keywords] != ["datetime.UTC"]:
            raise ValueError(f"line {node.lineno}: a time that is not in UTC")
        return datetime.time(*arguments).isoformat() + "Z"
    if arguments:
        raise ValueError(f"line {node.lineno}: {name} has arguments without names")
    fields = {
        keyword.arg.rstrip("_"): value_of(keyword.value)
        for keyword in node.keywords
        if keyword.arg and (name not in KEPT or keyword.arg in KEPT[name])
    }
    return {key: value for key, value in fields.items() if value is not None}


def main(wheel_path: Path, out: Path) -> None:
    version = wheel_path.name.split("-")[1]
    with zipfile.ZipFile(wheel_path) as wheel:
        module = ast.parse(wheel.read("genai_prices/data.py"))
        licence = wheel.read(f"genai_prices-{version}.dist-info/licenses/LICENSE")
    (providers,) = (
        value_of(statement.value)
        for statement in module.body
        if isinstance(statement, ast.AnnAssign) and statement.value and ast.unparse(statement.target) == "providers"
    )
    # A wheel does not say when it was made.
    taken = datetime.datetime.now(datetime.timezone.utc).date().isoformat()
    document = {"source": f"genai-prices {version}", "date": taken, "providers": providers}
    one_model_a_line = json.dumps(document, separators=(",", ":")).replace('{"id":', '\n{"id":')
    (out / "prices.json").write_text(one_model_a_line + "\n", encoding="utf-8")
    (out / "LICENSE").write_bytes(licence)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
