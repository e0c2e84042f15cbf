"""The styles and scripts that pages need in order to open offline."""

import json
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup
from platformdirs import user_cache_path

from fir.io.atomic import write_atomically
from fir.report.markup import compress_text
from fir.report.trends import build_trend_specs

STATIC = files("fir.report") / "static"


@cache
def read_asset(name: str) -> Markup:
    if name == "vega.js":
        return Markup(
            f'/*!\n{read_asset("licences.txt")}*/\nconst VEGA = "{_load_vega_bundle()}";\n'
        )
    if name == "trends.js":
        return Markup(f"const TRENDS = {json.dumps(build_trend_specs())};\n")
    return Markup((STATIC / name).read_text(encoding="utf-8"))


def write_assets(directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    for name in ("vega.js", "trends.js", *(file.name for file in STATIC.iterdir())):
        (directory / name).write_text(read_asset(name), encoding="utf-8")


def _load_vega_bundle() -> str:
    """Return the compressed chart library. Bundling takes a second, so it is cached on disk."""
    cache_path = user_cache_path("gridfir") / f"vega-{version('vl-convert-python')}.txt"
    with suppress(OSError):
        return cache_path.read_text(encoding="utf-8")
    import vl_convert

    bundle = compress_text(vl_convert.javascript_bundle())  # type: ignore[call-arg]  # its stub is wrong
    with suppress(OSError):  # the cache is optional
        write_atomically(cache_path, bundle.encode())
    return bundle
