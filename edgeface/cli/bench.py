import json

from edgeface.cli.door_options import ConfigOption, JsonOption, ModelOption, own_places


def bench(
    model: ModelOption = None, config: ConfigOption = None, as_json: JsonOption = False
) -> None:
    """Time each stage of recognition on this machine."""
    from edgeface.kernel_cache import tolerate_damage

    path = own_places(config, model).model
    tolerate_damage()
    from edgeface.model import artifact
    from edgeface.speed import measure

    milliseconds = measure(artifact.load(path), path.parent)
    if as_json:
        print(json.dumps(milliseconds))
        return
    for stage, time in milliseconds.items():
        print(f"{stage:<18}{time:9.3f} ms")
