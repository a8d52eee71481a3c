"""`memctl semantic …`: search by meaning, with a model that runs on this machine."""

import os
import time
from importlib.util import find_spec
from pathlib import Path

from memctl import models, terminal
from memctl.command import LONG_TIMEOUT, YES, Context, command, option
from memctl.errors import Failure
from memctl.settings.config import with_setting
from memctl.settings.files import read_settings, refusals_about, save_settings
from memctl.terminal import count, escape, style
from memd_client import Client
from memd_client.locations import expand
from memd_client.wire.results import SemanticReport

_EXTRA = ("huggingface_hub", "onnxruntime", "tokenizers")
_POLL_SECONDS = 0.2


@command(
    "--yes",
    option(
        "--model",
        metavar="NAME_OR_FOLDER",
        help=f"an ONNX sentence encoder; default: the one in use, or {models.DEFAULT.name}",
    ),
    YES,
)
def enable(context: Context) -> None:
    """Get a model if need be, start using it, and wait until every record is embedded."""
    if missing := [name for name in _EXTRA if not find_spec(name)]:
        raise Failure(
            f"search by meaning needs {', '.join(missing)}; in memd's checkout, run "
            "`pipx install --force '.[semantic]'`, and then `memctl stop`"
        )
    client = _connect(context)
    client.reload()
    before = client.semantic_status()
    if context.args.model or before.problem or not before.model:
        _switch_to(context, _folder_of(context, before), before)
    report = _wait_for_vectors(client)
    context.show(report, [_summary(report), "Sessions that start from now on will use it."])


@command("--json")
def disable(context: Context) -> None:
    """Search by keywords alone again. The vectors are deleted, and the model's files are kept."""
    client = _connect(context)
    model = client.semantic_status().model
    _configure(context, None)
    report = client.semantic_status()
    kept = [escape(f"The model's files are still in {model}.")] if model else []
    context.show(report, ["Search by meaning is off.", *kept])


@command("--json")
def status(context: Context) -> None:
    """Say which model is in use, and how many records are embedded."""
    report = _connect(context).semantic_status()
    context.show(report, [_summary(report)])


def _connect(context: Context) -> Client:
    # A large model takes long to load.
    context.timeout = LONG_TIMEOUT
    return context.client


def _folder_of(context: Context, current: SemanticReport) -> str:
    """Return the folder of the model to use, having downloaded it if the owner agrees."""
    name = context.args.model
    if not name:
        name = current.model and (models.name_of(current.model) or current.model)
    name = name or models.DEFAULT.name
    if os.path.exists(expand(name)) or name.startswith(("/", ".", "~")):
        return expand(name)
    download = models.find(name)
    folder = str(download.folder)
    if not download.is_complete or (current.problem and current.model == folder):
        terminal.say(
            f"This downloads {download.name} ({download.about}) from Hugging Face:\n"
            f"  {', '.join(download.files)}\n  at commit {download.commit}\n  into {folder}\n"
            "Nothing from your memory is sent."
        )
        context.confirm("Download it?")
        models.fetch(download)
    return folder


def _switch_to(context: Context, folder: str, before: SemanticReport) -> None:
    """Configure a model. If the daemon can't load it, put the old setting back."""
    old_text = _configure(context, folder)
    if problem := context.client.semantic_status().problem:
        _save(context, old_text)
        kept = "the setting is as it was" if before.model else "search by meaning stays off"
        raise Failure(
            f"can't use the model in {folder}: {problem}\nSo {kept}. Give --model another, such "
            f"as {models.DEFAULT.name}."
        )


def _configure(context: Context, folder: str | None) -> str:
    """Set the model's folder, or none. Return the configuration's text as it was."""
    path = Path(context.where.config)
    text = read_settings(path)
    with refusals_about(path):
        changed = with_setting(text, "semantic", "model", folder)
    _save(context, changed)
    return text


def _save(context: Context, text: str) -> None:
    path = Path(context.where.config)
    if text != read_settings(path):
        save_settings(path, text)
    context.client.reload()


def _wait_for_vectors(client: Client) -> SemanticReport:
    with terminal.progress("Embedding") as show:
        while (report := client.semantic_status()).waiting and not report.problem:
            show(report.embedded, report.embedded + report.waiting)
            time.sleep(_POLL_SECONDS)
    if report.problem:
        raise Failure(f"embedding has stopped: {report.problem}; mend that, and run this again")
    return report


def _summary(report: SemanticReport) -> str:
    if report.model is None:
        return "Search by meaning is off; `memctl semantic enable` turns it on."
    if report.problem:
        return style(escape(f"! {report.advice}"), "yellow")
    embedded = f"{count(report.embedded, 'record')} embedded"
    if report.waiting:
        embedded += f", and {report.waiting:,} to go"
    return escape(f"Search by meaning is on, with the model in {report.model}: {embedded}.")
