"""The requests of the app's own page, which makes sets and lists them."""

import os
import secrets
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response

from voxprep.app import inputs
from voxprep.app.form import ALIGN, Form, command_line, describe_targets, typed_path
from voxprep.app.guard import Refusal, as_json
from voxprep.app.job import UPDATE
from voxprep.app.review_routes import worded
from voxprep.app.sets import Sets, is_set
from voxprep.app.sound import sample_of
from voxprep.engine.lists import UNFINISHED
from voxprep.errors import as_option, worded_by
from voxprep.languages import LANGUAGES
from voxprep.reports.publishing import PAGE
from voxprep.reports.wording import breaks_training, translated
from voxprep.settings import Settings
from voxprep.targets import ALIGNERS, TARGETS, target_class

Text = Annotated[str, Body(embed=True)]
_REPORT_POLICY = (
    "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
)


def making_routes(sets: Sets) -> APIRouter:
    routes = APIRouter()
    drops: dict[str, Path] = {}

    @routes.get("/terms")
    def terms() -> Response:
        return as_json({"places": inputs.places(), "languages": [*LANGUAGES], "home": str(sets.home)})

    @routes.get("/targets")
    def targets() -> Response:
        return as_json(describe_targets())

    @routes.post("/browse")
    def browse(path: Text) -> Response:
        return as_json(inputs.list_folder(typed_path(path)))

    @routes.post("/dropped")
    def begin_drop(name: Text) -> Response:
        drops[id := secrets.token_hex(8)] = inputs.folder_for_drop(sets.home, name)
        return as_json({"id": id, "path": str(drops[id])})

    @routes.put("/dropped/{id}")
    async def drop(id: str, name: str, request: Request) -> Response:
        if id not in drops:
            raise Refusal(404, "bad-request", "No drop has this id.")
        return as_json({"path": str(await inputs.save_dropped(drops[id], name, request.stream()))})

    @routes.post("/read")
    def read(form: Form) -> Response:
        with worded_by(as_option):
            return as_json(inputs.preview(typed_path(form.input), form.settings()))

    @routes.post("/plan")
    def plan(form: Form) -> Response:
        out = form.folder(sets.home, sets.is_taken)
        return as_json({"out": str(out), "is_set": is_set(out), "command": command_line(form.call(out), out)})

    @routes.post("/sets")
    def make(form: Form) -> Response:
        inputs.require_input(typed_path(form.input))
        # A lexicon's faulty lines are quoted.
        if lexicon := form.settings().lexicon:
            inputs.require_input(lexicon)
        call = form.call(out := form.folder(sets.home, sets.is_taken))
        sets.job(id := sets.open(out)).start(call)
        return as_json({"id": id})

    @routes.post("/open")
    def open_set(path: Text) -> Response:
        if not is_set(out := typed_path(path)):
            raise Refusal(404, "not-a-set", f"{out} holds no set that voxprep made.")
        return as_json({"id": sets.open(out)})

    @routes.get("/sets")
    def recent() -> Response:
        return as_json([_outline(sets, id) for id in sets.recent()])

    @routes.get("/sets/{id}")
    def describe(id: str) -> Response:
        return as_json(_described(sets, id))

    @routes.post("/sets/{id}/resume")
    def resume(id: str) -> Response:
        job = sets.job(id)
        job.start(job.state["call"] if job.state["phase"] in ("stopped", "failed") else UPDATE)
        return as_json({})

    @routes.post("/sets/{id}/stop")
    def stop(id: str) -> Response:
        sets.job(id).stop()
        return as_json({})

    @routes.post("/sets/{id}/forget")
    def forget(id: str) -> Response:
        sets.forget(id)
        return as_json({})

    @routes.post("/sets/{id}/voices")
    def choose_voices(
        id: str, kept: Annotated[list[int], Body(min_length=1)], names: Annotated[dict[int, str], Body()]
    ) -> Response:
        named = [f"{number}={name.strip()}" for number, name in names.items() if name.strip()]
        options = {"voice": ",".join(map(str, kept)), "voice_name": named}
        Settings.of(options)
        sets.job(id).start(UPDATE | options)
        return as_json({})

    @routes.get("/sets/{id}/voices/{number}")
    def sample(id: str, number: int) -> Response:
        return Response(sample_of(sets.job(id).out, number).wav(), media_type="audio/wav")

    @routes.get("/sets/{id}/report")
    def report(id: str) -> Response:
        if (path := sets.job(id).out / PAGE).is_symlink() or not path.is_file():
            raise Refusal(404, "no-report", "This set has no report yet.")
        headers = {"Content-Security-Policy": _REPORT_POLICY}
        return Response(path.read_bytes(), media_type="text/html", headers=headers)

    return routes


def _outline(sets: Sets, id: str) -> dict[str, Any]:
    """Say what the list of recent sets shows, from the catalog's header alone."""
    job, header = sets.job(id), sets.header(id)
    run, summary = job.state, header.get("summary", {}) if header else {}
    call, status = job.record.get("call", {}), run["phase"]
    if status in ("idle", "done"):
        is_whole = header and header.get("is_written", True) and not (job.out / UNFINISHED).exists()
        status = "done" if is_whole else "stopped" if os.path.isdir(job.out) else "gone"  # noqa: PTH112
    target = (
        header["target"] if header else call.get("target", ALIGN if call.get("command") == "align" else "")
    )
    about = {"id": id, "name": job.out.name, "out": str(job.out), "target": target, "status": status}
    return about | {key: summary.get(key) for key in ("kept", "seconds")}


def _described(sets: Sets, id: str) -> dict[str, Any]:
    job, header, outline = sets.job(id), sets.header(id), _outline(sets, id)
    run = job.state
    call = run.get("call", {})
    # A run that did not end has not saved its settings.
    is_own = "input" in call and (outline["status"] != "done" or not header)
    options = dict(call if is_own else header["arguments"] if header else {})
    form = {
        "target": outline["target"],
        "input": options.pop("input", None),
        "out": str(job.out),
        "options": options,
    }
    if outline["target"] not in (*TARGETS, ALIGN):
        form["input"] = None
    for key in ("command", "target", "reset"):
        options.pop(key, None)
    described = outline | {
        "run": worded(run),
        "form": form,
        "command": command_line(call, job.out) if call else None,
    }
    if header and outline["status"] != "running":
        summary, state = header.get("summary", {}), sets.review(id).state()
        notes = summary.get("notes", [])
        # The run's own notes also tell of files that it set aside.
        notes = [*notes, *(note for note in run.get("report", {}).get("notes", ()) if note not in notes)]
        described["result"] = summary | {
            **{key: state[key] for key in ("counts", "unchecked", "outdated")},
            "warnings": [translated(note) for note in notes if breaks_training(note)],
            "notes": [translated(note) for note in notes if not breaks_training(note)],
            "has_one_voice": header["target"] in TARGETS and target_class(header["target"]).has_one_voice,
            "is_aligned": header["target"] in ALIGNERS,
        }
    return described
