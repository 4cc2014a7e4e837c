"""mypy's options for a scan: fixed flags over a trusted configuration, less what would lose facts or write files."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from mypy.errorcodes import error_codes
from mypy.main import process_options
from mypy.options import BuildType, Options

from typeindex.scan.extract.stand_ins import stand_ins
from typeindex.scan.messages import CheckRequest, Purpose, cache_in

# Fixed, because flags change what mypy caches, and scans must be comparable.
_FLAGS: Final = ("--namespace-packages", "--explicit-package-bases", "--follow-untyped-imports", "--check-untyped-defs")
_FROM_DEFAULTS: Final = (
    # What would leave code unchecked or unindexed.
    "ignore_errors",
    "follow_imports",
    "follow_imports_for_stubs",
    "semantic_analysis_only",
    "shadow_file",
    "dump_graph",
    "num_workers",
    "native_parser",
    "many_errors_threshold",
    # How the cache is written and trusted.
    "incremental",
    "sqlite_cache",
    "fixed_format_cache",
    "cache_fine_grained",
    "cache_map",
    "debug_cache",
    "use_fine_grained_cache",
    "fine_grained_incremental",
    "skip_version_check",
    "skip_cache_mtime_checks",
    "quickstart_file",
    "bazel",
    "package_root",
    "preserve_asts",
    "export_ref_info",
    # What it says, and how it fails.
    "output",
    "pretty",
    "verbosity",
    "show_absolute_path",
    "show_error_context",
    "show_error_code_links",
    "pdb",
    "raise_exceptions",
)
_FIXED_FOR_EACH_MODULE: Final = (*_FROM_DEFAULTS, "check_untyped_defs", "follow_untyped_imports", "check_unreachable")


class ConfigurationError(Exception):
    """mypy refuses the options."""


def scan_options(request: CheckRequest) -> tuple[Options, list[str]]:
    """mypy's options for a request, with its complaints of the settings in the configuration that it passes over."""
    options, complaints = _parsed(request)
    silenced = _silenced(options, request.sources.values()) if request.config else []
    defaults = Options()
    for name in _FROM_DEFAULTS:
        setattr(options, name, getattr(defaults, name))
    for section in options.per_module_options.values():
        for name in _FIXED_FOR_EACH_MODULE:
            section.pop(name, None)
    options.build_type = BuildType.STANDARD
    options.cache_dir = str(cache_in(Path(request.folder)))
    options.sqlite_num_shards = 1
    options.show_traceback = False
    options.export_types = request.purpose is Purpose.CODE
    # Code that narrowing rules out still runs, or may. Dependencies keep the entries that plain mypy writes.
    for module in (*request.sources.values(), *(module for _, module in stand_ins(request).values())):
        _set(options, module, check_unreachable=True, ignore_errors=request.purpose is Purpose.API)
    # Under `ignore_errors` mypy would not look into functions.
    for module in silenced:
        _set(options, module, disable_error_code=sorted(error_codes), enable_error_code=[])
    for module in request.skipped:
        _set(options, module, follow_imports="skip", follow_imports_for_stubs=True)
    return options, complaints


def _silenced(options: Options, modules: Iterable[str]) -> list[str]:
    """The modules that are under `ignore_errors`.

    It uses a copy of the options without error codes, since plugins have not yet registered theirs.
    """
    probe = Options()
    probe.ignore_errors = options.ignore_errors
    probe.per_module_options = {
        pattern: {key: value for key, value in section.items() if key == "ignore_errors"}
        for pattern, section in options.per_module_options.items()
    }
    return [module for module in modules if probe.clone_for_module(module).ignore_errors]


def _parsed(request: CheckRequest) -> tuple[Options, list[str]]:
    # With `--no-site-packages` mypy starts no interpreter, and with `-m` it does not seek the configuration's files.
    arguments = [*_FLAGS, f"--config-file={request.config or ''}", "--no-site-packages", "-m", "builtins"]
    arguments += [f"--python-version={request.python}"] if request.python else []
    output = io.StringIO()
    try:
        return process_options(arguments, stdout=output, stderr=output)[1], output.getvalue().splitlines()
    except SystemExit:
        raise ConfigurationError(output.getvalue().rpartition("error: ")[2].strip()) from None


def _set(options: Options, module: str, **settings: object) -> None:
    section = options.per_module_options.setdefault(module, {"disable_error_code": [], "enable_error_code": []})
    section.update(settings)


def python_of(options: Options) -> str:
    """The version of Python that mypy checks for, such as `3.11`."""
    return "{}.{}".format(*options.python_version)
