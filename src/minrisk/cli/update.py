import os
import shutil
from typing import Annotated

from cyclopts import Parameter

from minrisk.cli.destinations import check_model_output, check_output
from minrisk.cli.options import AS_FOUND, AllNew, Data, Json, Model, Reading, Sample, Scheduler
from minrisk.cli.output import note, print_json, progress_bar, say
from minrisk.words import counted


def update(
    model: Model,
    data: Data,
    /,
    *,
    output: Annotated[
        str | None,
        Parameter(
            alias="-o",
            help="The model file to write. By default MODEL, which is kept as MODEL.previous.",
            metavar="NEW",
        ),
    ] = None,
    all_new: AllNew = False,
    json: Json = False,
    sample: Sample = None,
    scheduler: Scheduler = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Fold new labelled rows into the parts of a model that are built on statistics."""
    from minrisk.atomic import locked, replacing
    from minrisk.files import load_fitted, private_path
    from minrisk.policy.policy import as_policy

    check_model_output(output, model, data)
    with locked(output or model):
        old = as_policy(load_fitted(model, "update"), "update")
        if output is None:  # the model is replaced, and the old one kept
            check_model_output(model)
            check_output(f"{model}.previous")
        with progress_bar() as progress:
            new = old.update(
                reading.parts(data),
                all_new=all_new,
                sample=sample,
                scheduler=scheduler,
                progress=progress,
            )
        if output is None:
            previous = f"{model}.previous"
            for kept, name in (model, previous), (private_path(model), private_path(previous)):
                if os.path.isfile(kept):
                    with open(kept, "rb") as source, replacing(name, os.stat(kept).st_mode) as copy:
                        shutil.copyfileobj(source, copy)
        new.save(output or model)
    rows = new.fitted_rows - old.fitted_rows
    if json:
        parts = {"updated": new.updated, "unchanged": new.unchanged}
        print_json({"rows": rows, **parts, "certificate": None, "output": output or model})
    else:
        say(f"Added {counted(rows, 'row')} to: {', '.join(new.updated)}.")
        if new.unchanged:
            say(f"As they were: {', '.join(new.unchanged)}, and the weights of the parts.")
        say("The changed model has no certificate; `minrisk certify` gives one on new rows.")
    note(f"Saved {output or model}" + ("" if output else f"; the old one is {model}.previous"))
