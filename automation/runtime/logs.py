"""Logging: JSON lines in a Pod or a pipe, and plain lines on a terminal."""

import sys
import traceback

import structlog

from automation.runtime.settings import RuntimeSettings


def configure_logging(settings: RuntimeSettings) -> None:
    as_text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="timestamp"),
            structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty())
            if as_text
            else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )


def describe_bug(error: BaseException) -> dict[str, object]:
    """Where an unforeseen error happened. Its text is left out, because it could hold a secret."""
    frames = traceback.extract_tb(error.__traceback__)
    return {"error": type(error).__name__, "trace": [f"{f.filename}:{f.lineno} {f.name}" for f in frames]}
