"""`uie demo`"""

from pathlib import Path
from typing import Annotated

import typer

from uie_ros import settings
from uie_ros.cli import options


def command(
    source: Annotated[
        Path | None, typer.Argument(help="A video, a picture or a folder. Without one, a synthetic scene.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="The picture to write.", show_default="demo.png, demo-2.png...")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace --output if it exists.")] = False,
    seconds: Annotated[float, typer.Option(min=0.1, max=86400, help="How long to play.")] = 5.0,
    model: options.Model = settings.DEFAULT_MODEL,
    backend: options.Backend = "auto",
    strength: options.Strength = settings.STRENGTH.default,
    contrast: options.Contrast = None,
) -> None:
    """Play footage as a camera through the real node, on this host only, and show what comes back."""
    from uie_ros.demo.footage import open_footage
    from uie_ros.demo.picture import check_destination, unused_name, write_before_and_after
    from uie_ros.demo.play import play

    output = output or unused_name()
    check_destination(output, source, overwrite)
    footage = open_footage(source)
    print(f"Playing {footage.label} at {footage.rate:.3g} Hz through enhance_node...", flush=True)
    chosen = {"model": model, "backend": backend, "strength": strength, "contrast": contrast}
    outcome = play(footage, seconds, {name: value for name, value in chosen.items() if value is not None})
    write_before_and_after(output, outcome.before, outcome.after, footage.label)

    height, width = outcome.before.shape[:2]
    print(f"Model       {model} on {outcome.backend}")
    print(f"Frame rate  {outcome.rate:.1f} Hz at {width}x{height}, {outcome.received} of {outcome.sent} frames")
    print(f"Latency     {outcome.latency_ms:.1f} ms from camera to viewer (median)")
    for name in ("uiqm", "uciqe"):
        before, after = outcome.scores[f"{name}_input"], outcome.scores[f"{name}_output"]
        print(f"{name.upper():<12}{before:.3f} before, {after:.3f} after")
    print(f"Picture     {output}")
    if source is None:
        print("The scene is synthetic, so its scores say nothing of real water. Try: uie demo YOUR_VIDEO")
