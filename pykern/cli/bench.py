"""Verify ops and models against torch and time them."""

import argparse
import os
from pathlib import Path

from pykern.bench import _results, _tables
from pykern.bench._cases import Case
from pykern.bench._catalog import Catalog
from pykern.bench._errors import UsageError, quote
from pykern.bench._models import NAMES
from pykern.bench._peers import PATIENCE
from pykern.device.executor import interpreting

# Which of --backward, --vs, --json and --plot each mode can honour.
_MODES = {
    "list": (),
    "check": ("json", "backward"),
    "show_wgsl": (),
    "tune": (),
    "neighbours": (),
    "overhead": ("json",),
    "from": ("plot",),
}
_SELECTION = ("op", "preset", "case", "cases", "load")


def _words(text: str) -> list[str]:
    words = [word.strip() for word in text.split(",") if word.strip()]
    if not words:
        raise argparse.ArgumentTypeError("needs a value")
    return words


def add_selection(parser: argparse.ArgumentParser) -> None:
    """The flags that choose cases, for any command that works on them."""
    group = parser.add_argument_group("which cases (each flag may be repeated)")

    def add(flag: str, metavar: str, kind: type[Path] | type[str] | None, text: str) -> None:
        action, parse = ("append", kind) if kind else ("extend", _words)
        group.add_argument(flag, action=action, type=parse, default=[], metavar=metavar, help=text)

    add("--op", "NAME", None, "a short or full name in any letter case (default: all ops)")
    add("--preset", "NAME", None, "only the cases of this preset, such as smoke or real")
    add("--case", "PATTERN", str, "a case's name, a part of it, or a pattern with * and ?")
    add("--cases", "FILE", Path, "a case file to use instead of the built-in ones")
    add("--load", "FILE", Path, "a Python file that defines your own op")


def selection(options: argparse.Namespace) -> tuple[Catalog, list[Case]]:
    catalog = Catalog(options.load)
    return catalog, catalog.select(options.cases, options.op, options.preset, options.case)


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    model = parser.add_argument_group("or whole models, under torch.compile").add_argument
    model("--model", action="extend", type=_words, metavar="NAME", help=", ".join([*NAMES, "all"]))
    model("--exported", action="store_true", help="also their exports, in portable mode")
    model(
        "--startup", action="store_true", help="also their first calls and memory, in new processes"
    )
    modes = parser.add_argument_group("instead of verifying and timing")
    mode = modes.add_mutually_exclusive_group().add_argument
    mode("--list", action="store_true", help="list the cases")
    mode("--check", action="store_true", help="only verify")
    mode("--show-wgsl", action="store_true", help="print the cases' shaders")
    mode("--tune", action="store_true", help="sweep each file's tunableSpace and keep the winners")
    mode("--neighbours", action="store_true", help="time the sizes next to each case")
    mode("--overhead", action="store_true", help="measure the host's costs, beside plain wgpu")
    mode("--from", type=Path, metavar="JSON", help="print or plot a run that --json saved")
    extra = parser.add_argument_group("comparison and output").add_argument
    extra("--backward", action="store_true", help="verify and time the gradients instead")
    extra("--vs", action="extend", type=_words, metavar="PEERS", help=",".join(PATIENCE))
    extra("--json", type=Path, metavar="PATH", help="save the results, after every case")
    extra("--plot", type=Path, metavar="FILE", help="draw the comparison (.png, .svg, .pdf)")


def run(options: argparse.Namespace) -> int:
    _check_flags(options)
    # The imports below are late because torch and matplotlib are optional, and slow to load.
    if options.model:
        from pykern.bench._models import run as models

        names = NAMES if "all" in options.model else [*dict.fromkeys(options.model)]
        peers = [*dict.fromkeys(options.vs or ())]
        parts = not options.check, options.exported, options.startup
        return int(not models.run(names, *parts, peers, options.json))
    if options.plot:
        from pykern.bench import _plot

        _plot.check_format(options.plot)
    if saved := getattr(options, "from"):
        report = _results.load(saved)
        print(_tables.whole(report))
    else:
        catalog, cases = selection(options)
        if options.list:
            print(_tables.listing(cases))
            return 0
        cases = [catalog.bind(case) for case in cases]
        from pykern.bench import _backward, _neighbours, _overhead, _shaders, _suite, _tune

        if options.show_wgsl:
            return 0 if _shaders.show(catalog, cases) else 1
        if options.tune:
            return 0 if _tune.run(catalog, cases) else 1
        if options.neighbours:
            return 0 if _neighbours.run(catalog, cases) else 1
        if options.overhead:
            _overhead.run(catalog, cases, options.json)
            return 0
        if options.backward:
            cases = _backward.select(catalog, cases)
        peers = list(dict.fromkeys(options.vs or ()))
        report = _suite.run(catalog, cases, not options.check, peers, options.json)
    if options.plot:
        _plot.draw(report, options.plot)
    return 0 if all(result.ok for result in report.results) else 1


def _check_flags(options: argparse.Namespace) -> None:
    """Refuse at once what would otherwise fail, or do nothing, after a long run."""
    mode = next((mode for mode in _MODES if getattr(options, mode)), None)
    unused = [
        flag for flag in ("backward", "vs", "json", "plot") if mode and flag not in _MODES[mode]
    ]
    if mode == "from":
        unused += _SELECTION
    if options.model:
        _check_models(options)
    elif options.exported or options.startup:
        raise UsageError(f"--{'exported' if options.exported else 'startup'} needs --model")
    for flag in unused:
        if getattr(options, flag):
            raise UsageError(f"--{flag} cannot be used with --{mode}".replace("_", "-"))
    for peer in options.vs or ():
        if peer not in PATIENCE:
            raise UsageError(f"--vs: {quote(peer)} is not one of {', '.join(PATIENCE)}")
        if options.backward and peer != "torch":
            raise UsageError(f"--vs: only torch has a backward pass to time, not {peer}")
    if options.plot and not (options.vs or mode):
        raise UsageError("--plot draws a comparison: name the peers with --vs")
    if mode not in ("list", "check", "from") and interpreting():
        raise UsageError("with PYKERN_INTERPRET set there is no device to measure; use --check")
    read = [path.resolve() for path in (*options.cases, *options.load)]
    for path in filter(None, (options.json, options.plot)):
        if path.resolve() in read:
            raise UsageError(f"{path}: is an input of this run, and would be overwritten")
        folder = path.resolve().parent
        writable = folder.is_dir() and os.access(folder, os.W_OK)
        if not writable or (path.exists() and not path.is_file()):
            raise UsageError(
                f"{path}: must name a regular file in a folder that exists and is writable"
            )


def _check_models(options: argparse.Namespace) -> None:
    for flag in (*_SELECTION, *_MODES, "backward", "plot"):
        if flag != "check" and getattr(options, flag):
            raise UsageError(f"--{flag} cannot be used with --model".replace("_", "-"))
    options.model = [name.lower() for name in options.model]
    for name in options.model:
        if name not in (*NAMES, "all"):
            raise UsageError(f"--model: {quote(name)} is not one of {', '.join(NAMES)}, or all")
