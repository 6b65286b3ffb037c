import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uie_ros import settings
from uie_ros.cli import options
from uie_ros.errors import InputError
from uie_ros.offline.options import Options
from uie_ros.video.address import is_live, is_url

if TYPE_CHECKING:
    from uie_ros.offline.run import Outcome

_PARTLY_FAILED = 3  # 1 is a run with no output, 2 a wrong command line


def command(
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="A bag, video, photo or folder; or a camera's URL or SDP file.")
    ],
    target: Annotated[
        str,
        typer.Argument(
            metavar="OUTPUT", help="Where the same kind of thing is written; for a camera, a URL or a video."
        ),
    ],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")] = False,
    report: Annotated[Path | None, typer.Option(help="Also write this HTML page of sliders and scores.")] = None,
    side_by_side: Annotated[Path | None, typer.Option(help="Also write this before-and-after video.")] = None,
    topic: Annotated[list[str] | None, typer.Option(help="Bags: enhance only this topic. May be repeated.")] = None,
    stereo: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="LEFT RIGHT", help="Bags: topics that share one correction."),
    ] = None,
    sync_tolerance: Annotated[
        float, typer.Option(min=0, max=1, help="Bags: most seconds between the stamps of a stereo pair.")
    ] = Options.sync_tolerance,
    replace: Annotated[
        bool, typer.Option("--replace", help="Bags: put the results on the original topics, and add none.")
    ] = False,
    quality_rate: Annotated[
        float, typer.Option(min=0, help="Bags: most frames scored a second; 0 adds no quality topic.")
    ] = Options.quality_rate,
    significant_bits: Annotated[
        int, typer.Option(help="Bits that the sensor fills in 16-bit data; 0 detects them in bags.")
    ] = Options.significant_bits,
    jpeg_quality: Annotated[
        int, typer.Option(min=1, max=100, help="Quality of JPEG and WebP results.")
    ] = Options.jpeg_quality,
    codec: Annotated[
        str | None, typer.Option("--encoder", "--codec", help="Video: an FFmpeg encoder, such as libx265 or ffv1.")
    ] = None,
    crf: Annotated[int, typer.Option(min=0, max=51, help="Video: lower is better and larger.")] = Options.crf,
    bit_rate: Annotated[
        int, typer.Option(help="Cameras and packet topics: most bits a second; 0 chooses, or leaves a file to --crf.")
    ] = Options.bit_rate,
    keyframe_interval: Annotated[
        float, typer.Option(help="Cameras and packet topics: seconds between key frames.")
    ] = Options.keyframe_interval,
    model: options.Model = settings.DEFAULT_MODEL,
    backend: options.Backend = "auto",
    resolution: options.Resolution = "fitted",
    device: options.Device = 0,
    strength: options.Strength = settings.STRENGTH.default,
    contrast: options.Contrast = None,
    smoothing: options.Smoothing = settings.SMOOTHING.default,
    mask: options.Mask = None,
) -> None:
    """Enhance a bag, a video, a photo, a folder or a network camera. Needs no ROS."""
    from uie_ros.memory import keep_freed_memory

    chosen = Options(
        enhancer={
            "model": model,
            "backend": backend,
            "resolution": resolution,
            "device": device,
            "strength": strength,
            "contrast": contrast,
            "smoothing": smoothing,
            "mask": mask,
        },
        overwrite=overwrite,
        report=report,
        side_by_side=side_by_side,
        jpeg_quality=jpeg_quality,
        significant_bits=significant_bits,
        topics=tuple(topic or ()),
        stereo=stereo,
        sync_tolerance=sync_tolerance,
        replace=replace,
        quality_rate=quality_rate,
        codec=codec,
        crf=crf,
        bit_rate=bit_rate,
        keyframe_interval=keyframe_interval,
    )
    keep_freed_memory()
    if is_live(source):
        outcome = _enhance_camera(source, target, chosen)
    elif is_url(target):
        raise InputError("only a camera's URL or SDP file can be sent to a URL")
    else:
        outcome = _enhance_files(Path(source), Path(target), chosen)

    for name, count in outcome.enhanced.items():
        typer.echo(f"{name}: {count} enhanced")
    for note in outcome.notes:
        typer.echo(f"note: {note}")
    for path in filter(None, (outcome.output, report, side_by_side)):
        typer.echo(f"wrote {typer.format_filename(path)}")
    for failure in outcome.failures():
        typer.echo(f"failed: {failure}", err=True)
    if outcome.failures():
        raise typer.Exit(_PARTLY_FAILED)


def _enhance_files(source: Path, target: Path, chosen: Options) -> "Outcome":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    from uie_ros.offline.job import enhance

    # This unwinds as Ctrl-C does, which removes the unfinished output.
    _on_signals(lambda number: sys.exit(128 + number), signal.SIGTERM, signal.SIGHUP)
    console = Console(stderr=True)
    columns = "Enhancing", BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)
        return enhance(source, target, chosen, lambda share: bar.update(task, completed=share))


def _enhance_camera(source: str, target: str, chosen: Options) -> "Outcome":
    from uie_ros.offline.live import enhance_live

    stop = threading.Event()
    _on_signals(lambda _: stop.set(), signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    return enhance_live(source, target, chosen, stop, lambda state: typer.echo(state, err=True))


def _on_signals(action: Callable[[int], None], *numbers: int) -> None:
    for number in numbers:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _: action(received))
