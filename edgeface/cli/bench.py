"""`bench`: how long each stage of recognition takes."""

import json

from edgeface.cli.door_options import ConfigOption, JsonOption, ModelOption, own_paths


def bench(
    model: ModelOption = None, config: ConfigOption = None, as_json: JsonOption = False
) -> None:
    """Time each stage of recognition on this machine."""

    path = own_paths(config, model).model
    from edgeface.door.speed import measure
    from edgeface.model import artifact

    milliseconds = measure(artifact.load(path), path.parent)
    if as_json:
        print(json.dumps(milliseconds))
        return
    for stage, time in milliseconds.items():
        print(f"{stage:<18}{time:9.3f} ms")
